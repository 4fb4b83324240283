//! Temporary files and folders, and the removal of those that killed processes left behind.

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::renewal::Renewal;
use super::{ProcessId, children, file_name, remove};

const TEMP_PREFIX: &str = ".gpuenv-tmp-";
/// How long a temporary file from another host must be unchanged before it counts as stale.
const STALE_AFTER: Duration = Duration::from_secs(24 * 60 * 60);
/// The file that is renewed in a [`LastingFolder`].
const HEARTBEAT_FILE: &str = ".gpuenv-alive";
const OWNER_ONLY: u32 = 0o700;
const WRITABLE_BY_OTHERS: u32 = 0o022;

/// An unused path in `folder`: `.gpuenv-tmp-PROCESS.NUMBER`.
///
/// It names this process, so that [`remove_stale_temp_files`] can tell when it is stale.
pub(super) fn temp_name(folder: &Path) -> PathBuf {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let number = NEXT.fetch_add(1, Ordering::Relaxed);
    folder.join(format!("{TEMP_PREFIX}{}.{number}", ProcessId::current()))
}

/// Removes the temporary files and folders that dead processes left in `folder`.
pub fn remove_stale_temp_files(folder: &Path) {
    for path in children(folder) {
        if creator(&path).is_some_and(|process| is_abandoned(&path, &process)) {
            let _ = remove(&path);
        }
    }
}

fn is_abandoned(path: &Path, creator: &ProcessId) -> bool {
    creator.is_gone(path, STALE_AFTER)
        && (!path.is_dir() || creator.is_gone(&path.join(HEARTBEAT_FILE), STALE_AFTER))
}

/// Does `path` have a name that gpuenv gives to temporary files?
pub fn is_temporary(path: &Path) -> bool {
    creator(path).is_some()
}

/// The process that made `path`, if that has a temporary name.
fn creator(path: &Path) -> Option<ProcessId> {
    let rest = file_name(path).strip_prefix(TEMP_PREFIX)?;
    let (process, number) = rest.split_once('.')?;
    number.parse::<u64>().ok()?;
    process.parse().ok()
}

/// A file or folder that is removed when this is dropped, unless it was renamed into place.
pub struct TempPath(PathBuf);

impl TempPath {
    /// Creates an empty folder in `parent`.
    pub fn folder(parent: &Path) -> io::Result<Self> {
        let path = temp_name(parent);
        fs_err::create_dir_all(&path)?;
        Ok(Self(path))
    }

    /// Only chooses a name in `parent`. The caller creates the file or link.
    pub(super) fn reserve(parent: &Path) -> Self {
        Self(temp_name(parent))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TempPath {
    fn drop(&mut self) {
        let _ = remove(&self.0);
    }
}

/// A temporary folder that no other host takes for stale, however long it is held.
///
/// A file in it is renewed, so the folder's own time stays as it is.
pub struct LastingFolder {
    _renewal: Renewal,
    _folder: TempPath,
}

impl LastingFolder {
    pub fn new(parent: &Path) -> io::Result<Self> {
        let folder = TempPath::folder(parent)?;
        let heartbeat = folder.path().join(HEARTBEAT_FILE);
        fs_err::write(&heartbeat, "")?;
        Ok(Self {
            _renewal: Renewal::start(&heartbeat)?,
            _folder: folder,
        })
    }
}

/// A folder for the cache in the system's temporary folder, which only this user can write to.
///
/// Anyone could have made a folder or link of that name first, so what is there is checked.
pub fn private_temp_folder(temp: &Path) -> io::Result<PathBuf> {
    let user = rustix::process::getuid().as_raw();
    let folder = temp.join(format!("gpuenv-cache-{user}"));
    let created = DirBuilder::new().mode(OWNER_ONLY).create(&folder);
    let is_private = folder.symlink_metadata().is_ok_and(|found| {
        found.is_dir() && found.uid() == user && found.mode() & WRITABLE_BY_OTHERS == 0
    });
    if is_private {
        return Ok(folder);
    }
    let cause = created
        .err()
        .unwrap_or_else(|| io::ErrorKind::PermissionDenied.into());
    Err(io::Error::other(format!(
        "no cache can be written, not even {}: {cause}",
        folder.display()
    )))
}

#[cfg(test)]
mod tests {
    use std::fs::{File, Permissions};
    use std::os::unix::fs::PermissionsExt;
    use std::time::SystemTime;

    use super::*;

    /// Is a file of this name, last changed at this time, removed as stale?
    fn is_removed(name: &str, modified: SystemTime) -> bool {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join(name);
        File::create(&path).unwrap().set_modified(modified).unwrap();
        remove_stale_temp_files(root.path());
        !path.exists()
    }

    #[test]
    fn a_live_process_keeps_its_files_however_old() {
        let path = temp_name(Path::new(""));
        assert!(!is_removed(file_name(&path), SystemTime::UNIX_EPOCH));
    }

    #[test]
    fn a_file_from_another_host_is_removed_only_once_it_is_old() {
        let name = ".gpuenv-tmp-elsewhere-12-34.0";
        assert!(!is_removed(name, SystemTime::now()));
        assert!(is_removed(name, SystemTime::UNIX_EPOCH));
    }

    #[test]
    fn a_file_without_a_temporary_name_is_never_removed() {
        assert!(!is_removed("elsewhere-12-34.0", SystemTime::UNIX_EPOCH));
    }

    #[test]
    fn a_copy_of_a_temporary_file_is_never_removed() {
        let name = ".gpuenv-tmp-elsewhere-12-34.0.bak";
        assert!(!is_removed(name, SystemTime::UNIX_EPOCH));
    }

    #[test]
    fn another_hosts_old_folder_is_kept_while_its_heartbeat_is_fresh() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join(".gpuenv-tmp-elsewhere-12-34.0");
        fs_err::create_dir(&folder).unwrap();
        fs_err::write(folder.join(HEARTBEAT_FILE), "").unwrap();
        let handle = File::open(&folder).unwrap();
        handle.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        remove_stale_temp_files(root.path());
        assert!(folder.exists());
    }

    #[test]
    fn a_temporary_folder_is_removed_with_its_contents_on_drop() {
        let root = tempfile::tempdir().unwrap();
        let folder = TempPath::folder(root.path()).unwrap();
        fs_err::write(folder.path().join("file"), "").unwrap();
        drop(folder);
        assert!(children(root.path()).is_empty());
    }

    #[test]
    fn a_cache_folder_that_others_can_write_to_is_refused() {
        let root = tempfile::tempdir().unwrap();
        let folder = private_temp_folder(root.path()).unwrap();
        fs_err::set_permissions(folder, Permissions::from_mode(0o777)).unwrap();
        assert!(private_temp_folder(root.path()).is_err());
    }
}
