//! What is left to do for the user's files once a target has moved on from their generation.

use std::collections::BTreeSet;

use super::environments::Environments;
use super::inventory::UserFile;
use super::kept;
use super::old::{OldGeneration, Owner};
use super::v2::Receipt;
use crate::model::{Sha256, Warning, WarningCode};

/// If this is never finished, nothing is lost: the files are found again when the generation is
/// retired.
pub struct Handover<'a> {
    old: &'a OldGeneration,
    settled: BTreeSet<Sha256>,
    to_set_aside: Vec<UserFile>,
}

impl<'a> Handover<'a> {
    pub(super) fn new(old: &'a OldGeneration) -> Self {
        Self {
            old,
            settled: BTreeSet::new(),
            to_set_aside: Vec::new(),
        }
    }

    pub(super) fn mark_settled(&mut self, file: &UserFile) {
        self.settled.insert(file.fingerprint());
    }

    pub(super) fn set_aside(&mut self, file: UserFile) {
        self.to_set_aside.push(file);
    }

    /// Sets files aside, or warns that they stay where they are. Call it after the swap.
    pub fn finish(mut self, environments: &Environments, target: &str) -> Option<Warning> {
        let outcome = kept::set_aside(&environments.folder, target, self.old, &self.to_set_aside);
        if outcome.is_ok() {
            let fingerprints = self.to_set_aside.iter().map(UserFile::fingerprint);
            self.settled.extend(fingerprints);
        }
        // A target that still uses the generation has a say of its own in its files.
        if self.old.owner == Owner::ThisProject && !environments.is_live(&self.old.path) {
            let receipt = Receipt {
                target: target.to_owned(),
                settled: self.settled,
            };
            let _ = receipt.write(&self.old.path);
        }

        let cause = outcome.err()?;
        let paths = self.to_set_aside.iter().map(|file| file.path.clone());
        let message = format!(
            "not in the new environment, and still in {}: {}. Setting aside failed: {cause}",
            self.old.path.display(),
            kept::summary(paths.collect()),
        );
        Some(Warning::new(WarningCode::NotKept, message))
    }
}
