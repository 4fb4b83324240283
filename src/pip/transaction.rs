//! Changing an environment's files so that a failure or a kill can be undone.
//!
//! ```text
//! site-packages/.gpuenv-install/new/           the new packages, laid out as in a venv
//!                               journal.json   what is to be moved; without it, nothing needs undoing
//!                               old/0, 1, …    the files that have been set aside
//!                               adding         all of those are aside, so a listed path holds a new file
//! ```

use std::collections::BTreeSet;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::destination::Destination;
use super::files::FileChanges;
use crate::disk::{self, Lease};
use crate::error::{Error, ErrorCode, Result};
use crate::progress::Progress;

const FOLDER: &str = ".gpuenv-install";
const LEASE: &str = ".gpuenv-install.lease";
const JOURNAL: &str = "journal.json";
const ADDING: &str = "adding";

/// Its paths start at the environment's root.
#[derive(Serialize, Deserialize)]
struct Journal {
    /// Each goes to `old/`, under its position here.
    set_aside: Vec<PathBuf>,
    added: Vec<(PathBuf, Stamp)>,
}

/// Tells a file that this install put there from one that pip has put there since a kill.
#[derive(PartialEq, Serialize, Deserialize)]
struct Stamp {
    size: u64,
    modified: i64,
}

impl Stamp {
    fn of(file: &Path) -> io::Result<Self> {
        let found = fs_err::symlink_metadata(file)?;
        Ok(Self {
            size: found.len(),
            modified: found.mtime(),
        })
    }
}

pub struct Transaction<'a> {
    destination: &'a Destination,
    folder: PathBuf,
    lease: Lease,
}

impl<'a> Transaction<'a> {
    /// Waits for any other install into the environment, and undoes one that was interrupted.
    pub fn begin(destination: &'a Destination, progress: &dyn Progress) -> Result<Self> {
        let lease = Lease::take(&destination.site.join(LEASE), || {
            progress.note("Waiting for another gpuenv, which is installing into this environment");
        });
        let lease = lease.map_err(|error| {
            Error::from(error).about(format!("cannot write to {}", destination.site.display()))
        })?;
        let transaction = Self {
            destination,
            folder: destination.site.join(FOLDER),
            lease,
        };
        if Self::was_interrupted(destination) {
            transaction.roll_back()?;
            progress.note("Rolled back an install that was interrupted");
        }
        disk::remove(&transaction.folder)?;
        Ok(transaction)
    }

    pub fn was_interrupted(destination: &Destination) -> bool {
        destination.site.join(FOLDER).join(JOURNAL).exists()
    }

    pub fn staging(&self) -> PathBuf {
        self.folder.join("new")
    }

    pub fn commit(self, changes: &FileChanges) -> Result<()> {
        let journal = self.journal_of(changes)?;
        self.lease.check()?;
        let json = serde_json::to_vec(&journal).map_err(io::Error::from)?;
        disk::save(&self.folder.join(JOURNAL), &json)?;
        let Err(cause) = self.apply(&journal, changes) else {
            return Ok(());
        };
        let hint = match self.roll_back() {
            Ok(()) => "the environment is as it was".to_owned(),
            Err(error) => format!(
                "it could not be rolled back ({}); the next `gpuenv pip install` tries again",
                error.headline()
            ),
        };
        Err(Error::from(cause).hint(hint))
    }

    fn journal_of(&self, changes: &FileChanges) -> io::Result<Journal> {
        let relative = |file: &Path| {
            let root = &self.destination.root;
            file.strip_prefix(root).unwrap_or(file).to_owned()
        };
        let is_file = |path: &&PathBuf| path.symlink_metadata().is_ok_and(|found| !found.is_dir());
        let in_the_way: BTreeSet<_> = changes.removed.iter().chain(changes.added.keys()).collect();
        let mut added = Vec::new();
        for (file, staged) in &changes.added {
            added.push((relative(file), Stamp::of(staged)?));
        }
        let set_aside = in_the_way.into_iter().filter(is_file);
        Ok(Journal {
            set_aside: set_aside.map(|file| relative(file)).collect(),
            added,
        })
    }

