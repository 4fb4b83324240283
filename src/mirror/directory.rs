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
    _lease: Lease,
}

impl MirrorDirectory {
    /// Opens a mirror, or makes a new one. Waits for any other process that is writing to it.
    pub fn open(root: &Path) -> Result<Self> {
        let root = std::path::absolute(root)?;
        let marker = root.join(v1::MARKER_FILE);
        // Another process may be starting this mirror too. It writes the marker before any index,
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
        let lease = Lease::take(&root.join(v1::LEASE_FILE), || ())?;
        Ok(Self {
            root,
            _lease: lease,
        })
    }

    /// An absolute path.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Adds a file that no page lists, unless it is there. `write` gets a temporary path to fill.
    pub fn add_unlisted(
        &self,
        path: &str,
        mirrored: &mut Mirrored,
        write: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        let path = self.root.join(path);
        if path.exists() {
            mirrored.verified += 1;
            return Ok(());
        }
        fs_err::create_dir_all(path.with_file_name(""))?;
        let partial = v1::partial_path(&path);
        write(&partial)?;
        fs_err::rename(partial, &path)?;
        mirrored.count_copy(fs_err::metadata(&path)?.len());
        Ok(())
    }
}

/// The name of something in `root` that belongs to a package index or a web site.
fn first_index_entry(root: &Path) -> Option<&'static str> {
    let mut names = v1::INDEX_FOLDERS.into_iter().chain([v1::PAGE_FILE]);
    names.find(|name| root.join(name).exists())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::testing::folder_with;

    #[test]
    fn someone_elses_index_is_not_written_into() {
        let folder = folder_with(&[("index.html", "")]);
        assert!(MirrorDirectory::open(folder.path()).is_err());
        assert!(!folder.path().join(v1::MARKER_FILE).exists());
    }

    #[test]
    fn a_file_that_is_there_is_not_written_again() {
        let folder = folder_with(&[]);
        let directory = MirrorDirectory::open(folder.path()).unwrap();
        let mut mirrored = Mirrored::default();
        for text in ["first", "second"] {
            let write = |path: &Path| Ok(fs::write(path, text)?);
            directory
                .add_unlisted("git/a", &mut mirrored, write)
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
        let directory = MirrorDirectory::open(folder.path()).unwrap();
        let outcome = directory.add_unlisted("a", &mut Mirrored::default(), |path| {
            fs::write(path, "half")?;
            Err(Error::usage("interrupted"))
        });
        assert!(outcome.is_err());
        assert!(!folder.path().join("a").exists());
    }
}
