//! Putting the user's files from one folder into another, with their modes, owners and times.

use std::collections::BTreeMap;
use std::fs::{Metadata, Permissions};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown, lchown};
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::OpenOptionsExt;
use fs_err::{File, OpenOptions};

const OWNER_MAY_ALL: u32 = 0o700;
const OWNER_MAY_WRITE: u32 = 0o600;
const COMPARE_BUFFER_SIZE: usize = 64 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// A hard link, or a copy where none can be made.
    Link,
    Copy,
}

/// Paths are relative to both folders. Nothing is ever replaced, and the source stays as it is.
pub struct Transfer<'a> {
    from: &'a Path,
    to: &'a Path,
    method: Method,
    /// The mode that each folder is to have in the end.
    folders: BTreeMap<PathBuf, u32>,
}

impl<'a> Transfer<'a> {
    pub fn new(from: &'a Path, to: &'a Path, method: Method) -> Self {
        Self {
            from,
            to,
            method,
            folders: BTreeMap::new(),
        }
    }

    /// Makes a folder and those above it, and gives each the mode of its original.
    pub fn folder(&mut self, path: &Path) -> io::Result<()> {
        if self.folders.contains_key(path) {
            return Ok(());
        }
        self.parent_of(path)?;
        let original = fs_err::metadata(self.from.join(path))?;
        let folder = self.to.join(path);
        let mut mode = original.mode();
        if folder.is_dir() {
            // It is gpuenv's, which has yet to write to it.
            mode |= OWNER_MAY_ALL;
        } else {
            std::fs::DirBuilder::new()
                .mode(OWNER_MAY_ALL)
                .create(&folder)?;
        }
        give_owner(&original, |user, group| lchown(&folder, user, group));
        // Some file systems have no modes, and refuse to set one.
        let _ = std::fs::set_permissions(&folder, Permissions::from_mode(mode | OWNER_MAY_ALL));
        self.folders.insert(path.to_owned(), mode);
        Ok(())
    }

    fn parent_of(&mut self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), |parent| self.folder(parent))
    }

    /// Transfers anything but a folder.
    pub fn file(&mut self, path: &Path, original: &Metadata) -> io::Result<()> {
        if original.is_symlink() {
            return self.symlink(path, &fs_err::read_link(self.from.join(path))?);
        }
        self.parent_of(path)?;
        self.link_or_copy(path, original)
    }

    /// Transfers a file whose folder needs no particular mode.
    pub fn cache_file(&self, path: &Path) -> io::Result<()> {
        let original = fs_err::symlink_metadata(self.from.join(path))?;
        match self.link_or_copy(path, &original) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                fs_err::create_dir_all(self.to.join(path.parent().unwrap_or(path)))?;
                self.link_or_copy(path, &original)
            }
            outcome => outcome,
        }
    }

    fn link_or_copy(&self, path: &Path, original: &Metadata) -> io::Result<()> {
        let from = self.from.join(path);
        let to = self.to.join(path);
        // A pipe or a socket has no bytes to copy.
        if !original.is_file() {
            return fs_err::hard_link(from, to);
        }
        if self.method == Method::Link && std::fs::hard_link(&from, &to).is_ok() {
            return Ok(());
        }
        let mut source = File::open(from)?.into_file();
        create(&to, original, |file| io::copy(&mut source, file).map(drop))
    }

    pub fn symlink(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        self.parent_of(path)?;
        fs_err::os::unix::fs::symlink(target, self.to.join(path))
    }

    /// Transfers a file with another text.
    pub fn rewritten(&mut self, path: &Path, original: &Metadata, text: &str) -> io::Result<()> {
        self.parent_of(path)?;
        create(&self.to.join(path), original, |file| {
            file.write_all(text.as_bytes())
        })
    }

    /// Closes the folders that not even their owner may write to, the deepest first.
    pub fn finish(self) {
        for (path, &mode) in self.folders.iter().rev() {
            if mode & OWNER_MAY_ALL != OWNER_MAY_ALL {
                let _ = std::fs::set_permissions(self.to.join(path), Permissions::from_mode(mode));
            }
        }
    }
}

