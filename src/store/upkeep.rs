//! Pruning and verifying the store.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Store, StoreEntry};
use crate::disk::{self, Lease, TempPath};
use crate::error::{Error, Result};

#[derive(Default, serde::Serialize)]
pub struct Pruned {
    pub wheels: usize,
    pub kept: usize,
    /// Files that an environment also links to free nothing, and are not counted.
    pub bytes: u64,
}

#[derive(Default, serde::Serialize)]
pub struct Verified {
    pub wheels: usize,
    /// Each wheel that was thrown out, with the member that gave it away.
    pub damaged: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PruneScope {
    /// Wheels that no environment links to, and unfinished downloads.
    Unused,
    /// All that no running install uses.
    All,
}

impl Store {
    #[deprecated(note = "use prune_cache")]
    pub fn prune(&self, all: bool) -> Result<Pruned> {
        self.prune_cache(if all {
            PruneScope::All
        } else {
            PruneScope::Unused
        })
    }

    #[deprecated(note = "use mark_busy")]
    pub fn busy(&self) -> Option<TempPath> {
        self.mark_busy()
    }

    /// Says that this process is about to link from the store, until the result is dropped.
    pub fn mark_busy(&self) -> Option<TempPath> {
        TempPath::folder(&self.root.join("busy")).ok()
    }

    /// Clears what killed processes left, apart from downloads that can be resumed.
    pub fn remove_stale_temp_files(&self) {
        ["", "busy", "partial-v1", "wheels-v1", "builds-v1"]
            .iter()
            .for_each(|folder| disk::remove_stale_temp_files(&self.root.join(folder)));
    }

    fn entries(&self) -> Vec<PathBuf> {
        let is_entry = |path: &PathBuf| {
            disk::file_name(path)
                .parse::<crate::model::Sha256>()
                .is_ok()
        };
        disk::children(&Self::wheels(&self.root))
            .into_iter()
            .filter(is_entry)
            .collect()
    }

    /// Removes litter, and the wheels that no environment links to, or `all`. An environment holds its own links or
    /// copies, so none can break.
    pub fn prune_cache(&self, scope: PruneScope) -> Result<Pruned> {
        let all = scope == PruneScope::All;
        let mut pruned = Pruned::default();
        self.remove_stale_temp_files();
        ["pages-v1", "metadata-v1"]
            .iter()
            .for_each(|folder| disk::remove_stale_temp_files(&self.root.join(folder)));
        for folder in self.entries() {
            let (freed, is_linked) = freed_by(&folder);
            // An install touches an entry before it reads it, so one older than every running install is not in use.
            let running = disk::children(&self.root.join("busy"))
                .iter()
                .filter_map(|marker| disk::age(marker))
                .max();
            let in_use = running.is_some_and(|since| {
                disk::age(&folder).is_some_and(|age| age <= since + Duration::from_secs(2))
            });
            if in_use || (is_linked && !all) {
                pruned.kept += 1;
            } else {
                disk::discard(&folder)?;
                pruned.wheels += 1;
                pruned.bytes += freed;
            }
        }
        for path in disk::children(&self.partial()).iter().filter(|path| {
            path.extension()
                .is_some_and(|end| end == "pieces" || end == "whole")
        }) {
            if let Some(_lease) = Lease::try_take(&path.with_extension("lease"))? {
                pruned.bytes += path.metadata().map_or(0, |file| file.blocks() * 512);
                disk::remove(path)?;
            }
        }
        if all && disk::children(&self.root.join("busy")).is_empty() {
            for folder in [
                "pages-v1",
                "metadata-v1",
                "facts-v1",
                "interpreters-v1",
                "files-v1",
                "builds-v1",
                "git-v1",
                "logs",
            ]
            .map(|name| self.root.join(name))
            {
                pruned.bytes += freed_by(&folder).0;
                disk::discard(&folder)?;
            }
        }
        Ok(pruned)
    }

    /// Reads every stored file, and throws out the wheels in which one differs from the checksum in the wheel.
    pub fn verify(&self) -> Result<Verified> {
        let entries = self.entries();
        let damaged = disk::in_parallel(&entries, |folder| {
            let damage = match StoreEntry::read(folder) {
                Some(entry) => {
                    let changed = entry.first_that_fails(|member, files| {
                        member.has_its_bytes_at(files, &member.path)
                    });
                    changed.map(|path| format!("{}: {path}", entry.contents.file))
                }
                None => Some(format!("{}: its list of files", disk::file_name(folder))),
            };
            if damage.is_some() {
                disk::discard(folder)?;
            }
            Ok::<_, Error>(damage)
        })?;
        Ok(Verified {
            wheels: entries.len(),
            damaged: damaged.into_iter().flatten().collect(),
        })
    }
}

/// The bytes that only `folder` holds, and whether anything else links to a file in it.
fn freed_by(folder: &Path) -> (u64, bool) {
    let files = disk::files_below(folder).unwrap_or_default();
    files
        .iter()
        .filter_map(|path| folder.join(path).symlink_metadata().ok())
        .fold((0, false), |(bytes, linked), file| match file.nlink() {
            1 => (bytes + file.len(), linked),
            _ => (bytes, true),
        })
}
