//! Whether a locked target would run on some machine, from the lock alone.

use std::collections::BTreeSet;
use std::fmt;

use super::built::builds_for;
use crate::cuda::{Capability, Driver, IncompatibleCode, Runs, first_driver};
use crate::model::{Hardware, IncompatibleBuild, PackageName, Role, Rules, UnsupportedGpu};
use crate::project::{IncompatibleTarget, LockedPackage, LockedTarget};
use crate::text;

pub struct TargetCheck {
    pub problems: Vec<Problem>,
    /// For the machine's GPUs if it has kernels for them, and else for its own.
    pub oldest_driver: Option<Driver>,
    /// The packages whose PTX the driver must compile first.
    pub jit: Vec<PackageName>,
    /// The user's own source packages, of which the lock gives no sign that they have kernels.
    pub not_judged: Vec<PackageName>,
}

#[derive(PartialEq)]
pub enum Problem {
    Incompatible(IncompatibleTarget),
    Driver(UnsupportedGpu),
    /// An install compiles its kernels for the target's GPUs alone.
    BuiltForOthers {
        name: PackageName,
        gpus: BTreeSet<Capability>,
        /// False if all that is known is that it is built, and needs the framework.
        has_kernels: bool,
    },
    CpuBuilds,
    GpuBuilds,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Incompatible(reason) => reason.fmt(f),
            Self::Driver(unsupported) => unsupported.fmt(f),
            Self::BuiltForOthers {
                name,
                gpus,
                has_kernels,
            } => {
                let kernels = if *has_kernels {
                    "its kernels"
                } else {
                    "any kernels that it has"
                };
                let gpus = text::list(gpus);
                write!(
                    f,
                    "{name} is built from source, and {kernels} are for {gpus} alone"
                )
            }
            Self::CpuBuilds => f.write_str("it has CPU builds"),
            Self::GpuBuilds => f.write_str("it has builds for a GPU"),
        }
    }
}

/// `entries` are those of one target, and the first is its base.
pub fn check_target(entries: &[LockedTarget], machine: &Hardware, rules: &Rules) -> TargetCheck {
    let mut check = TargetCheck {
        problems: Vec::new(),
        oldest_driver: None,
        jit: Vec::new(),
        not_judged: Vec::new(),
    };
    for entry in entries {
        let checker = EntryChecker {
            entry,
            machine,
            rules,
        };
        let problems = checker.problems();
        let has_kernels = !problems.iter().any(Problem::is_about_kernels);
        let gpus: Vec<_> = if has_kernels && !machine.is_cpu() {
            machine.capabilities().collect()
        } else {
            entry.hardware().capabilities().collect()
        };
        check.oldest_driver = check.oldest_driver.max(checker.oldest_driver(&gpus));
        if problems.is_empty() {
            let jit = checker
                .deciding()
                .filter(|package| needs_jit(package, &gpus));
            check.jit.extend(jit.map(|package| package.name.clone()));
            check.not_judged.extend(checker.not_judged());
        }
        for problem in problems {
            if !check.problems.contains(&problem) {
                check.problems.push(problem);
            }
        }
    }
    for names in [&mut check.jit, &mut check.not_judged] {
        names.sort();
        names.dedup();
    }
    check
}

impl Problem {
    /// Only a build would tell whether it is one.
    pub fn is_possible_only(&self) -> bool {
        matches!(
            self,
            Self::BuiltForOthers {
                has_kernels: false,
                ..
            }
        )
    }

    fn is_about_kernels(&self) -> bool {
        match self {
            Self::Incompatible(IncompatibleTarget::Package { reason, .. }) => matches!(
                reason,
                IncompatibleBuild::Code(
                    IncompatibleCode::NoKernels { .. } | IncompatibleCode::WrongToolkit { .. }
                )
            ),
            Self::Driver(_) => false,
            _ => true,
        }
    }
}

struct EntryChecker<'a> {
    entry: &'a LockedTarget,
    machine: &'a Hardware,
    rules: &'a Rules,
}