/// Makes a file that is like `original` in all but its bytes. Until then, only its owner can read it.
fn create(
    path: &Path,
    original: &Metadata,
    fill: impl FnOnce(&mut std::fs::File) -> io::Result<()>,
) -> io::Result<()> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true).mode(OWNER_MAY_WRITE);
    let mut file = options.open(path)?.into_file();
    if let Err(error) = fill(&mut file) {
        fs_err::remove_file(path)?;
        return Err(error);
    }
    give_owner(original, |user, group| fchown(&file, user, group));
    let _ = file.set_permissions(original.permissions());
    file.set_modified(original.modified()?)
}

/// Only root can give a file away, but anyone can choose among their own groups.
fn give_owner(original: &Metadata, chown: impl Fn(Option<u32>, Option<u32>) -> io::Result<()>) {
    let group = Some(original.gid());
    let _ = chown(Some(original.uid()), group).or_else(|_| chown(None, group));
}

/// Do the two paths lead to one folder, if only by a link or a bind mount?
pub fn is_same_folder(first: &Path, second: &Path) -> bool {
    if first == second {
        return true;
    }
    match (first.metadata(), second.metadata()) {
        (Ok(first), Ok(second)) => is_same_file(&first, &second),
        _ => false,
    }
}

fn is_same_file(first: &Metadata, second: &Metadata) -> bool {
    first.dev() == second.dev() && first.ino() == second.ino()
}

/// False if either cannot be read, or is no plain file and not the other.
pub fn has_same_bytes(first: &Path, second: &Path) -> bool {
    let (Ok(a), Ok(b)) = (first.symlink_metadata(), second.symlink_metadata()) else {
        return false;
    };
    let may_be_equal = a.is_file() && b.is_file() && a.len() == b.len();
    is_same_file(&a, &b) || (may_be_equal && compare(first, second).unwrap_or(false))
}

fn compare(first: &Path, second: &Path) -> io::Result<bool> {
    let mut first = BufReader::with_capacity(COMPARE_BUFFER_SIZE, File::open(first)?);
    let mut second = BufReader::with_capacity(COMPARE_BUFFER_SIZE, File::open(second)?);
    loop {
        let (a, b) = (first.fill_buf()?, second.fill_buf()?);
        let length = a.len().min(b.len());
        if length == 0 || a[..length] != b[..length] {
            return Ok(a.is_empty() && b.is_empty());
        }
        first.consume(length);
        second.consume(length);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::env::testing::Sandbox;

    #[test]
    fn a_copy_and_its_read_only_folder_keep_their_modes() {
        let sandbox = Sandbox::new();
        let file = sandbox.write("from/folder/file", "text");
        let from = sandbox.root.join("from");
        let to = sandbox.root.join("to");
        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
        fs::set_permissions(from.join("folder"), Permissions::from_mode(0o510)).unwrap();

        let mut transfer = Transfer::new(&from, &to, Method::Copy);
        let original = file.metadata().unwrap();
        transfer.file(Path::new("folder/file"), &original).unwrap();
        transfer.finish();
        let mode = |path| to.join(path).metadata().unwrap().mode() & 0o777;
        assert_eq!(["folder", "folder/file"].map(mode), [0o510, 0o640]);
    }

    #[test]
    fn files_that_differ_only_in_their_last_byte_are_not_the_same() {
        let sandbox = Sandbox::new();
        let start = "x".repeat(2 * COMPARE_BUFFER_SIZE);
        let write = |name, end| sandbox.write(name, &format!("{start}{end}"));
        let first = write("first", "a");
        assert!(has_same_bytes(&first, &write("same", "a")));
        assert!(!has_same_bytes(&first, &write("other", "b")));
    }
}
