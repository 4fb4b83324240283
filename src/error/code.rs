//! The names by which scripts tell errors apart.

use serde::{Serialize, Serializer};

/// What went wrong, as `--json` reports it under `error.code`. A released name never changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorCode {
    /// A GPU's name fits several models.
    AmbiguousGpu,
    /// A source or Python archive is corrupt, or holds a path that leads out of its folder.
    BadArchive,
    BadCatalog,
    /// A settings file is invalid.
    BadConfig,
    /// A page of an index cannot be parsed.
    BadIndex,
    BadLock,
    BadManifest,
    /// A package's `METADATA` or `pyproject.toml` cannot be parsed.
    BadMetadata,
    /// A requirements file or a conda environment file that is being imported is invalid.
    BadRequirements,
    /// A wheel, or any other zip archive, is corrupt or unsafe to unpack.
    BadWheel,
    /// Source packages need each other in order to be built.
    BuildCycle,
    BuildFailed,
    /// A file changed on the server while it was being downloaded.
    Changed,
    DiskFull,
    /// A locked build was measured, and does not run on its target.
    DoesNotRun,
    /// As many builds of a package were downloaded as one solve allows, and none suits the target.
    DownloadLimit,
    /// The driver is too old or too new for the GPU itself.
    DriverUnsupported,
    /// The project was moved or copied, and its environment still leads to the old place.
    EnvironmentMoved,
    /// The Python is marked as its distributor's, and takes no packages from elsewhere.
    ExternallyManaged,
    /// A server answered 403.
    Forbidden,
    /// The `git` program failed.
    Git,
    HashMismatch,
    Io,
    /// Another process took over this one's work while it was suspended.
    LeaseLost,
    /// A local file does not exist.
    MissingFile,
    Network,
    /// The lock has the format of a later release of gpuenv.
    NewerLock,
    /// A package would have to be built from source, which `no-build` forbids.
    NoBuild,
    /// The command that `gpuenv run` was given cannot be found or started.
    NoCommand,
    /// The choice of builds depends on the NVIDIA driver, and none was detected.
    NoDriver,
    /// There is no Python environment to examine.
    NoEnvironment,
    /// There is no GPU to choose builds for, on this machine or in Slurm.
    NoGpu,
    /// A package has CUDA sources, and building it made no GPU kernels.
    NoKernels,
    NoLock,
    /// A pasted or saved report of a machine names no GPU and no driver.
    NoMachine,
    /// A source package's name cannot be read from its files.
    NoName,
    NoNvcc,
    /// There is no manifest in this folder or above it.
    NoProject,
    /// The Python that is needed cannot be found, downloaded or started.
    NoPython,
    /// Slurm's `sinfo` is missing, or failed.
    NoSlurm,
    NoSolution,
    /// None of the lock's targets runs on this machine.
    NoTarget,
    /// A source tree has neither `pyproject.toml` nor `setup.py`.
    NotAPackage,
    /// A URL, or a package or wheel that was asked for, does not exist.
    NotFound,
    NotInMirror,
    /// The project's environment must be installed before this can be done.
    NotInstalled,
    /// An installed package has no list of its files.
    NotRemovable,
    /// Two of NVIDIA's wheels own the same library.
    NvidiaWheelClash,
    /// Something is not in the cache, and the network may not be used.
    Offline,
    /// A Slurm job that was to detect a node's GPUs failed.
    ProbeFailed,
    PytorchIndexOff,
    /// The lock is out of date, and may not be changed.
    StaleLock,
    /// An input is past one of the limits on size or on the number of files.
    TooLarge,
    /// A server answered 401.
    Unauthorized,
    UnknownGpu,
    /// The lock names an index that `[indexes]` lacks.
    UnknownIndex,
    /// A git repository has no such branch, tag or commit.
    UnknownRevision,
    UnknownTarget,
    /// An argument, a flag or a variable is invalid.
    Usage,
    /// An index no longer lists a locked file.
    Vanished,
    /// The lock has several targets, and this machine has no GPU to choose one by.
    WhichTarget,
    /// A URL or a path holds another package than the one that the requirement names.
    WrongName,
}

impl ErrorCode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::AmbiguousGpu => "ambiguous-gpu",
            Self::BadArchive => "bad-archive",
            Self::BadCatalog => "bad-catalog",
            Self::BadConfig => "bad-config",
            Self::BadIndex => "bad-index",
            Self::BadLock => "bad-lock",
            Self::BadManifest => "bad-manifest",
            Self::BadMetadata => "bad-metadata",
            Self::BadRequirements => "bad-requirements",
            Self::BadWheel => "bad-wheel",
            Self::BuildCycle => "build-cycle",
            Self::BuildFailed => "build-failed",
            Self::Changed => "changed",
            Self::DiskFull => "disk-full",
            Self::DoesNotRun => "does-not-run",
            Self::DownloadLimit => "download-limit",
            Self::DriverUnsupported => "driver-unsupported",
            Self::EnvironmentMoved => "environment-moved",
            Self::ExternallyManaged => "externally-managed",
            Self::Forbidden => "forbidden",
            Self::Git => "git",
            Self::HashMismatch => "hash-mismatch",
            Self::Io => "io",
            Self::LeaseLost => "lease-lost",
            Self::MissingFile => "missing-file",
            Self::Network => "network",
            Self::NewerLock => "newer-lock",
            Self::NoBuild => "no-build",
            Self::NoCommand => "no-command",
            Self::NoDriver => "no-driver",
            Self::NoEnvironment => "no-environment",
            Self::NoGpu => "no-gpu",
            Self::NoKernels => "no-kernels",
            Self::NoLock => "no-lock",
            Self::NoMachine => "no-machine",
            Self::NoName => "no-name",
            Self::NoNvcc => "no-nvcc",
            Self::NoProject => "no-project",
            Self::NoPython => "no-python",
            Self::NoSlurm => "no-slurm",
            Self::NoSolution => "no-solution",
            Self::NoTarget => "no-target",
            Self::NotAPackage => "not-a-package",
            Self::NotFound => "not-found",
            Self::NotInMirror => "not-in-mirror",
            Self::NotInstalled => "not-installed",
            Self::NotRemovable => "not-removable",
            Self::NvidiaWheelClash => "nvidia-wheel-clash",
            Self::Offline => "offline",
            Self::ProbeFailed => "probe-failed",
            Self::PytorchIndexOff => "pytorch-index-off",
            Self::StaleLock => "stale-lock",
            Self::TooLarge => "too-large",
            Self::Unauthorized => "unauthorized",
            Self::UnknownGpu => "unknown-gpu",
            Self::UnknownIndex => "unknown-index",
            Self::UnknownRevision => "unknown-revision",
            Self::UnknownTarget => "unknown-target",
            Self::Usage => "usage",
            Self::Vanished => "vanished",
            Self::WhichTarget => "which-target",
            Self::WrongName => "wrong-name",
        }
    }
}

impl Serialize for ErrorCode {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
