//! The ways in which an entry of a lock can be wrong.

use std::fmt;

use crate::cuda::Toolkit;
use crate::error::{Error, ErrorCode};
use crate::model::{
    ExtraOrGroup, Origin, PackageName, PythonVersion, Requirement, Version, VersionSpecifiers,
    specifiers,
};
use crate::project::{LockedPackage, MissingDependency, TargetName};
use crate::text;

pub const UPDATE_HINT: &str = "run `gpuenv resolve`, and commit the lock";

/// The most reasons that an error lists.
const MAX_REASONS: usize = 12;

/// A flaw, and the target whose entry has it.
#[derive(Debug, Clone, PartialEq)]
pub struct TargetFlaw {
    pub target: TargetName,
    pub flaw: Flaw,
}

/// Something that the resolver would not have written. It is displayed as a predicate, to follow
/// "target NAME".
#[derive(Debug, Clone, PartialEq)]
pub enum Flaw {
    RepeatedEntry,
    /// Its entries are not one for each way to choose among conflicting extras and groups.
    WrongForks,
    SeveralPythons,
    RepeatedPackage(PackageName),
    Incomplete(MissingDependency),
    /// The manifest asks for it, and it is not there.
    MissingDirect(PackageName),
    /// Nothing leads to it.
    Unneeded(PackageName),
    /// `direct` is set where the manifest does not ask for the package, or the reverse.
    WrongDirect(PackageName),
    /// `only` leaves out an extra or group that needs it. `None` stands for the project itself.
    NotInstalledFor(PackageName, Option<ExtraOrGroup>),
    /// `only` has an extra or group that does not need it. `None` stands for the project itself.
    NotNeededBy(PackageName, Option<ExtraOrGroup>),
    /// The package's `dependencies` leave out one that its metadata requires.
    UnlistedDependency(MissingDependency),
    /// The file is that of another package or version.
    ForeignFile(Release, String),
    /// The hash is that of this other file.
    ForeignHash(Release, String),
    /// The wheel is for another Python, platform or glibc.
    UnsuitableFile(String),
    /// The lock ends before all of this package's keys.
    CutShort(PackageName),
    /// A package that is wanted for its GPU code does not say where that runs.
    MissingGpuCode(Release),
    /// It does not come from the URL or path that the manifest names, or from an index if it
    /// names none.
    WrongOrigin(PackageName, Option<Origin>),
    Unmet {
        locked: Release,
        requirement: Box<Requirement>,
        asker: Asker,
    },
    RequiresPython {
        locked: Release,
        needs: VersionSpecifiers,
        has: PythonVersion,
    },
    /// An option of the manifest rules out the package or its kind of file.
    Forbidden(PackageName, Restriction),
    /// Both own the same files, so one must stand in for the other.
    SameFiles(PackageName, PackageName),
    /// Each package with the CUDA version that it is built for.
    CudaDisagrees([(PackageName, Toolkit); 2]),
    /// An install found that a package's requirements are not met, once it had built the package.
    FailedInstall,
}

/// A package's name and version.
#[derive(Debug, Clone, PartialEq)]
pub struct Release {
    name: PackageName,
    version: Version,
}

/// Where a requirement comes from.
#[derive(Debug, Clone, PartialEq)]
pub enum Asker {
    Manifest,
    Constraint,
    Override,
    Package(Release),
}

/// A key of the manifest that rules something out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Restriction {
    Exclude,
    NoBuild,
    NoBinary,
    Cuda,
    Channel,
}

/// The error of a command that must not change a lock with these flaws.
pub fn flawed_lock(flaws: &[TargetFlaw]) -> Error {
    let reasons = flaws.iter().map(ToString::to_string).collect();
    refusal(
        "does not hold together, as after a merge or an edit",
        reasons,
    )
    .hint("run `gpuenv resolve`, which mends it and keeps the pins that it can")
}

/// The same for a lock that was solved for something else than the manifest asks.
pub fn stale_lock(differences: Vec<String>) -> Error {
    refusal("is out of date", differences).hint(UPDATE_HINT)
}

