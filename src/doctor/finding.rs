//! What a check reports: a problem, how grave it is, and its fix.

use std::fmt;

use serde::Deserialize;

use crate::model::PackageName;
use crate::text;

#[derive(Debug, Clone)]
pub struct Finding {
    pub code: FindingCode,
    pub severity: Severity,
    pub message: String,
    /// Commands or advice. It is empty if the check knows of none.
    pub fix: String,
    /// The package that another build would put right. The resolver is asked for one.
    pub(super) replace: Option<PackageName>,
    /// The requirement with which `gpuenv pip install` would put it right, in the builds that are there.
    pub(super) mended_by: Option<String>,
    pub(super) evidence: Evidence,
}

/// How a problem is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Evidence {
    /// From the files, the machine or the catalog.
    Check,
    /// From an error message, although the checks found nothing.
    Failure,
}

impl Finding {
    pub(super) fn new(severity: Severity, code: FindingCode, message: impl Into<String>) -> Self {
        Self {
            code,
            severity,
            message: message.into(),
            fix: String::new(),
            replace: None,
            mended_by: None,
            evidence: Evidence::Check,
        }
    }

    pub(super) fn error(code: FindingCode, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub(super) fn warning(code: FindingCode, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    pub(super) fn with_fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = fix.into();
        self
    }

    /// Says that another build of `package` would fix this.
    pub(super) fn replacing(mut self, package: &PackageName) -> Self {
        self.replace = Some(package.clone());
        self
    }

    pub(super) fn mended_by_installing(mut self, requirement: impl fmt::Display) -> Self {
        self.mended_by = Some(requirement.to_string());
        self
    }

    /// It may quote a traceback or an index's URL, and is meant to be posted.
    pub(super) fn redact_credentials(&mut self) {
        self.message = text::redact_credentials(&self.message);
        self.fix = text::redact_credentials(&self.fix);
    }

    pub(super) fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// The fix for what only root can change: a request for the user to pass on.
pub(super) fn needs_administrator(request: &str) -> String {
    format!("only an administrator can fix this. Send them:\n\"{request}\"")
}

/// Like [`needs_administrator`], where another build would do as well.
pub(super) fn administrator_can_fix(request: &str) -> String {
    format!("an administrator can fix this. Send them:\n\"{request}\"")
}

/// The gravest sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingCode {
    AddressSpaceLimit,
    Advisory,
    CompanionMismatch,
    CpuBuild,
    DeviceHidden,
    DriverLibraryMismatch,
    DriverTooOld,
    DriverUnsupported,
    EnvironmentMoved,
    GlibcTooOld,
    ImportFailed,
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
    Unrecognised,
    VersionConflict,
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
            Self::DriverUnsupported => "driver-unsupported",
            Self::EnvironmentMoved => "environment-moved",
            Self::GlibcTooOld => "glibc-too-old",
            Self::ImportFailed => "import-failed",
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
            Self::Unrecognised => "unrecognised",
            Self::VersionConflict => "version-conflict",
        }
    }
}

impl fmt::Display for FindingCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
