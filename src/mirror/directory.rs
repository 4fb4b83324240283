//! A mirror's folder, which one process at a time may add files to.

use std::path::{Path, PathBuf};

use super::v1;
use crate::disk::{self, Lease};
use crate::error::{Error, Result};

/// What a run did to a mirror's files.
#[derive(Debug, Default)]
pub struct Mirrored {
    pub copied: usize,
    /// The size of those that were copied.
    pub bytes: u64,
    /// Files that were there, with the right hash.
    pub verified: usize,
}

impl Mirrored {
    pub(super) fn count_copy(&mut self, size: u64) {
        self.copied += 1;
        self.bytes += size;
    }
}

pub struct MirrorDirectory {
    root: PathBuf,
    lease: Lease,
}

impl MirrorDirectory {
    /// Opens a mirror, or makes a new one. Waits for any other process that is writing to it.
    pub fn open(root: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        let root = std::path::absolute(root)?;
        let marker = root.join(v1::MARKER_FILE);
        // Another process may be starting this mirror too. It writes the marker before all else,
        // so the marker is looked for second.
        if let Some(name) = first_index_entry(&root)
            && !marker.exists()
        {
            let message = format!(
                "{} has `{name}` in it, and gpuenv did not make it",
                root.display()
            );
            return Err(Error::usage(message).hint("name a new folder, or an earlier mirror"));
        }
        if !marker.exists() {
            disk::save(&marker, v1::MARKER_TEXT.as_bytes())?;
        }
        let lease = Lease::take(&root.join(v1::LEASE_FILE), on_wait)?;
        Ok(Self { root, lease })
    }

    /// An absolute path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Fails if another process has taken the mirror over, and may be writing the same files.
    pub fn check_lease(&self) -> Result<()> {
        self.lease.check()
    }

    /// Adds a file that no page lists, unless the one that is there `is_intact`. `write` gets a
    /// temporary path to fill.
    pub fn add_unlisted(
        &self,
        path: &str,
        mirrored: &mut Mirrored,
        is_intact: impl FnOnce(&Path) -> Result<bool>,
        write: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        let path = self.root.join(path);
        if path.try_exists()? && is_intact(&path)? {
            mirrored.verified += 1;
            return Ok(());
        }
        fs_err::create_dir_all(path.with_file_name(""))?;
        let partial = v1::partial_path(&path);
        self.check_lease()?;
        let written = write(&partial);
        self.check_lease()?;
        written?;
        fs_err::rename(partial, &path)?;
        mirrored.count_copy(fs_err::metadata(&path)?.len());
        Ok(())
    }
}

/// The error for someone else's file that lies where the mirror needs one of its own.
pub fn in_the_way(path: &Path) -> Error {
    let message = format!(
        "{} is in the way, and gpuenv did not make it",
        path.display()
    );
    Error::usage(message).hint("move it out of the mirror, and run this again")
}

/// The name of something in `root` that a mirror would replace, such as a package index.
fn first_index_entry(root: &Path) -> Option<&'static str> {
    let mut names = v1::INDEX_FOLDERS
        .into_iter()
        .chain([v1::PAGE_FILE, v1::LEASE_FILE]);
    names.find(|name| root.join(name).symlink_metadata().is_ok())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::testing::folder_with;

    #[test]
    fn someone_elses_index_is_not_written_into() {
        let folder = folder_with(&[("index.html", "")]);
        assert!(MirrorDirectory::open(folder.path(), || ()).is_err());
        assert!(!folder.path().join(v1::MARKER_FILE).exists());
    }

    #[test]
    fn a_file_that_is_there_is_not_written_again() {
        let folder = folder_with(&[]);
        let directory = MirrorDirectory::open(folder.path(), || ()).unwrap();
        let mut mirrored = Mirrored::default();
        for text in ["first", "second"] {
            let write = |path: &Path| Ok(fs::write(path, text)?);
            directory
                .add_unlisted("git/a", &mut mirrored, |_| Ok(true), write)
                .unwrap();
        }
        assert_eq!(fs::read(folder.path().join("git/a")).unwrap(), b"first");
        assert_eq!(
            (mirrored.copied, mirrored.bytes, mirrored.verified),
            (1, 5, 1)
        );
    }

    #[test]
    fn a_failed_write_leaves_nothing_under_the_files_name() {
        let folder = folder_with(&[]);
        let directory = MirrorDirectory::open(folder.path(), || ()).unwrap();
        let outcome = directory.add_unlisted(
            "a",
            &mut Mirrored::default(),
            |_| Ok(true),
            |path| {
                fs::write(path, "half")?;
                Err(Error::usage("interrupted"))
            },
        );
        assert!(outcome.is_err());
        assert!(!folder.path().join("a").exists());
    }
}
