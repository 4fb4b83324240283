//! One target's solution, and whether it runs on a given machine.

use std::collections::BTreeSet;
use std::fmt;

use super::asked::Asked;
use super::package::LockedPackage;
use super::tool::LockedTool;
use crate::cuda::{Capability, Driver};
use crate::model::{
    ExtraOrGroup, Glibc, Gpu, Hardware, IncompatibleBuild, KernelWeight, PackageName, Platform,
    PythonVersion, Rules, Target, Version, Warning,
};
use crate::project::target_name::TargetName;
use crate::text::Number;

#[derive(Debug, Clone, PartialEq)]
pub struct LockedTarget {
    pub name: TargetName,
    /// Where extras or groups conflict, a target has one entry for each way to choose among them.
    /// These are the ones that this entry leaves out.
    pub without: Vec<ExtraOrGroup>,
    /// With a patch number: that release or a later one of its minor.
    pub python: PythonVersion,
    pub platform: Platform,
    pub glibc: Glibc,
    pub driver: Option<Driver>,
    /// Empty for CPU builds. `None` when no GPU was named, and no package depends on which it is.
    pub gpus: Option<Vec<Gpu>>,
    pub asked: Asked,
    pub warnings: Vec<Warning>,
    pub packages: Vec<LockedPackage>,
    /// The manifest's `tools`, and what they need. In order of name.
    pub tools: Vec<LockedTool>,
    /// What an install took to compile CUDA code, since its machine had no nvcc that suits.
    pub build_tools: Vec<LockedTool>,
}

impl LockedTarget {
    pub fn hardware(&self) -> Hardware {
        Hardware {
            gpus: self.gpus.clone().unwrap_or_default(),
            driver: self.driver,
            platform: self.platform,
            glibc: self.glibc,
        }
    }

    pub fn target(&self) -> Target {
        Target {
            name: self.name.to_string(),
            hardware: self.hardware(),
            python: self.python,
        }
    }

    /// Were CPU builds asked for? A target whose GPUs nobody named is not a CPU target.
    pub fn is_cpu(&self) -> bool {
        self.gpus.as_ref().is_some_and(Vec::is_empty)
    }

    pub fn get(&self, name: &PackageName) -> Option<&LockedPackage> {
        self.packages.iter().find(|package| package.name == *name)
    }

    pub fn all_tools(&self) -> impl Iterator<Item = &LockedTool> {
        self.tools.iter().chain(&self.build_tools)
    }

    /// A tool that it was asked for or that another needs, and that a merge or an edit has lost.
    pub fn missing_tool(&self) -> Option<String> {
        let is_served = |name: &String| {
            self.tools
                .iter()
                .any(|tool| tool.asked_as.as_ref() == Some(name))
        };
        let specs = self.asked.tools().into_iter();
        let mut asked = specs
            .filter(|spec| spec.applies_to(self.platform))
            .map(|spec| spec.name);
        if let Some(name) = asked.find(|name| !is_served(name)) {
            return Some(name);
        }
        [&self.tools, &self.build_tools]
            .into_iter()
            .find_map(|tools| {
                let mut needed = tools.iter().flat_map(|tool| &tool.dependencies);
                needed
                    .find(|name| LockedTool::find(tools, name).is_none())
                    .cloned()
            })
    }

    /// The packages to install with these extras and groups.
    pub fn selected<'a>(
        &'a self,
        extras_and_groups: &'a BTreeSet<ExtraOrGroup>,
    ) -> impl Iterator<Item = &'a LockedPackage> {
        self.packages.iter().filter(|package| {
            package.only.is_empty()
                || package
                    .only
                    .iter()
                    .any(|needing| extras_and_groups.contains(needing))
        })
    }

    /// Why its builds do not run on `machine`, if they do not. `rules` is asked only where some
    /// package's kernels do not, so that the usual case reads no catalog.
    pub fn incompatibility<'r>(
        &self,
        machine: &Hardware,
        rules: impl Fn() -> Option<&'r Rules>,
    ) -> Option<IncompatibleTarget> {
        self.incompatibilities(machine, rules).into_iter().next()
    }

    /// Like [`Self::incompatibility`], for each package.
    pub fn incompatibilities<'r>(
        &self,
        machine: &Hardware,
        rules: impl Fn() -> Option<&'r Rules>,
    ) -> Vec<IncompatibleTarget> {
        if self.platform != machine.platform {
            return vec![IncompatibleTarget::Platform(self.platform)];
        }
        let of_package = |package: &LockedPackage| {
            let reason = self
                .incompatible_code(package, machine)
                .filter(|_| rules().is_none_or(|rules| self.kernels_decide(rules, package)))
                .or_else(|| incompatible_glibc(package, machine))?;
            Some(IncompatibleTarget::Package {
                name: package.name.clone(),
                version: package.version.clone(),
                reason,
            })
        };
        self.packages.iter().filter_map(of_package).collect()
    }

    /// The bytes of its wheels, archives and tools.
    pub fn download_size(&self) -> u64 {
        let packages = self.packages.iter().filter_map(|package| package.size);
        packages
            .chain(self.tools.iter().map(|tool| tool.size))
            .sum()
    }

    pub fn kernels_decide(&self, rules: &Rules, package: &LockedPackage) -> bool {
        let assume_runs = self.asked.assume_runs();
        let weight = KernelWeight::of(rules, &assume_runs, &package.name, package.asked_by());
        weight == KernelWeight::Decides
    }

    fn incompatible_code(
        &self,
        package: &LockedPackage,
        machine: &Hardware,
    ) -> Option<IncompatibleBuild> {
        if package.framework_pin || self.is_cpu() {
            return None;
        }
        let code = package.gpu.as_ref()?.code();
        machine
            .capabilities()
            .filter(|&capability| !self.was_solved_for(capability, machine.driver))
            .find_map(|capability| code.runs_on(capability, machine.driver).err())
            .map(IncompatibleBuild::Code)
    }

    /// The solver has already accepted such a GPU, from more facts than the lock holds.
    fn was_solved_for(&self, capability: Capability, driver: Option<Driver>) -> bool {
        let mut gpus = self.gpus.iter().flatten();
        gpus.any(|gpu| gpu.capability == capability) && (driver.is_none() || driver >= self.driver)
    }
}

