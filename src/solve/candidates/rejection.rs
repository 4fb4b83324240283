//! Why a build is passed over before its metadata is read.

use std::sync::Arc;

use crate::model::{IncompatibleBuild, PythonVersion, VersionSpecifiers};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Rejection {
    /// It would install, and then not run on the target's hardware.
    Incompatible(IncompatibleBuild),
    /// A library that could decide whether it runs is corrupt.
    Corrupt,
    NoWheelForPython,
    NoWheelForPlatform,
    RequiresPython(Arc<VersionSpecifiers>),
    Yanked,
    /// It was uploaded after `exclude-newer`.
    TooNew,
    /// It is a framework's build for another CUDA version than the manifest's `cuda`.
    NotPinnedCuda,
    /// It would have to be built, which `no-build` forbids.
    NoBuild,
    /// It has no source archive, and `no-binary` forbids its wheels.
    NoSource,
    /// It is a release of a family that no member covers.
    NoGpuBuild,
}

impl Rejection {
    /// Would a late enough patch release of `python` lift it?
    pub fn is_fixed_by_python_patch(&self, python: PythonVersion) -> bool {
        let last_patch = PythonVersion {
            patch: Some(u8::MAX),
            ..python
        };
        matches!(self, Self::RequiresPython(range) if last_patch.meets(range))
    }

    pub fn incompatibility(&self) -> Option<&IncompatibleBuild> {
        match self {
            Self::Incompatible(incompatibility) => Some(incompatibility),
            _ => None,
        }
    }
}
