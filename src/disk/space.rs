//! Which file system a path is on, and whether that has room.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{StatVfs, statvfs};

use crate::error::{Error, ErrorCode, Result};
use crate::text;

/// Refuses work that is known not to fit under `path`, which need not exist yet. The hint names
/// `setting` as the way to choose another disk.
///
/// A quota cannot be seen here. It shows later, as a write that fails.
pub fn ensure_room(path: &Path, bytes: u64, files: u64, setting: &str) -> Result<()> {
    let stats = path.ancestors().find_map(|path| statvfs(path).ok());
    let Some(shortage) = stats.and_then(|stats| describe_shortage(&stats, bytes, files)) else {
        return Ok(());
    };
    let message = format!("too little room in {}: {shortage}", path.display());
    let hint =
        format!("point {setting} at a larger disk, or free some space with `gpuenv cache prune`");
    Err(Error::system(ErrorCode::DiskFull, message).hint(hint))
}

fn describe_shortage(stats: &StatVfs, bytes: u64, files: u64) -> Option<String> {
    let free_bytes = stats.f_bavail.saturating_mul(stats.f_frsize);
    // Some network file systems report a total of zero for what they do not count.
    if stats.f_blocks > 0 && free_bytes < bytes {
        Some(format!(
            "{} is needed, and {} is free",
            text::size(bytes),
            text::size(free_bytes)
        ))
    } else if stats.f_files > 0 && stats.f_favail < files {
        Some(format!(
            "{files} files are needed, and {} more can be made",
            stats.f_favail
        ))
    } else {
        None
    }
}

/// Are the two on one file system? Either may not exist yet.
pub fn same_device(a: &Path, b: &Path) -> bool {
    device(a) == device(b)
}

fn device(path: &Path) -> Option<u64> {
    let metadata = path.ancestors().find_map(|path| path.metadata().ok())?;
    Some(metadata.dev())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_does_not_exist_yet_has_the_room_of_its_parent() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("not/yet");
        assert!(ensure_room(&path, 1, 1, "SETTING").is_ok());
        let error = ensure_room(&path, u64::MAX, 1, "SETTING").unwrap_err();
        assert_eq!(error.code, ErrorCode::DiskFull);
    }

    #[test]
    fn a_path_that_does_not_exist_yet_is_on_the_device_of_its_parent() {
        let root = tempfile::tempdir().unwrap();
        assert!(same_device(root.path(), &root.path().join("not/yet")));
    }
}