fn incompatible_glibc(package: &LockedPackage, machine: &Hardware) -> Option<IncompatibleBuild> {
    let needs = package.wheel()?.glibc()?;
    let has = machine.glibc;
    (needs > has).then_some(IncompatibleBuild::Glibc { needs, has })
}

/// Why a locked target does not run on a machine.
#[derive(Debug, Clone, PartialEq)]
pub enum IncompatibleTarget {
    /// The target is for this platform, and the machine has another.
    Platform(Platform),
    /// One of its packages does not run there.
    Package {
        name: PackageName,
        version: Version,
        reason: IncompatibleBuild,
    },
}

impl fmt::Display for IncompatibleTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Platform(platform) => write!(f, "it is for {platform}"),
            Self::Package {
                name,
                version,
                reason,
            } => {
                write!(f, "{name} {version} {}", reason.describe(Number::Singular))
            }
        }
    }
}

/// A package that a locked target should hold and does not.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MissingDependency {
    pub name: PackageName,
    /// The package that depends on it.
    pub dependent: PackageName,
}

/// Continues a sentence whose subject is the target.
impl fmt::Display for MissingDependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lacks {}, which {} needs", self.name, self.dependent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::IndexName;
    use crate::project::lock::LockedGpu;

    fn machine(capability: &str) -> Hardware {
        Hardware {
            gpus: vec![Gpu::unnamed(capability.parse().unwrap())],
            driver: Some("550.54".parse().unwrap()),
            platform: Platform::LinuxX86_64,
            glibc: Glibc(28),
        }
    }

    /// A target for `solved_for` with one wheel, whose kernels are for compute capability 8.0.
    fn target(solved_for: &Hardware) -> LockedTarget {
        let mut package = LockedPackage::bare(
            "kernels".parse().unwrap(),
            Version::new([1]),
            IndexName::Default,
        );
        package.file = Some("kernels-1-py3-none-manylinux_2_28_x86_64.whl".to_owned());
        package.gpu = Some(LockedGpu {
            cuda: Some("12.1".parse().unwrap()),
            driver: None,
            sass: "8.0".parse().unwrap(),
            ptx: Default::default(),
        });
        LockedTarget {
            name: "lab".parse().unwrap(),
            without: Vec::new(),
            python: PythonVersion::minor(12),
            platform: solved_for.platform,
            glibc: solved_for.glibc,
            driver: solved_for.driver,
            gpus: Some(solved_for.gpus.clone()),
            asked: Asked::default(),
            warnings: Vec::new(),
            packages: vec![package],
            tools: Vec::new(),
            build_tools: Vec::new(),
        }
    }

    #[test]
    fn another_gpu_that_the_kernels_serve_is_compatible() {
        assert_eq!(
            target(&machine("8.0")).incompatibility(&machine("8.6"), || None),
            None
        );
    }

    #[test]
    fn a_gpu_without_kernels_is_incompatible() {
        let reason = target(&machine("8.0"))
            .incompatibility(&machine("7.0"), || None)
            .unwrap();
        assert!(
            reason
                .to_string()
                .starts_with("kernels 1 has no kernels for 7.0"),
            "{reason}"
        );
    }

    #[test]
    fn the_gpu_that_was_solved_for_is_not_judged_again() {
        assert_eq!(
            target(&machine("7.0")).incompatibility(&machine("7.0"), || None),
            None
        );
    }

    #[test]
    fn a_library_that_the_framework_pins_does_not_decide() {
        let mut target = target(&machine("8.0"));
        target.packages[0].framework_pin = true;
        assert_eq!(target.incompatibility(&machine("7.0"), || None), None);
    }

    #[test]
    fn another_platform_is_incompatible() {
        let arm = Hardware {
            platform: Platform::LinuxAarch64,
            ..machine("8.0")
        };
        assert_eq!(
            target(&machine("8.0")).incompatibility(&arm, || None),
            Some(IncompatibleTarget::Platform(Platform::LinuxX86_64))
        );
    }

    #[test]
    fn a_glibc_older_than_a_wheel_needs_is_incompatible() {
        let old = Hardware {
            glibc: Glibc(17),
            ..machine("8.0")
        };
        let found = target(&machine("8.0")).incompatibility(&old, || None);
        let Some(IncompatibleTarget::Package { reason, .. }) = found else {
            panic!("{found:?}");
        };
        assert_eq!(
            reason,
            IncompatibleBuild::Glibc {
                needs: Glibc(28),
                has: Glibc(17)
            }
        );
    }

    #[test]
    fn a_package_of_a_group_is_selected_only_with_that_group() {
        let dev = ExtraOrGroup::Group("dev".parse().unwrap());
        let mut target = target(&machine("8.0"));
        target.packages[0].only = vec![dev.clone()];
        assert_eq!(target.selected(&BTreeSet::new()).count(), 0);
        assert_eq!(target.selected(&BTreeSet::from([dev])).count(), 1);
    }
}