/// `gpuenv.lock PREDICATE`, and a line for each of the first reasons.
fn refusal(predicate: &str, mut reasons: Vec<String>) -> Error {
    if reasons.len() > MAX_REASONS {
        let more = reasons.split_off(MAX_REASONS - 1).len();
        reasons.push(format!("and {more} more"));
    }
    let message = format!("gpuenv.lock {predicate}\n\n{}", reasons.join("\n"));
    Error::refusal(ErrorCode::StaleLock, message)
}

impl Flaw {
    pub fn unmet(locked: &LockedPackage, requirement: &Requirement, asker: Asker) -> Self {
        Self::Unmet {
            locked: locked.into(),
            requirement: Box::new(requirement.clone()),
            asker,
        }
    }
}

impl From<&LockedPackage> for Release {
    fn from(package: &LockedPackage) -> Self {
        Self {
            name: package.name.clone(),
            version: package.version.clone(),
        }
    }
}

impl fmt::Display for TargetFlaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "target {} {}", self.target, self.flaw)
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RepeatedEntry => f.write_str("is in the lock twice"),
            Self::WrongForks => {
                f.write_str("lacks an entry for each choice among conflicting extras and groups")
            }
            Self::SeveralPythons => f.write_str("has entries for different Pythons"),
            Self::RepeatedPackage(name) => write!(f, "has {name} twice"),
            Self::Incomplete(missing) => write!(f, "{missing}"),
            Self::MissingDirect(name) => write!(f, "lacks {name}, which the manifest asks for"),
            Self::Unneeded(name) => write!(f, "has {name}, which nothing needs"),
            Self::WrongDirect(name) => {
                write!(f, "is wrong on whether the manifest asks for {name}")
            }
            Self::NotInstalledFor(name, owner) => {
                write!(f, "leaves out {name} for {}, which needs it", who(owner))
            }
            Self::NotNeededBy(name, owner) => {
                write!(f, "has {name} for {}, which does not need it", who(owner))
            }
            Self::UnlistedDependency(MissingDependency { name, dependent }) => {
                write!(f, "does not record that {dependent} needs {name}")
            }
            Self::ForeignFile(locked, file) => write!(f, "has {locked} with the file {file}"),
            Self::ForeignHash(locked, file) => write!(f, "has {locked} with the hash of {file}"),
            Self::UnsuitableFile(file) => {
                write!(f, "has {file}, which is for another Python or platform")
            }
            Self::CutShort(name) => write!(f, "is cut off within the entry of {name}"),
            Self::MissingGpuCode(locked) => write!(f, "does not say where {locked} runs"),
            Self::WrongOrigin(name, Some(origin)) => {
                write!(f, "does not take {name} from {origin}")
            }
            Self::WrongOrigin(name, None) => {
                write!(f, "takes {name} from a URL or path that nothing names")
            }
            Self::Unmet {
                locked,
                requirement,
                asker,
            } => {
                let name = &requirement.name;
                let versions = text::join(specifiers(requirement).iter(), ",");
                write!(f, "has {locked}, and {asker} {name}{versions}")
            }
            Self::RequiresPython { locked, needs, has } => {
                write!(f, "has Python {has}, and {locked} needs Python {needs}")
            }
            Self::Forbidden(name, key) => write!(f, "has a build of {name} that `{key}` rules out"),
            Self::SameFiles(first, second) => {
                write!(f, "has both {first} and {second}, which own the same files")
            }
            Self::CudaDisagrees([(first, first_cuda), (second, second_cuda)]) => write!(
                f,
                "has {first} for CUDA {first_cuda}, and {second} for CUDA {second_cuda}"
            ),
            Self::FailedInstall => {
                f.write_str("does not meet the requirements of a package that an install built")
            }
        }
    }
}

fn who(owner: &Option<ExtraOrGroup>) -> String {
    match owner {
        Some(owner) => owner.to_string(),
        None => "the project itself".to_owned(),
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

/// With its verb: `beta 2 needs`.
impl fmt::Display for Asker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Manifest => f.write_str("the manifest asks for"),
            Self::Constraint => f.write_str("a constraint asks for"),
            Self::Override => f.write_str("an override asks for"),
            Self::Package(release) => write!(f, "{release} needs"),
        }
    }
}

impl fmt::Display for Restriction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Exclude => "exclude",
            Self::NoBuild => "no-build",
            Self::NoBinary => "no-binary",
            Self::Cuda => "cuda",
            Self::Channel => "channel",
        })
    }
}
