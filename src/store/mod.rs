//! Verified, unpacked wheels, addressed by hash. A wheel enters by `rename` once its hash matches, so an entry is
//! whole or absent.

mod entry;
mod fetch;
mod files;
mod incoming;
mod upkeep;

use std::path::{Path, PathBuf};

pub use entry::{StoreEntry, WheelContents};
pub use files::{download, hash_file};
pub use incoming::DownloadRequest;
pub use upkeep::PruneScope;

use crate::model::Sha256;

pub struct Store {
    root: PathBuf,
    /// Read-only caches of a site or lab, which are used first.
    shared: Vec<PathBuf>,
}

/// What a look for a wheel found.
pub enum StoreLookup {
    Whole(StoreEntry),
    /// This member was changed or lost, and the entry has been thrown out.
    Damaged(String),
    Absent,
}

impl Store {
    pub fn new(root: &Path, shared: &[PathBuf]) -> Self {
        Self {
            root: root.to_owned(),
            shared: shared.to_vec(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn wheels(root: &Path) -> PathBuf {
        root.join("wheels-v1")
    }

    /// Unfinished downloads, and the leases on them.
    fn partial(&self) -> PathBuf {
        self.root.join("partial-v1")
    }

    /// Looks for a wheel, and checks that each of its files is as it was stored.
    pub fn find(&self, sha256: Sha256) -> StoreLookup {
        let at = |root: &Path| Self::wheels(root).join(sha256.to_string());
        let shared = self
            .shared
            .iter()
            .filter_map(|root| StoreEntry::read(&at(root)))
            .find(|entry| entry.damage().is_none());
        if let Some(entry) = shared {
            return StoreLookup::Whole(entry);
        }
        let folder = at(&self.root);
        // `cache prune` spares what was just used.
        crate::disk::touch(&folder);
        if !folder.exists() {
            return StoreLookup::Absent;
        }
        let damage = match StoreEntry::read(&folder) {
            Some(entry) => match entry.damage() {
                Some(path) => path.to_owned(),
                None => return StoreLookup::Whole(entry),
            },
            None => WheelContents::FILE.to_owned(),
        };
        let _ = crate::disk::discard(&folder);
        StoreLookup::Damaged(damage)
    }

    /// What a stored wheel holds, unchecked.
    pub fn contents(&self, sha256: Sha256) -> Option<WheelContents> {
        self.shared
            .iter()
            .chain([&self.root])
            .find_map(|root| StoreEntry::read(&Self::wheels(root).join(sha256.to_string())))
            .map(|entry| entry.contents)
    }
}

#[deprecated(note = "use StoreEntry")]
pub type Entry = StoreEntry;