impl EntryChecker<'_> {
    fn problems(&self) -> Vec<Problem> {
        let Self {
            entry,
            machine,
            rules,
        } = *self;
        if entry.is_cpu() && !machine.is_cpu() {
            return vec![Problem::CpuBuilds];
        }
        if machine.is_cpu() && !entry.hardware().is_cpu() {
            return vec![Problem::GpuBuilds];
        }
        let mut problems = Vec::new();
        if entry.gpus.is_some() {
            problems.extend(machine.unsupported_gpus().into_iter().map(Problem::Driver));
        }
        let mut incompatible = entry.incompatibilities(machine, || Some(rules));
        incompatible.extend(
            self.deciding()
                .filter_map(|package| self.outgrown_compiler(package)),
        );
        // The framework is the cause, and the rest go with it.
        incompatible.sort_by_key(|reason| {
            !matches!(reason, IncompatibleTarget::Package { name, .. } if rules.for_package(name).is(Role::Framework))
        });
        problems.extend(incompatible.into_iter().map(Problem::Incompatible));
        let sources = self.sources_for_other_gpus();
        problems.extend(sources.filter_map(|package| self.built_for_others(package)));
        problems
    }

    /// The source packages that could have kernels, if a build would leave the machine's GPUs out.
    fn sources_for_other_gpus(&self) -> impl Iterator<Item = &LockedPackage> {
        let (entry, compiling) = (self.entry, &self.rules.compiling);
        let is_for_others = !entry.hardware().is_cpu() && !builds_for(entry, self.machine);
        let assume_runs = entry.asked.assume_runs();
        entry.packages.iter().filter(move |package| {
            let name = &package.name;
            let version = Some(&package.version).filter(|_| package.source.is_none());
            is_for_others
                && !package.is_wheel()
                && !assume_runs.contains(name)
                && !compiling.is_built_without_cuda(name, version)
                && !compiling.without_kernels.contains(name)
                && !compiling.at_run_time.contains(name)
        })
    }

    /// An extension in a repository often imports the framework without requiring it.
    fn not_judged(&self) -> Vec<PackageName> {
        let mut names = self.entry.packages.iter().map(|package| &package.name);
        if !names.any(|name| self.rules.is_primary_framework(name)) {
            return Vec::new();
        }
        let sources = self.sources_for_other_gpus();
        let own = sources.filter(|package| package.source.is_some());
        own.map(|package| package.name.clone()).collect()
    }

    fn deciding(&self) -> impl Iterator<Item = &LockedPackage> {
        self.entry.packages.iter().filter(|package| {
            !package.framework_pin && self.entry.kernels_decide(self.rules, package)
        })
    }

    /// A package that compiles its kernels when it runs needs a toolkit that knows the GPU.
    fn outgrown_compiler(&self, package: &LockedPackage) -> Option<IncompatibleTarget> {
        let toolkit = package.gpu.as_ref()?.cuda?;
        if !self.rules.for_package(&package.name).compiler {
            return None;
        }
        let own = self.entry.hardware();
        let mut gpus = self.machine.capabilities();
        let gpu =
            gpus.find(|&gpu| !toolkit.knows(gpu) && own.capabilities().all(|other| other != gpu))?;
        Some(IncompatibleTarget::Package {
            name: package.name.clone(),
            version: package.version.clone(),
            reason: IncompatibleCode::WrongToolkit { gpu, toolkit }.into(),
        })
    }

    /// Only its build shows whether a package has kernels, so one that may have them counts.
    fn built_for_others(&self, package: &LockedPackage) -> Option<Problem> {
        let (rules, name) = (self.rules, &package.name);
        let has_kernels = rules.sources.is_known_to_compile_kernels(name)
            || rules.compiling.switches.contains_key(name)
            || rules.arch_variables.contains_key(name)
            || rules.for_package(name).role.is_some();
        let has_fetched_nvcc = !self.entry.build_tools.is_empty() && package.source.is_some();
        let may_have_kernels =
            has_fetched_nvcc || rules.looks_like_gpu(name, package.dependencies.iter());
        (has_kernels || may_have_kernels).then(|| Problem::BuiltForOthers {
            name: name.clone(),
            gpus: self.entry.hardware().capabilities().collect(),
            has_kernels,
        })
    }

    fn oldest_driver(&self, gpus: &[Capability]) -> Option<Driver> {
        if self.entry.hardware().is_cpu() {
            return None;
        }
        let mut drivers: Vec<_> = gpus.iter().copied().filter_map(first_driver).collect();
        for package in self.deciding() {
            let Some(code) = &package.gpu else {
                continue;
            };
            drivers.extend(code.driver);
            if needs_jit(package, gpus) {
                drivers.extend(code.cuda.map(Driver::for_level));
            }
        }
        drivers.into_iter().max()
    }
}

fn needs_jit(package: &LockedPackage, gpus: &[Capability]) -> bool {
    package.gpu.as_ref().is_some_and(|locked| {
        let code = locked.code();
        gpus.iter()
            .any(|&gpu| code.runs_on(gpu, None) == Ok(Runs::Jit))
    })
}
