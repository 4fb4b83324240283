//! What a check reports: a problem, how grave it is, and its fix.

use std::fmt;

use serde::{Serialize, Serializer};

/// The gravest sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// What a finding is about. `--json` holds these names, so a released one never changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FindingCode {
    AddressSpaceLimit,
    Advisory,
    CompanionMismatch,
    CpuBuild,
    DeviceHidden,
    DriverLibraryMismatch,
    DriverTooOld,
    GlibcTooOld,
    Jit,
    JitStall,
    LibraryMissing,
    LibraryShadowed,
    MemoryLimit,
    NoDriver,
    NoKernelImage,
    NumpyAbi,
    NvidiaWheelClash,
    Partial,
    ProcessLimit,
    RunFailed,
    Unreadable,
}

impl FindingCode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::AddressSpaceLimit => "address-space-limit",
            Self::Advisory => "advisory",
            Self::CompanionMismatch => "companion-mismatch",
            Self::CpuBuild => "cpu-build",
            Self::DeviceHidden => "device-hidden",
            Self::DriverLibraryMismatch => "driver-library-mismatch",
            Self::DriverTooOld => "driver-too-old",
            Self::GlibcTooOld => "glibc-too-old",
            Self::Jit => "jit",
            Self::JitStall => "jit-stall",
            Self::LibraryMissing => "library-missing",
            Self::LibraryShadowed => "library-shadowed",
            Self::MemoryLimit => "memory-limit",
            Self::NoDriver => "no-driver",
            Self::NoKernelImage => "no-kernel-image",
            Self::NumpyAbi => "numpy-abi",
            Self::NvidiaWheelClash => "nvidia-wheel-clash",
            Self::Partial => "partial",
            Self::ProcessLimit => "process-limit",
            Self::RunFailed => "run-failed",
            Self::Unreadable => "unreadable",
        }
    }
}

impl fmt::Display for FindingCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Serialize for FindingCode {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
