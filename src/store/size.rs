//! How much the cache holds.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;

use super::layout::CacheLayout;
use crate::disk;

pub struct CacheSize {
    /// Those that have any file.
    pub parts: Vec<PartSize>,
}

pub struct PartSize {
    pub name: &'static str,
    pub bytes: u64,
    pub files: u64,
}

impl CacheSize {
    /// The bytes of a file with several names count once. Whatever vanishes meanwhile is passed over.
    pub fn of(layout: &CacheLayout) -> Self {
        let mut linked = HashSet::new();
        let mut parts = Vec::new();
        for (name, mut pending) in layout.parts() {
            let mut part = PartSize {
                name,
                bytes: 0,
                files: 0,
            };
            while let Some(path) = pending.pop() {
                let Ok(found) = path.symlink_metadata() else {
                    continue;
                };
                if found.is_dir() {
                    pending.extend(disk::children(&path));
                    continue;
                }
                part.files += 1;
                if found.nlink() == 1 || linked.insert((found.dev(), found.ino())) {
                    part.bytes += found.len();
                }
            }
            if part.files > 0 {
                parts.push(part);
            }
        }
        Self { parts }
    }

    pub fn bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.bytes).sum()
    }

    pub fn files(&self) -> u64 {
        self.parts.iter().map(|part| part.files).sum()
    }
}
