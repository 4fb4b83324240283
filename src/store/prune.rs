//! Frees room in the cache. An environment holds its own links or copies, so none can break.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::busy::{busy_since, may_be_in_use};
use super::layout::CacheLayout;
use super::ownership::EntryKind;
use super::v1;
use crate::disk::{self, Lease};
use crate::error::Result;

/// The unit of `st_blocks`.
const STAT_BLOCK_SIZE: u64 = 512;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PruneScope {
    /// Wheels and tools that no environment links to, and unfinished downloads.
    Unused,
    /// All that no running install uses.
    All,
}

#[derive(Default)]
pub struct Pruned {
    pub wheels: usize,
    /// Those of scripts and of `run --with`.
    pub environments: usize,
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
    // These are left out of what every install clears, and the first two hold many files.
    for folder in [
        layout.pages(),
        layout.metadata(),
        layout.interpreters(),
        layout.git(),
    ] {
        disk::remove_stale_temp_files(&folder);
    }
    // These link to wheels. Another process may be deleting them too.
    for generation in EntryKind::Trash.list(&layout.trash())? {
        let _ = disk::remove(&generation);
    }

    let mut pruned = Pruned::default();
    let mut entries = EntryKind::HashedFolder.list(&layout.wheels())?;
    entries.extend(EntryKind::HashedFolder.list(&layout.tools())?);
    for folder in entries {
        let usage = disk_usage(&folder).ok();
        match usage.filter(|usage| !usage.is_linked || scope == PruneScope::All) {
            Some(usage) if !may_be_in_use(layout, &folder)? => {
                disk::discard(&folder)?;
                pruned.wheels += 1;
                pruned.bytes += usage.own_bytes;
            }
            _ => pruned.kept += 1,
        }
    }
    pruned.bytes += remove_unless_leased(EntryKind::Download, &layout.partial())?;
    for folder in [
        layout.partial(),
        layout.git(),
        layout.builds(),
        layout.tools(),
    ] {
        for lease in EntryKind::Lease.list(&folder)? {
            // One that a dead process left is taken over, and removed as it is dropped.
            Lease::try_take(&lease)?;
        }
    }
    if scope == PruneScope::All && busy_since(layout)?.is_none() {
        pruned.bytes += remove_what_can_be_had_again(layout)?;
    }
    Ok(pruned)
}

/// Returns the bytes freed, as the functions below do.
fn remove_what_can_be_had_again(layout: &CacheLayout) -> io::Result<u64> {
    let mut freed = remove_unless_leased(EntryKind::Repository, &layout.git())?;
    for package in EntryKind::PackageFolder.list(&layout.facts())? {
        freed += remove_all(EntryKind::Record, &package)?;
    }
    for folder in [layout.pages(), layout.metadata(), layout.interpreters()] {
        freed += remove_all(EntryKind::Record, &folder)?;
    }
    for folder in [layout.archives(), layout.builds()] {
        freed += remove_all(EntryKind::HashedFolder, &folder)?;
    }
    freed += remove_all(EntryKind::BuildLog, &layout.logs())?;
    for folder in [layout.git(), layout.facts()] {
        remove_if_empty(&folder);
    }
    Ok(freed)
}

fn remove_all(kind: EntryKind, folder: &Path) -> io::Result<u64> {
    let mut freed = 0;
    for entry in kind.list(folder)? {
        freed += remove(&entry)?;
    }
    remove_if_empty(folder);
    Ok(freed)
}

fn remove_unless_leased(kind: EntryKind, folder: &Path) -> io::Result<u64> {
    let mut freed = 0;
    for entry in kind.list(folder)? {
        if let Some(_lease) = Lease::try_take(&entry.with_extension(v1::LEASE_EXTENSION))? {
            freed += remove(&entry)?;
        }
    }
    Ok(freed)
}

fn remove(entry: &Path) -> io::Result<u64> {
    if entry.is_dir() {
        let bytes = disk_usage(entry).map_or(0, |usage| usage.own_bytes);
        disk::discard(entry)?;
        return Ok(bytes);
    }
    // A file of pieces has holes, so its length would overstate it.
    let size = |stat: std::fs::Metadata| stat.len().min(stat.blocks() * STAT_BLOCK_SIZE);
    let bytes = entry.metadata().map_or(0, size);
    disk::remove(entry)?;
    Ok(bytes)
}

fn remove_if_empty(folder: &Path) {
    let _ = std::fs::remove_dir(folder);
}

fn disk_usage(folder: &Path) -> io::Result<DiskUsage> {
    let mut usage = DiskUsage::default();
    for path in disk::files_below(folder)? {
        let metadata = folder.join(path).symlink_metadata()?;
        if metadata.nlink() == 1 {
            usage.own_bytes += metadata.len();
        } else {
            usage.is_linked = true;
        }
    }
    Ok(usage)
}
