//! The markers by which running installs keep `cache prune` off what they use.

use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::layout::CacheLayout;
use crate::disk::{self, LastingFolder};

/// Some file systems round times to two seconds.
const MTIME_SLACK: Duration = Duration::from_secs(2);

/// Marks the cache as in use until the result is dropped. The marker's time is that of this call.
pub fn mark(layout: &CacheLayout) -> io::Result<LastingFolder> {
    LastingFolder::new(&layout.busy())
}

/// When the oldest running install started.
pub fn busy_since(layout: &CacheLayout) -> io::Result<Option<SystemTime>> {
    let mut starts = Vec::new();
    for marker in disk::list(&layout.busy())? {
        if disk::is_temporary(&marker) {
            starts.extend(modified(&marker)?);
        }
    }
    Ok(starts.into_iter().min())
}

/// An install touches an entry before it reads it, so an entry that is older than every running
/// install is not in use.
pub fn may_be_in_use(layout: &CacheLayout, entry: &Path) -> io::Result<bool> {
    let Some(since) = busy_since(layout)? else {
        return Ok(false);
    };
    Ok(modified(entry)?.is_some_and(|touched| touched + MTIME_SLACK >= since))
}

/// `None` if it has just been removed.
fn modified(path: &Path) -> io::Result<Option<SystemTime>> {
    match fs_err::symlink_metadata(path) {
        Ok(stat) => stat.modified().map(Some),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}
