//! Replaces and removes paths in one step, so that a reader sees the old state or the new.

use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, MetadataExt, fchown};
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::symlink;
use fs_err::{File, OpenOptions};

use super::temp::temp_name;
use super::{TempPath, remove, remove_stale_temp_files};

/// Replaces a file that can be made again, such as one in the cache. It is not flushed to the disk.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace(path, |file| file.write_all(bytes))
}

/// Replaces a file of the user's, and flushes it to the disk. It keeps its permissions, its owner
/// where that may be set, and every link to it.
pub fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = link_target(path);
    let folder = folder_of(&path);
    fs_err::create_dir_all(folder)?;
    remove_stale_temp_files(folder);
    let old = path.metadata().ok();
    let temp = TempPath::reserve(folder);
    let mut file = File::create(temp.path())?;
    if let Some(old) = &old {
        // Only root may give a file away, but any member of a group may give it to that group.
        let _ = fchown(file.file(), Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(file.file(), None, Some(old.gid())));
        file.set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.sync_all()?;
    // A rename would part the file from its other names. The copy has shown that there is room.
    if old.is_some_and(|old| old.nlink() > 1)
        && let Ok(original) = OpenOptions::new().read(true).write(true).open(&path)
    {
        return overwrite(original, bytes);
    }
    fs_err::rename(temp.path(), path)
}

/// Where `path` leads, even if nothing is there yet.
fn link_target(path: &Path) -> PathBuf {
    path.canonicalize()
        .or_else(|_| path.read_link().map(|target| folder_of(path).join(target)))
        .unwrap_or_else(|_| path.to_owned())
}

/// Writes a file in place. If that fails, its old bytes are put back.
fn overwrite(mut file: File, bytes: &[u8]) -> io::Result<()> {
    let mut old = Vec::new();
    file.read_to_end(&mut old)?;
    let fill = |bytes: &[u8]| {
        file.file().write_all_at(bytes, 0)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_all()
    };
    fill(bytes).inspect_err(|_| {
        let _ = fill(&old);
    })
}

/// Copies a file with its mode and its time, or a link, so that `to` never holds a part of it.
pub fn copy_whole(from: &Path, to: &Path) -> io::Result<()> {
    if let Ok(target) = from.read_link() {
        return swap_link(to, &target);
    }
    let temp = TempPath::reserve(folder_of(to));
    fs_err::copy(from, temp.path())?;
    let modified = fs_err::metadata(from)?.modified()?;
    File::open(temp.path())?.set_modified(modified)?;
    fs_err::rename(temp.path(), to)
}

/// Points `link` at `target`, whether or not the link exists.
pub fn swap_link(link: &Path, target: &Path) -> io::Result<()> {
    let temp = TempPath::reserve(folder_of(link));
    symlink(target, temp.path())?;
    fs_err::rename(temp.path(), link)
}

/// Removes a file or folder, if it is there. Nobody ever sees half of a folder under its name.
pub fn discard(path: &Path) -> io::Result<()> {
    let temp = temp_name(folder_of(path));
    match fs_err::rename(path, &temp) {
        Ok(()) => remove(&temp),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let folder = folder_of(path);
    fs_err::create_dir_all(folder)?;
    let temp = TempPath::reserve(folder);
    fill(&mut File::create(temp.path())?)?;
    fs_err::rename(temp.path(), path)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::disk::children;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("file");
        write(&path, b"old").unwrap();
        replace(&path, |_| Err(io::ErrorKind::StorageFull.into())).unwrap_err();
        assert_eq!(fs_err::read(&path).unwrap(), b"old");
        assert_eq!(children(root.path()), [path]);
    }

    #[test]
    fn saving_goes_through_a_link() {
        let root = tempfile::tempdir().unwrap();
        let real = root.path().join("real");
        let link = root.path().join("link");
        write(&real, b"old").unwrap();
        symlink(&real, &link).unwrap();
        save(&link, b"new").unwrap();
        assert_eq!(fs_err::read(&real).unwrap(), b"new");
    }

    #[test]
    fn saving_goes_through_a_link_to_nothing() {
        let root = tempfile::tempdir().unwrap();
        symlink("real", root.path().join("link")).unwrap();
        save(&root.path().join("link"), b"new").unwrap();
        assert_eq!(fs_err::read(root.path().join("real")).unwrap(), b"new");
    }

    #[test]
    fn saving_reaches_every_name_of_a_file() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("file");
        let twin = root.path().join("twin");
        write(&path, b"older").unwrap();
        fs_err::hard_link(&path, &twin).unwrap();
        save(&path, b"new").unwrap();
        assert_eq!(fs_err::read(&twin).unwrap(), b"new");
    }

    #[test]
    fn saving_keeps_the_permissions() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("file");
        write(&path, b"old").unwrap();
        fs_err::set_permissions(&path, Permissions::from_mode(0o740)).unwrap();
        save(&path, b"new").unwrap();
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o740);
    }

    #[test]
    fn an_existing_link_is_pointed_elsewhere() {
        let root = tempfile::tempdir().unwrap();
        let link = root.path().join("link");
        symlink("old", &link).unwrap();
        swap_link(&link, Path::new("new")).unwrap();
        assert_eq!(link.read_link().unwrap(), Path::new("new"));
    }

    #[test]
    fn a_discarded_folder_leaves_nothing_behind() {
        let root = tempfile::tempdir().unwrap();
        write(&root.path().join("folder/file"), b"").unwrap();
        discard(&root.path().join("folder")).unwrap();
        assert!(children(root.path()).is_empty());
    }
}
