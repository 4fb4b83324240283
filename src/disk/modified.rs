//! Modification times, by which processes on different hosts tell that a file is still in use.

use std::path::Path;
use std::time::Duration;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, utimensat};

/// How long ago `path` was last modified. A time in the future counts as now.
pub fn age(path: &Path) -> Option<Duration> {
    let modified = path.symlink_metadata().ok()?.modified().ok()?;
    Some(modified.elapsed().unwrap_or_default())
}

/// `false` if that cannot be told.
pub(super) fn is_missing_or_older(path: &Path, limit: Duration) -> bool {
    match path.symlink_metadata().and_then(|stat| stat.modified()) {
        Ok(modified) => modified.elapsed().is_ok_and(|age| age > limit),
        Err(error) => error.kind() == std::io::ErrorKind::NotFound,
    }
}

/// Sets the times of `path` to now, if that is allowed.
pub fn touch(path: &Path) {
    touch_path(path);
}

/// With a C string this allocates nothing.
pub(super) fn touch_path(path: impl rustix::path::Arg) {
    let now = Timespec {
        tv_sec: 0,
        tv_nsec: UTIME_NOW,
    };
    let times = Timestamps {
        last_access: now,
        last_modification: now,
    };
    let _ = utimensat(CWD, path, &times, AtFlags::empty());
}
