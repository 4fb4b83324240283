//! The top folders of a mirror, which its writer and its readers share. Format 1 freezes them.

pub const DEFAULT_INDEX: &str = "simple";
pub const PYTORCH_INDEX: &str = "whl";
/// It has a folder for each index of the manifest.
pub const NAMED_INDEXES: &str = "indexes";
/// It has a folder for each URL dependency, named after the file's hash.
pub const FILES: &str = "files";
pub const GIT_ARCHIVES: &str = "git";
pub const PYTHONS: &str = "python";

// An earlier gpuenv never looks into these.
/// A conda channel.
pub const CONDA_CHANNEL: &str = "conda";
/// Within [`NAMED_INDEXES`], where no index's name starts with `_`.
pub const PREBUILT_INDEX: &str = "_prebuilt";
