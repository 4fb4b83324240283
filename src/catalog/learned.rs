//! The facts that this machine has measured, kept in the cache as one small file for each wheel.

use std::path::{Path, PathBuf};

use super::builds::BuildRecord;
use super::v1;
use crate::disk;
use crate::model::{Facts, File, PackageName, Platform, Provenance, Sha256};

pub struct LearnedFacts {
    cache: PathBuf,
}

impl LearnedFacts {
    pub fn new(cache: &Path) -> Self {
        Self {
            cache: cache.to_owned(),
        }
    }

    /// A damaged file is left out.
    pub fn read(&self, package: &PackageName) -> Vec<BuildRecord> {
        disk::children(&v1::learned_folder(&self.cache, package))
            .iter()
            .filter_map(|path| read_record(path))
            .collect()
    }

    /// The latest scanner's facts of the wheel with this hash.
    pub fn of_wheel(&self, package: &PackageName, sha256: Sha256) -> Option<Facts> {
        let folder = v1::learned_folder(&self.cache, package);
        [Provenance::Probed, Provenance::Scanned]
            .into_iter()
            .filter_map(|how| read_record(&folder.join(v1::learned_file_name(sha256, how))))
            .filter(|record| record.sha256 == Some(sha256))
            .map(|record| record.facts)
            .max_by_key(|facts| facts.revision)
    }

    /// A cache that cannot be written only costs time later, so this does not fail.
    pub fn save(&self, file: &File, sha256: Sha256, platform: Platform, facts: &Facts) {
        let Some(wheel) = &file.wheel else {
            return;
        };
        let folder = v1::learned_folder(&self.cache, &wheel.name);
        let path = folder.join(v1::learned_file_name(sha256, facts.provenance));
        if read_record(&path).is_some_and(|old| old.facts.revision >= facts.revision) {
            return;
        }
        let record =
            BuildRecord::of_file(&wheel.version, platform, &file.name, sha256, facts.clone());
        if let Ok(json) = v1::learned_to_json(&record) {
            let _ = disk::write(&path, &json);
        }
    }
}

fn read_record(path: &Path) -> Option<BuildRecord> {
    v1::parse_learned(&std::fs::read(path).ok()?)
}
