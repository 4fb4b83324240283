//! Deleting generations without keeping the user waiting.
//!
//! A generation of torch has over 16,000 files, which take seconds to delete on a busy disk. So a
//! large one is renamed, and left to a process that outlives this one. It goes into the cache if it
//! can: in the project, files that vanish would trip an `rm -r` or a `cp -r` after the install.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::v2;
use super::walk::walk;
use crate::disk;
use crate::store::CacheLayout;

/// Up to this many files and folders are deleted at once. A venv with only pip has about 1,200.
const MAX_ENTRIES_TO_WAIT_FOR: usize = 3000;
/// Trash of this age has been failed by the background, as where each command's processes are
/// killed when it ends.
const OVERDUE_AFTER: Duration = Duration::from_secs(10 * 60);

pub struct Trash {
    in_cache: Option<PathBuf>,
}

impl Trash {
    pub fn new(cache: Option<&Path>) -> Self {
        Self {
            in_cache: cache.map(|cache| CacheLayout::new(cache).trash()),
        }
    }

    /// Takes a folder out of sight. A large one stays on the disk until [`Self::empty`].
    pub fn put(&self, folder: &Path) -> io::Result<()> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let name = v2::trash_name(NEXT.fetch_add(1, Ordering::Relaxed));
        let trash = folder.with_file_name(&name);
        fs_err::rename(folder, &trash)?;
        if !is_large(&trash) {
            return delete(&trash);
        }
        disk::touch(&trash);
        if let Some(in_cache) = &self.in_cache {
            // This fails if the cache is on another file system, and the folder then stays.
            let _ = std::fs::create_dir(in_cache);
            let _ = std::fs::rename(&trash, in_cache.join(name));
        }
        Ok(())
    }

    /// Deletes the trash in the cache and in `folders`, whichever process put it there.
    pub fn empty(&self, folders: &[PathBuf]) {
        let folders = folders.iter().chain(&self.in_cache);
        let is_overdue = |path: &PathBuf| disk::age(path).is_some_and(|age| age > OVERDUE_AFTER);
        let (mut to_delete, recent): (Vec<_>, Vec<_>) = folders
            .flat_map(|folder| disk::children(folder))
            .filter(|path| v2::is_trash(path))
            .partition(is_overdue);
        if !recent.is_empty() && delete_in_background(&recent).is_err() {
            to_delete.extend(recent);
        }
        for path in to_delete {
            let _ = delete(&path);
        }
    }
}

fn is_large(folder: &Path) -> bool {
    let mut count = 0;
    let mut unvisited = vec![folder.to_owned()];
    while let Some(folder) = unvisited.pop() {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            count += 1;
            if count > MAX_ENTRIES_TO_WAIT_FOR {
                return true;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                unvisited.push(entry.path());
            }
        }
    }
    false
}

fn delete(folder: &Path) -> io::Result<()> {
    match disk::remove(folder) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
        outcome => return outcome,
    }
    for below in walk(folder)?.folders {
        let _ = std::fs::set_permissions(folder.join(below.path), Permissions::from_mode(0o700));
    }
    disk::remove(folder)
}

/// The process has none of this one's files open, so that no pipe or lock of the user's waits for it.
fn delete_in_background(paths: &[PathBuf]) -> io::Result<()> {
    let paths = paths.iter().map(std::path::absolute);
    let mut command = Command::new("/bin/rm");
    command
        .arg("-rf")
        .args(paths.collect::<io::Result<Vec<_>>>()?)
        .env_clear()
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let inherited = open_descriptors();
    let detach = move || {
        rustix::process::setsid()?;
        for &descriptor in &inherited {
            // SAFETY: this only sets a flag, and fails without harm if the descriptor is closed.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
        Ok(())
    };
    // SAFETY: `detach` allocates nothing, and makes only calls that are safe after `fork`.
    unsafe { command.pre_exec(detach) }.spawn().map(drop)
}

/// All but the standard three.
fn open_descriptors() -> Vec<i32> {
    disk::children(Path::new("/dev/fd"))
        .iter()
        .filter_map(|path| disk::file_name(path).parse().ok())
        .filter(|&descriptor| descriptor > libc::STDERR_FILENO)
        .collect()
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use super::*;
    use crate::env::testing::Sandbox;

    #[test]
    fn a_small_folder_is_deleted_at_once() {
        let sandbox = Sandbox::new();
        sandbox.write("small/file", "");
        Trash::new(None).put(&sandbox.root.join("small")).unwrap();
        assert!(disk::children(&sandbox.root).is_empty());
    }

    #[test]
    fn a_large_folder_waits_in_the_cache() {
        let sandbox = Sandbox::new();
        for number in 0..=MAX_ENTRIES_TO_WAIT_FOR {
            sandbox.write(&format!("project/large/{number}"), "");
        }
        let trash = Trash::new(Some(&sandbox.root));
        trash.put(&sandbox.root.join("project/large")).unwrap();
        assert!(disk::children(&sandbox.root.join("project")).is_empty());
        assert_eq!(disk::children(&trash.in_cache.unwrap()).len(), 1);
    }

    #[test]
    fn overdue_trash_is_not_left_to_the_background_again() {
        let sandbox = Sandbox::new();
        let file = sandbox.write(&format!("{}/file", v2::trash_name(0)), "");
        let folder = std::fs::File::open(file.parent().unwrap()).unwrap();
        folder.set_modified(UNIX_EPOCH).unwrap();
        Trash::new(None).empty(std::slice::from_ref(&sandbox.root));
        assert!(disk::children(&sandbox.root).is_empty());
    }
}
