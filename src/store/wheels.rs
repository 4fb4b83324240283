//! Finds and adds the entries of the store.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::contents::WheelContents;
use super::entry::StoreEntry;
use super::layout::CacheLayout;
use super::unpack::UnpackedWheel;
use crate::disk;
use crate::error::Result;
use crate::model::Sha256;

/// What a look for a wheel found.
pub enum StoreLookup {
    Intact(StoreEntry),
    /// This member was changed or lost, and the entry has been thrown out.
    Damaged(String),
    Absent,
}

pub struct WheelStore {
    pub own: CacheLayout,
    /// Read-only caches of a site or lab, which are used first.
    pub shared: Vec<CacheLayout>,
    /// Entries of those that were found damaged, and cannot be thrown out.
    pub distrusted: Mutex<Vec<PathBuf>>,
}

impl WheelStore {
    pub fn find(&self, sha256: Sha256) -> StoreLookup {
        for cache in &self.shared {
            if let Some(entry) = StoreEntry::read(&cache.wheel(sha256))
                && !self.distrusted().contains(&entry.folder)
                && entry.first_changed_member().is_none()
            {
                return StoreLookup::Intact(entry);
            }
        }
        let folder = self.own.wheel(sha256);
        // `cache prune` spares what was just used.
        disk::touch(&folder);
        if !folder.exists() {
            return StoreLookup::Absent;
        }
        let damaged = match StoreEntry::read(&folder) {
            Some(entry) => match entry.first_changed_member() {
                Some(path) => path.to_owned(),
                None => return StoreLookup::Intact(entry),
            },
            None => WheelContents::FILE.to_owned(),
        };
        let _ = disk::discard(&folder);
        StoreLookup::Damaged(damaged)
    }

    pub fn find_intact(&self, sha256: Sha256) -> Option<StoreEntry> {
        match self.find(sha256) {
            StoreLookup::Intact(entry) => Some(entry),
            StoreLookup::Damaged(_) | StoreLookup::Absent => None,
        }
    }

    pub fn recheck(&self, sha256: Sha256) -> Result<()> {
        let corrupt_entry = |cache: &CacheLayout| {
            let entry = StoreEntry::read(&cache.wheel(sha256))?;
            let is_corrupt = entry.first_corrupt_member().is_some();
            is_corrupt.then_some(entry.folder)
        };
        let in_shared: Vec<_> = self.shared.iter().filter_map(corrupt_entry).collect();
        self.distrusted().extend(in_shared);
        if let Some(folder) = corrupt_entry(&self.own) {
            disk::discard(&folder)?;
        }
        Ok(())
    }

    fn distrusted(&self) -> MutexGuard<'_, Vec<PathBuf>> {
        self.distrusted
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub fn contents(&self, sha256: Sha256) -> Option<WheelContents> {
        let mut caches = self.shared.iter().chain([&self.own]);
        let entry = caches.find_map(|cache| StoreEntry::read(&cache.wheel(sha256)))?;
        Some(entry.contents)
    }

    /// Moves a wheel whose hash has been checked into the store.
    pub fn insert(&self, name: &str, sha256: Sha256, wheel: UnpackedWheel) -> Result<StoreEntry> {
        let contents = WheelContents {
            file: name.to_owned(),
            sha256,
            size: wheel.size,
            stamp: wheel.mtime,
            members: wheel.members,
            binaries: wheel.binaries,
        };
        let temporary = wheel.folder.path();
        fs_err::write(temporary.join(WheelContents::FILE), contents.to_json()?)?;
        let folder = self.own.wheel(sha256);
        if fs_err::rename(temporary, &folder).is_err() {
            // It is there already: another process was quicker, or the hash was not known before.
            if let Some(entry) = self.find_intact(sha256) {
                return Ok(entry);
            }
            // What was there was damaged, and the look has removed it.
            fs_err::rename(temporary, &folder)?;
        }
        Ok(StoreEntry { folder, contents })
    }
}
