//! Frees room in the cache. An environment holds its own links or copies, so none can break.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use super::layout::CacheLayout;
use super::v1;
use crate::disk::{self, Lease};
use crate::error::Result;

/// Some file systems round times to two seconds.
const MTIME_SLACK: Duration = Duration::from_secs(2);
/// The unit of `st_blocks`.
const STAT_BLOCK_SIZE: u64 = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PruneScope {
    /// Wheels that no environment links to, and unfinished downloads.
    Unused,
    /// All that no running install uses.
    All,
}

#[derive(Default)]
pub struct Pruned {
    pub wheels: usize,
    pub kept: usize,
    /// Files that an environment also links to free nothing, and are not counted.
    pub bytes: u64,
}

#[derive(Default)]
struct DiskUsage {
    /// The size of the files that have no other link.
    own_bytes: u64,
    is_linked: bool,
}

pub fn prune(layout: &CacheLayout, scope: PruneScope) -> Result<Pruned> {
    layout.remove_stale_temp_files();
    // These two hold too many files to be listed by every install.
    disk::remove_stale_temp_files(&layout.pages());
    disk::remove_stale_temp_files(&layout.metadata());

    let mut pruned = Pruned::default();
    for folder in layout.list_wheels() {
        let usage = disk_usage(&folder);
        if may_be_in_use(layout, &folder) || (usage.is_linked && scope == PruneScope::Unused) {
            pruned.kept += 1;
        } else {
            disk::discard(&folder)?;
            pruned.wheels += 1;
            pruned.bytes += usage.own_bytes;
        }
    }
    pruned.bytes += remove_abandoned_downloads(layout)?;
    if scope == PruneScope::All && disk::children(&layout.busy()).is_empty() {
        for folder in layout.disposable_folders() {
            pruned.bytes += disk_usage(&folder).own_bytes;
            disk::discard(&folder)?;
        }
    }
    Ok(pruned)
}

/// An install touches an entry before it reads it, so an entry that is older than every running
/// install is not in use.
fn may_be_in_use(layout: &CacheLayout, entry: &Path) -> bool {
    let markers = disk::children(&layout.busy());
    let Some(oldest_install) = markers.iter().filter_map(|marker| disk::age(marker)).max() else {
        return false;
    };
    disk::age(entry).is_some_and(|age| age <= oldest_install + MTIME_SLACK)
}

/// Removes the partial files that nobody holds a lease on. Returns the bytes freed.
fn remove_abandoned_downloads(layout: &CacheLayout) -> Result<u64> {
    let mut freed = 0;
    for path in disk::children(&layout.partial()) {
        let extension = path.extension().unwrap_or_default();
        if extension != v1::PIECES_EXTENSION && extension != v1::WHOLE_EXTENSION {
            continue;
        }
        if let Some(_lease) = Lease::try_take(&path.with_extension(v1::LEASE_EXTENSION))? {
            // A file of pieces has holes, so its length would overstate it.
            let blocks = path.metadata().map_or(0, |metadata| metadata.blocks());
            freed += blocks * STAT_BLOCK_SIZE;
            disk::remove(&path)?;
        }
    }
    Ok(freed)
}

fn disk_usage(folder: &Path) -> DiskUsage {
    let mut usage = DiskUsage::default();
    for path in disk::files_below(folder).unwrap_or_default() {
        let Ok(metadata) = folder.join(path).symlink_metadata() else {
            continue;
        };
        if metadata.nlink() == 1 {
            usage.own_bytes += metadata.len();
        } else {
            usage.is_linked = true;
        }
    }
    usage
}
