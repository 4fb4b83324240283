//! Small conveniences over `std::fs`: listing, examining and removing paths.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const ANY_EXECUTE_BIT: u32 = 0o111;

/// What is in `folder`, sorted. Nothing, if it cannot be read.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = std::fs::read_dir(folder) else {
        return Vec::new();
    };
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// What is in `folder`, sorted. Nothing, if there is no such folder.
///
/// Use this, and not [`children`], where something is removed or replaced for what is not listed.
pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    let entries = match fs_err::read_dir(folder) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(Vec::new()),
        entries => entries?,
    };
    let paths = entries.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Every file and link below `folder`, relative to it and sorted. Links are not followed.
pub fn files_below(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut unvisited = vec![PathBuf::new()];
    while let Some(subfolder) = unvisited.pop() {
        for entry in fs_err::read_dir(folder.join(&subfolder))? {
            let entry = entry?;
            let path = subfolder.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                unvisited.push(path);
            } else {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}

/// The last component of `path`. It is empty if there is none, or if it is not UTF-8.
pub fn file_name(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| {
        metadata.is_file() && metadata.permissions().mode() & ANY_EXECUTE_BIT != 0
    })
}

/// A handle for `openat` and its kin, which resolve a path from it at less cost than from the root.
pub fn open_folder(path: &Path) -> io::Result<OwnedFd> {
    Ok(fs_err::File::open(path)?.into_file().into())
}

/// Removes a file, link or folder, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs_err::remove_dir_all(path),
        _ => fs_err::remove_file(path),
    };
    match removed {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use tempfile::TempDir;

    use super::*;

    /// A folder with `real/file`, and a `link` to `real`.
    fn tree() -> TempDir {
        let root = tempfile::tempdir().unwrap();
        fs_err::create_dir(root.path().join("real")).unwrap();
        fs_err::write(root.path().join("real/file"), "").unwrap();
        symlink("real", root.path().join("link")).unwrap();
        root
    }

    #[test]
    fn a_link_to_a_folder_is_listed_and_not_followed() {
        let files = files_below(tree().path()).unwrap();
        assert_eq!(files, ["link", "real/file"].map(PathBuf::from));
    }

    #[test]
    fn removing_a_link_leaves_its_target() {
        let root = tree();
        remove(&root.path().join("link")).unwrap();
        assert_eq!(files_below(root.path()).unwrap(), [Path::new("real/file")]);
    }

    #[test]
    fn removing_what_is_not_there_succeeds() {
        assert!(remove(&tree().path().join("absent")).is_ok());
    }
}