    fn apply(&self, journal: &Journal, changes: &FileChanges) -> io::Result<()> {
        let root = &self.destination.root;
        for (number, file) in journal.set_aside.iter().enumerate() {
            self.move_file(&root.join(file), &self.backup(number))?;
        }
        // An empty folder would still import, and one that is named `.dist-info` would confuse pip.
        self.remove_empty_folders(journal.set_aside.iter());
        disk::save(&self.folder.join(ADDING), b"")?;
        for (file, staged) in &changes.added {
            self.move_file(staged, file)?;
        }
        fs_err::remove_file(self.folder.join(JOURNAL))
    }

    /// It may itself be interrupted, and run again.
    fn roll_back(&self) -> Result<()> {
        let journal = self.read_journal()?;
        let root = &self.destination.root;
        let adding = self.folder.join(ADDING);
        if adding.exists() {
            for (file, stamp) in &journal.added {
                let file = root.join(file);
                if Stamp::of(&file).is_ok_and(|found| found == *stamp) {
                    fs_err::remove_file(file)?;
                }
            }
            self.remove_empty_folders(journal.added.iter().map(|(file, _)| file));
            fs_err::remove_file(adding)?;
        }
        for (number, file) in journal.set_aside.iter().enumerate() {
            let (backup, file) = (self.backup(number), root.join(file));
            if backup.symlink_metadata().is_ok() && file.symlink_metadata().is_err() {
                self.move_file(&backup, &file)?;
            }
        }
        Ok(fs_err::remove_file(self.folder.join(JOURNAL))?)
    }

    fn read_journal(&self) -> Result<Journal> {
        let path = self.folder.join(JOURNAL);
        let is_plain = |file: &PathBuf| {
            let mut parts = file.components();
            parts.all(|part| matches!(part, Component::Normal(_)))
        };
        let is_valid = |journal: &Journal| {
            let added = journal.added.iter().map(|(file, _)| file);
            journal.set_aside.iter().chain(added).all(is_plain)
        };
        let journal = serde_json::from_slice(&fs_err::read(&path)?).ok();
        journal.filter(is_valid).ok_or_else(|| {
            let message = format!("{}, of an interrupted install, is damaged", path.display());
            Error::system(ErrorCode::Io, message)
                .hint("delete it, and install the packages again with --reinstall")
        })
    }

    fn backup(&self, number: usize) -> PathBuf {
        self.folder.join("old").join(number.to_string())
    }

    /// `to` never holds part of the file.
    fn move_file(&self, from: &Path, to: &Path) -> io::Result<()> {
        let folder = to.parent().unwrap_or(to);
        let mut outcome = fs_err::rename(from, to);
        if outcome
            .as_ref()
            .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        {
            fs_err::create_dir_all(folder)?;
            outcome = fs_err::rename(from, to);
        }
        match outcome {
            // A container may have `bin/` on another file system.
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                disk::copy_whole(from, to)?;
                fs_err::remove_file(from)
            }
            outcome => outcome,
        }
    }

    /// Those that held `files`, apart from `site-packages` and the folders beside `bin/`.
    fn remove_empty_folders<'f>(&self, files: impl Iterator<Item = &'f PathBuf>) {
        let Destination { root, site, .. } = self.destination;
        let folders: BTreeSet<_> = files.flat_map(|file| file.ancestors().skip(1)).collect();
        for folder in folders.into_iter().rev() {
            let path = root.join(folder);
            if folder.components().count() > 1 && path != *site {
                let _ = std::fs::remove_dir(path.join("__pycache__"));
                let _ = std::fs::remove_dir(path);
            }
        }
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        // With a journal, the folder has the only copies of the old files.
        if self.lease.check().is_ok() && !Self::was_interrupted(self.destination) {
            let _ = disk::remove(&self.folder);
        }
    }
}
