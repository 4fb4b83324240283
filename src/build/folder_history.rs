//! What builds have shown of a local source folder: the files that they read, and those they wrote.
//!
//! No rule about names tells either. A wheel may hold a file that git ignores, and a build may
//! write anywhere. Losing this record costs one more build.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::folder_files::{FileStates, unignored_files};
use super::v1::{self, HistoryFile};
use crate::disk;
use crate::wheel::CentralDirectory;

pub struct FolderHistory {
    folder: PathBuf,
    file: PathBuf,
    known: HistoryFile,
}

impl FolderHistory {
    pub fn read(cache: &Path, folder: &Path) -> Self {
        let file = v1::history_path(cache, folder);
        let json = std::fs::read(&file).unwrap_or_default();
        Self {
            folder: folder.to_owned(),
            file,
            known: serde_json::from_slice(&json).unwrap_or_default(),
        }
    }

    /// The files that the last wheel had a copy of.
    pub fn packaged_files(&self) -> impl Iterator<Item = PathBuf> {
        self.known.packaged.iter().cloned()
    }

    /// Did a build make this file, and is it as that build left it?
    pub fn is_output(&self, file: &Path) -> bool {
        let left = self.known.outputs.get(file);
        left.is_some() && left == FileStates::new().of(file).as_ref()
    }

    /// Notes how the folder is just before a build.
    pub fn watch(self) -> FolderWatch {
        let mut inputs = BTreeMap::new();
        let unignored = unignored_files(&self.folder);
        for file in unignored.into_iter().chain(self.packaged_files()) {
            if !self.is_output(&file) {
                let modified = modified(&file);
                inputs.insert(file, modified);
            }
        }
        FolderWatch {
            history: self,
            inputs,
            started: SystemTime::now(),
        }
    }
}

/// A folder in which a build is running.
pub struct FolderWatch {
    history: FolderHistory,
    /// The user's files when the build started, each with its time.
    inputs: BTreeMap<PathBuf, Option<SystemTime>>,
    started: SystemTime,
}

/// Whether a wheel has the folder's files as they are after its build.
#[derive(Debug, PartialEq, Eq)]
pub enum Freshness {
    Current,
    /// One was changed after the backend had taken it.
    Outdated,
}

/// A file of the folder that a wheel's member is named after.
struct Original {
    file: PathBuf,
    member_crc: u32,
}

impl FolderWatch {
    /// Records what the build did. `wheel` is its result, if that is to hold the folder's files.
    pub fn finish(mut self, wheel: Option<&Path>) -> Freshness {
        let folder = &self.history.folder;
        let originals = wheel.and_then(|wheel| originals(folder, wheel));
        let mut written = unignored_files(folder);
        let mut freshness = Freshness::Current;
        if let Some(originals) = originals {
            if originals.iter().any(|original| self.was_edited(original)) {
                freshness = Freshness::Outdated;
            }
            let files = originals.into_iter().map(|original| original.file);
            self.history.known.packaged = files.collect();
        }
        let packaged = self.history.packaged_files();
        written.extend(packaged.filter(|file| modified(file) >= Some(self.started)));
        written.retain(|file| !self.inputs.contains_key(file));
        for file in written {
            if let Some(state) = FileStates::new().of(&file) {
                self.history.known.outputs.insert(file, state);
            }
        }
        self.save();
        freshness
    }

    fn was_edited(&self, original: &Original) -> bool {
        let Original { file, member_crc } = original;
        let before = self.inputs.get(file);
        before.is_some_and(|before| modified(file) != *before)
            && std::fs::read(file).is_ok_and(|bytes| crc32fast::hash(&bytes) != *member_crc)
    }

    /// A cache that cannot be written only costs time.
    fn save(mut self) {
        let known = &mut self.history.known;
        known
            .outputs
            .retain(|file, _| file.exists() && !self.inputs.contains_key(file));
        if let Ok(json) = serde_json::to_vec(known) {
            let _ = disk::write(&self.history.file, &json);
        }
    }
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}

/// Looks for each member in `folder`, and in the folders at its top, such as `src/`.
fn originals(folder: &Path, wheel: &Path) -> Option<Vec<Original>> {
    let directory = CentralDirectory::read_file(&fs_err::File::open(wheel).ok()?).ok()?;
    let tops: BTreeSet<_> = directory
        .paths()
        .filter_map(|path| path.split('/').next())
        .collect();
    let mut bases = disk::children(folder);
    bases.push(folder.to_owned());
    bases.retain(|base| tops.iter().any(|top| base.join(top).exists()));

    let mut originals = Vec::new();
    for member in &directory.members {
        for file in bases.iter().map(|base| base.join(&member.path)) {
            if file.is_file() {
                let member_crc = member.crc;
                originals.push(Original { file, member_crc });
            }
        }
    }
    Some(originals)
}
