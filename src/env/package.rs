//! A package whose files are on this machine, ready to be linked into a generation.

use std::path::{Path, PathBuf};

use super::state::PackageIdentity;
use crate::store::WheelContents;

pub struct PreparedPackage {
    pub identity: PackageIdentity,
    pub contents: WheelContents,
    pub files: PackageFiles,
    /// The text of `direct_url.json`, for a package that no index served.
    pub direct_url: Option<String>,
}

impl PreparedPackage {
    pub(super) fn member_count(&self) -> usize {
        self.contents.members.len()
    }
}

/// Where a package's files are linked from.
pub enum PackageFiles {
    /// An entry of the store.
    Store(PathBuf),
    /// An earlier generation, for the same minor version of Python.
    Generation(PathBuf),
}

impl PackageFiles {
    pub fn folder(&self) -> &Path {
        match self {
            Self::Store(folder) | Self::Generation(folder) => folder,
        }
    }
}
