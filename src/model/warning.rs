//! Something that the user should know, and that stops nothing.

use serde::{Deserialize, Serialize};
use uv_normalize::PackageName;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub code: WarningCode,
    pub message: String,
}

impl Warning {
    pub fn new(code: WarningCode, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
        }
    }

    /// A lock holds only a warning's code and its message. So the package that it is about is the
    /// first that it names, of those for which `is_package` holds.
    pub fn subject(&self, is_package: impl Fn(&PackageName) -> bool) -> Option<PackageName> {
        let words = self.message.split_whitespace();
        let mut names =
            words.filter_map(|word| word.trim_end_matches([',', ':', ';']).parse().ok());
        names.find(is_package)
    }

    /// Is it about the kernels of a library that the framework pins? The user has no other choice.
    pub fn is_about_framework_pin(&self, is_framework_pin: impl Fn(&PackageName) -> bool) -> bool {
        matches!(self.code, WarningCode::Partial | WarningCode::Jit)
            && self
                .subject(|_| true)
                .is_some_and(|name| is_framework_pin(&name))
    }
}

/// What a warning is about. Locks and `--json` hold these names, so a released one never changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WarningCode {
    /// `ulimit -v` leaves CUDA too little address space.
    AddressSpaceLimit,
    /// The catalog knows of a fault in this build, or of something that it needs from the system.
    Advisory,
    /// `as-of` holds packages back, or one has had to leave that day.
    AsOf,
    /// A GPU's name fits several models.
    AmbiguousGpu,
    /// A package is locked beside a release of another that it does not work with.
    CompanionMismatch,
    /// Files that conda installed are replaced.
    CondaOwned,
    /// A password or a token is written out in a file that is meant to be shared.
    Credentials,
    /// `CUDA_VISIBLE_DEVICES` has an entry that CUDA would reject.
    DeviceHidden,
    /// The GPUs differ, so CUDA may number them differently from gpuenv.
    DeviceOrder,
    /// Targets get different releases of a direct dependency.
    DifferentVersions,
    /// The target that was asked for does not run on this machine.
    DoesNotRun,
    /// The driver's library and its kernel module are of different versions.
    DriverLibraryMismatch,
    /// The driver is too old or too new for the GPU itself.
    DriverUnsupported,
    /// The manifest has no dependencies.
    Empty,
    /// An extra or a group has no solution, and is left out of the lock.
    ExtraLeftOut,
    /// The project was moved or copied, and its environment still leads to the old place.
    EnvironmentMoved,
    /// Two packages own the same files, and one's were installed.
    FileClash,
    /// A library needs a newer glibc than the target has.
    Glibc,
    /// A newer release exists, and does not suit the target.
    HeldBack,
    /// The driver must compile a build's PTX at first use.
    Jit,
    /// A package loads a CUDA library that no locked package holds.
    LibraryMissing,
    /// A library on `LD_LIBRARY_PATH` is found before the environment's own.
    LibraryShadowed,
    /// The lock did not hold together, as after a merge, and was solved again.
    LockMended,
    /// The job may use too little memory.
    MemoryLimit,
    /// No NVIDIA driver was detected.
    NoDriver,
    /// The environment was made without pip.
    NoPip,
    /// A mirror lacks a Python that its users need.
    NoPython,
    /// gpuenv ignores one of uv's or pip's settings.
    NotFollowed,
    /// Something that the user added to the environment was not carried into the new one.
    NotKept,
    /// A package calls nvcc and the environment has none, or has one of another minor.
    Nvcc,
    /// A copy elsewhere on Python's path hides the package that was installed.
    PackageShadowed,
    /// Some of a build's libraries do not run on the target.
    Partial,
    /// The job may start too few processes and threads.
    ProcessLimit,
    /// Says why this Python was chosen.
    Python,
    /// The PyTorch index lists no builds of the framework, so only the default index was used.
    PytorchIndex,
    /// pip has replaced or removed a locked package.
    Replaced,
    /// The lock has changed since the environment was made.
    StaleEnvironment,
    /// One package is installed for another that owns the same files.
    StandIn,
    /// An export or a mirror lacks tools.
    ToolsMissing,
    /// A requirement names an extra that its package does not have.
    UnknownExtra,
    UnknownGpu,
    /// A build's metadata or one of its libraries cannot be read.
    Unreadable,
    /// A value of `env` refers to a variable that is not set.
    UnsetVariable,
    /// `.venv` does not lead to the environment.
    Venv,
    /// An installed package may not work beside the new ones.
    VersionConflict,
    Yanked,
    /// One that a later release wrote into a lock.
    #[serde(untagged)]
    Other(String),
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(name: &str) -> WarningCode {
        serde_json::from_value(json!(name)).unwrap()
    }

    #[test]
    fn a_warning_keeps_its_json_keys() {
        assert_eq!(
            json!(Warning::new(WarningCode::HeldBack, "why")),
            json!({ "code": "held-back", "message": "why" })
        );
    }

    #[test]
    fn a_known_name_gives_its_code() {
        assert_eq!(read("no-pip"), WarningCode::NoPip);
    }

    #[test]
    fn an_unknown_name_is_written_back_unchanged() {
        assert_eq!(json!(read("brand-new")), "brand-new");
    }
}
