//! The files that the cache has for a local source folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::Sha256;
use crate::store::CacheLayout;

#[derive(Default, Serialize, Deserialize)]
pub struct HistoryFile {
    /// The files that the last wheel had a copy of.
    pub packaged: BTreeSet<PathBuf>,
    /// The files that builds made, each with the state in which they left it.
    pub outputs: BTreeMap<PathBuf, String>,
}

pub fn history_path(cache: &Path, folder: &Path) -> PathBuf {
    let name = format!("{}.folder", folder_hash(folder));
    CacheLayout::new(cache).metadata().join(name)
}

/// The lease on building in `folder`.
pub fn lease_path(cache: &Path, folder: &Path) -> PathBuf {
    let name = format!("{}.lease", folder_hash(folder));
    CacheLayout::new(cache).builds().join(name)
}

/// Holds the `ProcessId` of the backend that last ran in `folder`.
pub fn backend_path(cache: &Path, folder: &Path) -> PathBuf {
    let name = format!("{}.backend", folder_hash(folder));
    CacheLayout::new(cache).metadata().join(name)
}

fn folder_hash(folder: &Path) -> Sha256 {
    Sha256::of(folder.as_os_str().as_encoded_bytes())
}
