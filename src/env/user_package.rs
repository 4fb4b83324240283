//! The packages that another installer put into a generation.

use std::path::{Path, PathBuf};

use super::layout::is_bytecode;
use super::record::record_paths;
use super::v1;
use crate::disk;
use crate::model::PackageName;

pub struct UserPackage {
    pub name: PackageName,
    /// Empty if the name of its metadata has none.
    pub version: String,
    pub dist_info: PathBuf,
}

impl UserPackage {
    /// Those in `site`. `is_own` knows the names of the `.dist-info` folders that gpuenv made.
    pub(super) fn find(site: &Path, is_own: impl Fn(&str) -> bool) -> Vec<Self> {
        let entries = disk::children(site).into_iter();
        entries
            .filter(|path| !is_own(disk::file_name(path)) || has_other_installer(path))
            .filter_map(Self::named_by)
            .collect()
    }

    fn named_by(dist_info: PathBuf) -> Option<Self> {
        let stem = [".dist-info", ".egg-info", ".egg-link"]
            .iter()
            .find_map(|suffix| disk::file_name(&dist_info).strip_suffix(suffix))?;
        let mut fields = stem.split('-');
        Some(Self {
            name: fields.next()?.parse().ok()?,
            version: fields.next().unwrap_or_default().to_owned(),
            dist_info,
        })
    }

    /// Does it have a `RECORD`, and every file that this lists?
    pub fn is_whole(&self) -> bool {
        let is_there = |path: &PathBuf| path.to_str().is_some_and(is_bytecode) || path.exists();
        record_paths(&self.dist_info).is_some_and(|paths| paths.iter().all(is_there))
    }
}

/// A package whose `INSTALLER` is missing or empty has been damaged, and not replaced.
pub(super) fn has_other_installer(dist_info: &Path) -> bool {
    std::fs::read(dist_info.join("INSTALLER"))
        .is_ok_and(|installer| !installer.is_empty() && installer != v1::INSTALLER)
}
