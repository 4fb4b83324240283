//! What the solver is asked: a target, a project's requirements and policy, and what to prefer.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{
    Build, ExtraOrGroup, IndexName, PackageName, Policy, Requirement, Target, Version,
    VersionSpecifiers,
};

#[derive(Debug, Clone)]
pub struct SolverTask {
    pub target: Target,
    pub policy: Policy,
    pub roots: Vec<Root>,
    pub preferences: Preferences,
    /// Whether the PyTorch index's builds are candidates.
    pub uses_pytorch_index: bool,
    pub mode: SolveMode,
    /// The package that a question is about. No bound of it or on it is waived, so that the answer
    /// names the bound.
    pub in_question: Option<PackageName>,
    /// The project's pins that may move, as little as will do.
    pub relaxed: BTreeMap<PackageName, VersionSpecifiers>,
}

/// One of the project's own requirements.
#[derive(Debug, Clone)]
pub struct Root {
    /// The extra or group that it belongs to, if any.
    pub owner: Option<ExtraOrGroup>,
    pub requirement: Requirement,
}

impl From<Requirement> for Root {
    fn from(requirement: Requirement) -> Self {
        Self {
            owner: None,
            requirement,
        }
    }
}

/// The builds to prefer to newer ones.
#[derive(Debug, Clone, Default)]
pub struct Preferences {
    /// What the lock holds for this target.
    pub locked: BTreeMap<PackageName, PreferredBuild>,
    /// The CUDA major of the locked frameworks.
    pub major: Option<u8>,
    /// What other targets have. It counts only for packages that do not depend on the hardware.
    pub shared: BTreeMap<PackageName, Version>,
    /// What another tool's lock holds. It may have a version for each of several Pythons.
    pub foreign: BTreeMap<PackageName, BTreeSet<Version>>,
}

/// What tells one of a package's builds from the others.
#[derive(Debug, Clone)]
pub struct PreferredBuild {
    pub version: Version,
    pub index: IndexName,
}

impl Preferences {
    /// Prefers `build`, in place of any other of its package.
    pub fn prefer(&mut self, build: &Build) {
        let preferred = PreferredBuild {
            version: build.version.clone(),
            index: build.index.clone(),
        };
        self.locked.insert(build.name.clone(), preferred);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SolveMode {
    /// The answer is to be locked or installed.
    Real,
    /// Nobody has said what GPU there is, so needing a GPU package is an error.
    GpuUnknown,
    /// A question for a hint. Nothing is downloaded or built for it.
    WhatIf,
    /// A first look, before anything is downloaded or built. A package that only a build could ask is
    /// taken to need nothing.
    Survey,
    /// Like `WhatIf`, and as if every build ran. It shows what the hardware holds back.
    AnyHardware,
    /// Like `AnyHardware`, and without the bounds that gpuenv adds to the packages' requirements.
    AsDeclared,
}

impl SolverTask {
    pub fn new(
        target: Target,
        policy: Policy,
        roots: impl IntoIterator<Item = Requirement>,
    ) -> Self {
        Self {
            target,
            policy,
            roots: roots.into_iter().map(Root::from).collect(),
            preferences: Preferences::default(),
            uses_pytorch_index: false,
            mode: SolveMode::Real,
            in_question: None,
            relaxed: BTreeMap::new(),
        }
    }

    /// Is the answer only for a hint, and so not worth a download or a build?
    pub fn is_speculative(&self) -> bool {
        matches!(self.mode, SolveMode::WhatIf | SolveMode::Survey) || self.ignores_hardware()
    }

    pub(super) fn ignores_hardware(&self) -> bool {
        matches!(self.mode, SolveMode::AnyHardware | SolveMode::AsDeclared)
    }

    /// The project's own requirements, whatever their markers say.
    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.roots.iter().map(|root| &root.requirement)
    }
}
