//! All that a check may look at.

use std::path::PathBuf;

use super::environment::{Environment, EnvironmentKind};
use super::package::InstalledPackage;
use crate::machine::{Limits, Machine};
use crate::model::{Hardware, PackageName, PackageRules, RefusedStack, Rules};
use crate::project::LockedTarget;
use crate::settings::variables;

pub struct CheckContext<'a> {
    pub rules: &'a Rules,
    /// `None` for a pasted report, and when only the machine is checked.
    pub environment: Option<&'a Environment>,
    pub packages: &'a [InstalledPackage],
    /// What the project's lock has for the environment, if it is a project's.
    pub locked_target: Option<&'a LockedTarget>,
    pub machine: &'a Machine,
    /// What the builds are judged for. `None` when no GPU is known.
    pub hardware: Option<&'a Hardware>,
    /// Whether `machine` is this one, and not a description of another.
    pub is_this_machine: bool,
    pub limits: Limits,
    pub variables: ShellVariables,
    /// The version of the driver's library, where a pasted report gives it.
    pub library_version: Option<&'a str>,
}

impl<'a> CheckContext<'a> {
    /// A context with a described machine, this shell's variables, and nothing else.
    pub fn new(rules: &'a Rules, machine: &'a Machine) -> Self {
        Self {
            rules,
            environment: None,
            packages: &[],
            locked_target: None,
            machine,
            hardware: None,
            is_this_machine: false,
            limits: Limits::default(),
            variables: ShellVariables::read(),
            library_version: None,
        }
    }

    /// The copy of a package that comes first on Python's path.
    pub fn package(&self, name: &PackageName) -> Option<&'a InstalledPackage> {
        self.packages.iter().find(|package| package.name == *name)
    }

    /// The packages that no other copy hides.
    pub fn importable_packages(&self) -> impl Iterator<Item = &'a InstalledPackage> + use<'a> {
        self.packages.iter().filter(|package| !package.is_hidden)
    }

    /// The framework that companions and extensions are compiled against, if it is installed.
    pub fn framework(&self) -> Option<&'a InstalledPackage> {
        self.package(self.rules.primary_framework.as_ref()?)
    }

    pub fn rules_for(&self, package: &InstalledPackage) -> &'a PackageRules {
        self.rules.for_package(&package.name)
    }

    /// Does it use CUDA, or does the catalog give it a role?
    pub fn is_gpu_package(&self, package: &InstalledPackage) -> bool {
        package.facts.uses_cuda() || self.rules_for(package).role.is_some()
    }

    /// Did gpuenv make the environment? Then it is changed through its lock, and not with pip.
    pub fn is_gpuenvs(&self) -> bool {
        self.environment.map(Environment::kind) == Some(EnvironmentKind::Gpuenv)
    }

    /// Would anything use a GPU? Without an environment to look at, the caller knows that it would.
    pub fn uses_cuda(&self) -> bool {
        let needs_gpu = |package: &InstalledPackage| {
            package.facts.uses_cuda() && !self.rules.is_vendor(&package.name)
        };
        self.environment.is_none() || self.packages.iter().any(needs_gpu)
    }

    /// Does an installed framework pin this library?
    pub fn is_framework_pin(&self, library: &InstalledPackage) -> bool {
        self.packages.iter().any(|parent| {
            parent.requires.iter().any(|requirement| {
                requirement.name == library.name
                    && self.rules.is_framework_pin(&parent.name, requirement)
            })
        })
    }
}

/// The environment variables that the checks consult.
#[derive(Debug, Clone, Default)]
pub struct ShellVariables {
    /// The entries of `LD_LIBRARY_PATH`.
    pub library_path: Vec<PathBuf>,
    /// `CUDA_HOME` and `CUDA_PATH`.
    pub cuda_homes: Vec<PathBuf>,
    pub cuda_visible_devices: Option<String>,
    pub allows_executable_stack: bool,
    pub is_in_slurm_job: bool,
    pub slurm_job_has_gpus: bool,
}

impl ShellVariables {
    fn read() -> Self {
        Self {
            library_path: variables::library_path(),
            cuda_homes: variables::cuda_homes().into_iter().flatten().collect(),
            cuda_visible_devices: variables::cuda_visible_devices(),
            allows_executable_stack: variables::glibc_tunables()
                .is_some_and(|tunables| tunables.contains(RefusedStack::TUNABLE)),
            is_in_slurm_job: variables::is_in_slurm_job(),
            slurm_job_has_gpus: variables::slurm_job_has_gpus(),
        }
    }
}
