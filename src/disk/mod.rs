//! File system habits that hold on a cluster, where `flock` and hard links may be missing and a job may be killed at
//! any moment. Correctness rests on `rename`.

mod holder;
mod lease;
mod space;
mod threads;

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

pub use holder::ProcessId;
pub use lease::Lease;
pub use space::{ensure_room, same_device};
pub use threads::{in_parallel, with_workers, workers};

const LITTER: &str = ".gpuenv-tmp-";

/// A fresh name in `folder` that says which process made it, so that [`remove_stale_temp_files`] can tell when it is litter.
pub fn temp_name(folder: &Path) -> PathBuf {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    folder.join(format!(
        "{LITTER}{}.{}",
        ProcessId::current(),
        NEXT.fetch_add(1, Ordering::Relaxed)
    ))
}

/// Removes what dead processes left under scratch names in `folder`.
pub fn remove_stale_temp_files(folder: &Path) {
    for path in children(folder) {
        let holder = file_name(&path)
            .strip_prefix(LITTER)
            .and_then(|rest| rest.split('.').next()?.parse::<ProcessId>().ok());
        if holder.is_some_and(|holder| holder.is_gone(&path, Duration::from_secs(24 * 3600))) {
            let _ = remove(&path);
        }
    }
}

/// A file or folder that is removed unless it is renamed into place.
pub struct TempPath(PathBuf);

impl TempPath {
    pub fn folder(parent: &Path) -> io::Result<Self> {
        let path = temp_name(parent);
        fs_err::create_dir_all(&path)?;
        Ok(Self(path))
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

/// Replaces a cache file, so that a reader sees the old bytes or the new.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, |file| file.write_all(bytes))
}

/// Replaces a file of the user's: through a symbolic link, with its permissions, and flushed to the disk.
pub fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    path.parent().into_iter().for_each(remove_stale_temp_files);
    replace(&path, |file| {
        if let Ok(old) = path.metadata() {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes)?;
        file.sync_all()
    })
}

fn replace(path: &Path, fill: impl FnOnce(&mut fs_err::File) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs_err::create_dir_all(folder)?;
    let scratch = TempPath(temp_name(folder));
    fill(&mut fs_err::File::create(scratch.path())?)?;
    fs_err::rename(scratch.path(), path)
}

/// Points `link` at `target` in one step.
pub fn swap_link(link: &Path, target: &Path) -> io::Result<()> {
    let scratch = TempPath(temp_name(link.parent().unwrap_or(Path::new("."))));
    fs_err::os::unix::fs::symlink(target, scratch.path())?;
    fs_err::rename(scratch.path(), link)
}

/// Removes a file, link or folder, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs_err::remove_dir_all(path),
        _ => fs_err::remove_file(path),
    };
    removed.or_else(|error| {
        if error.kind() == io::ErrorKind::NotFound {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// Removes a folder so that nobody ever sees part of it under its name.
pub fn discard(path: &Path) -> io::Result<()> {
    let grave = temp_name(path.parent().unwrap_or(Path::new(".")));
    match fs_err::rename(path, &grave) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        moved => moved.and_then(|()| remove(&grave)),
    }
}

/// What is in `folder`, in order. Nothing, if it cannot be read.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

/// Every file and link below `folder`, relative to it. Links are not followed.
pub fn files_below(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(relative) = folders.pop() {
        for entry in fs_err::read_dir(folder.join(&relative))? {
            let entry = entry?;
            let list = if entry.file_type()?.is_dir() {
                &mut folders
            } else {
                &mut files
            };
            list.push(relative.join(entry.file_name()));
        }
    }
    files.sort();
    Ok(files)
}

pub fn file_name(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

/// How long ago `path` was last changed.
pub fn age(path: &Path) -> Option<Duration> {
    Some(
        path.symlink_metadata()
            .ok()?
            .modified()
            .ok()?
            .elapsed()
            .unwrap_or_default(),
    )
}

pub fn touch(path: &Path) {
    let now = rustix::fs::Timespec {
        tv_sec: 0,
        tv_nsec: rustix::fs::UTIME_NOW,
    };
    let times = rustix::fs::Timestamps {
        last_access: now,
        last_modification: now,
    };
    let _ = rustix::fs::utimensat(rustix::fs::CWD, path, &times, rustix::fs::AtFlags::empty());
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

/// A handle from which many paths are resolved, each at less cost than from the root.
pub fn open_folder(path: &Path) -> io::Result<std::os::fd::OwnedFd> {
    Ok(fs_err::File::open(path)?.into_file().into())
}

/// A folder of this user's alone in the system's temporary folder. Anyone could have made one of that name first.
pub fn private_temp_folder(temp: &Path) -> io::Result<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    let user = rustix::process::getuid().as_raw();
    let folder = temp.join(format!("gpuenv-cache-{user}"));
    let made = std::fs::DirBuilder::new().mode(0o700).create(&folder);
    match folder.symlink_metadata() {
        Ok(found) if found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0 => {
            Ok(folder)
        }
        _ => Err(io::Error::other(format!(
            "no cache can be written, not even {}: {}",
            folder.display(),
            made.err().unwrap_or(io::ErrorKind::PermissionDenied.into())
        ))),
    }
}
