//! What has been learned of a project's lock on this machine, kept in the cache between commands.
//!
//! A record that is lost, or cannot be written, costs another check.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::disk;
use crate::model::Sha256;
use crate::store::CacheLayout;

const EXTENSION: &str = "checked";

#[derive(Debug)]
pub struct CheckRecord {
    file: Option<PathBuf>,
    /// What the file holds, which may be of an earlier lock.
    stored: Option<Checked>,
    /// What is known of the lock that was read. [`Self::save`] stores it.
    pub(super) checked: Checked,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Checked {
    lock: Option<Sha256>,
    /// The manifest's searched indexes when the lock was last found to be up to date.
    pub indexes: Option<Vec<String>>,
    pub requirements: Requirements,
    /// An install has checked the environments against it. Later ones pass `swap.rs`.
    pub installed: bool,
}

/// Whether a lock meets its packages' requirements.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Requirements {
    #[default]
    Unknown,
    Met,
    Unmet,
    /// As `Unmet`, and it may take a build to see it.
    FailedInstall,
}

impl CheckRecord {
    /// The record of the project at `root`, whose lock has this digest.
    pub fn open(context: &Context, root: &Path, lock: Option<Sha256>) -> Self {
        let file = file_for(context, root);
        let stored = file.as_deref().and_then(read);
        let checked = match &stored {
            Some(stored) if stored.lock == lock => stored.clone(),
            _ => Checked {
                lock,
                ..Checked::default()
            },
        };
        Self {
            file,
            stored,
            checked,
        }
    }

    /// Has this machine seen the project with another lock?
    pub(super) fn has_lock_changed(&self) -> bool {
        let stored = self.stored.as_ref();
        stored.is_some_and(|stored| stored.lock != self.checked.lock)
    }

    /// Stores what is known, for the lock that the project has by now.
    pub fn save(&self, lock: Option<Sha256>) {
        self.write(&Checked {
            lock,
            ..self.checked.clone()
        });
    }

    /// Has the next resolve mend the lock that was read.
    pub fn save_failed_install(&self) {
        self.save_failure(Requirements::FailedInstall);
    }

    pub(super) fn save_failure(&self, requirements: Requirements) {
        let lock = self.checked.lock;
        let stored = self.stored.as_ref().filter(|stored| stored.lock == lock);
        self.write(&Checked {
            lock,
            indexes: stored.and_then(|stored| stored.indexes.clone()),
            requirements,
            installed: false,
        });
    }

    fn write(&self, checked: &Checked) {
        if let Some(file) = &self.file
            && self.stored.as_ref() != Some(checked)
            && let Ok(json) = serde_json::to_vec(checked)
        {
            let _ = disk::write(file, &json);
        }
    }
}

fn file_for(context: &Context, root: &Path) -> Option<PathBuf> {
    let folder = CacheLayout::new(context.cache().ok()?).metadata();
    let project = Sha256::of(root.canonicalize().ok()?.as_os_str().as_encoded_bytes());
    Some(folder.join(format!("{project}.{EXTENSION}")))
}

fn read(file: &Path) -> Option<Checked> {
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}
