//! Which of a project's warnings are worth a person's attention.
//!
//! `--json` and `--verbose` have them all. Otherwise one is given when it is new to the lock or to
//! this user, once for all the targets that share it, and only if the user can act on it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::ignored::{shown_for_project, shown_for_target};
use crate::context::Context;
use crate::error::Result;
use crate::model::{Sha256, Warning, WarningCode};
use crate::project::{Lock, LockedTarget, Manifest, TargetName};
use crate::resolver::{Resolved, release_splits};
use crate::store::CacheLayout;
use crate::target::driver_warnings;
use crate::{disk, text};

#[derive(Clone, Default)]
pub struct Warnings {
    pub all: Vec<Warning>,
    pub notable: Vec<Warning>,
}

impl Warnings {
    /// For what is wrong right now, which is said each time.
    pub fn extend(&mut self, warnings: impl IntoIterator<Item = Warning>) {
        for warning in warnings {
            if !self.all.contains(&warning) {
                self.all.push(warning.clone());
                self.notable.push(warning);
            }
        }
    }
}

pub(super) struct WarningCollector<'a> {
    context: &'a Context,
    manifest: &'a Manifest,
    resolved: &'a Resolved,
    all: Vec<Warning>,
    /// Each with the targets that it is about, if the lock has several.
    notable: Vec<(Warning, Vec<&'a TargetName>)>,
    /// The hashes of the messages that this user has had. It is read when it is first needed.
    given: Option<BTreeSet<String>>,
}

impl<'a> WarningCollector<'a> {
    /// It starts with the manifest's own.
    pub fn new(context: &'a Context, manifest: &'a Manifest, resolved: &'a Resolved) -> Self {
        let mut collector = Self {
            context,
            manifest,
            resolved,
            all: Vec::new(),
            notable: Vec::new(),
            given: None,
        };
        for warning in shown_for_project(manifest, resolved.mended.clone()) {
            // A secret in a shared file does not get less urgent.
            let is_urgent = matches!(
                warning.code,
                WarningCode::Credentials | WarningCode::LockMended
            );
            if is_urgent || !collector.was_given(&warning) {
                collector.notable.push((warning.clone(), Vec::new()));
            }
            collector.all.push(warning);
        }
        collector
    }

    /// Those that these entries of one target were locked with.
    pub fn add_locked(&mut self, entries: impl IntoIterator<Item = &'a LockedTarget>) {
        let is_one_of_several = self.resolved.lock.distinct_targets().nth(1).is_some();
        for entry in entries {
            let mut locked = driver_warnings(&entry.hardware());
            locked.extend_from_slice(&entry.warnings);
            for warning in shown_for_target(self.manifest, entry, locked) {
                let target = Some(&entry.name).filter(|_| is_one_of_several);
                let labelled = labelled(&warning, target.as_slice());
                if self.all.contains(&labelled) {
                    continue;
                }
                self.all.push(labelled);
                if can_act_on(&warning, entry)
                    && !(self.was_locked(&warning, entry) && self.was_given(&warning))
                {
                    match self.notable.iter_mut().find(|(other, _)| *other == warning) {
                        Some((_, targets)) => targets.extend(target),
                        None => self.notable.push((warning, Vec::from_iter(target))),
                    }
                }
            }
        }
    }

    /// Those that this very command has found out about `entry`.
    pub fn add_found(&mut self, entry: &LockedTarget, found: impl IntoIterator<Item = Warning>) {
        for warning in shown_for_target(self.manifest, entry, Vec::from_iter(found)) {
            if entry.warnings.contains(&warning) || self.all.contains(&warning) {
                continue;
            }
            if can_act_on(&warning, entry) {
                self.notable.push((warning.clone(), Vec::new()));
            }
            self.all.push(warning);
        }
    }

    pub fn add_different_versions(&mut self) -> Result<()> {
        let current = self.different_versions(&self.resolved.lock)?;
        let earlier = match &self.resolved.old {
            Some(old) if !current.is_empty() => self.different_versions(old)?,
            _ => Vec::new(),
        };
        let mut shown = shown_for_project(self.manifest, current.clone());
        shown.retain(|warning| current.contains(warning));
        for warning in shown {
            if !(earlier.contains(&warning) && self.was_given(&warning)) {
                self.notable.push((warning.clone(), Vec::new()));
            }
            self.all.push(warning);
        }
        Ok(())
    }

    fn different_versions(&self, lock: &Lock) -> Result<Vec<Warning>> {
        let mut warnings = Vec::new();
        if lock.distinct_targets().nth(1).is_none() {
            return Ok(warnings);
        }
        for split in release_splits(self.context.rules()?, &lock.targets) {
            let mut message = format!("{} is {split}", split.name);
            if !self.manifest.table.same_versions {
                message += "; `same-versions = true` gives all targets one release";
            }
            let warning = Warning::new(WarningCode::DifferentVersions, message);
            if split.is_direct && !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        Ok(warnings)
    }

    /// The drivers' warnings are in no lock, and follow from its hardware.
    fn was_locked(&self, warning: &Warning, entry: &LockedTarget) -> bool {
        let old = self
            .resolved
            .old
            .iter()
            .flat_map(|old| old.entries_of(&entry.name));
        old.into_iter().any(|old| {
            old.warnings.contains(warning) || driver_warnings(&old.hardware()).contains(warning)
        })
    }

    fn was_given(&mut self, warning: &Warning) -> bool {
        self.given().contains(&hash_of(warning))
    }

    fn given(&mut self) -> &mut BTreeSet<String> {
        let file = self.record_file();
        self.given.get_or_insert_with(|| {
            let record = file.and_then(|file| text::read(&file, text::LIMIT).ok());
            record
                .unwrap_or_default()
                .lines()
                .map(str::to_owned)
                .collect()
        })
    }

    fn record_file(&self) -> Option<PathBuf> {
        let project = Sha256::of(self.manifest.lock_folder().as_os_str().as_encoded_bytes());
        let folder = CacheLayout::new(self.context.cache().ok()?).metadata();
        Some(folder.join(format!("{project}.warnings")))
    }

    /// Takes the notable ones as given. If that cannot be recorded, they are only given again.
    pub fn finish(mut self) -> Warnings {
        let hashes: Vec<_> = self
            .notable
            .iter()
            .map(|(warning, _)| hash_of(warning))
            .collect();
        if !hashes.is_empty()
            && self.context.progress.shows_warnings()
            && let Some(file) = self.record_file()
        {
            self.given().extend(hashes);
            let _ = disk::write(&file, text::join(self.given().iter(), "\n").as_bytes());
        }
        let notable = self.notable.iter();
        Warnings {
            notable: notable
                .map(|(warning, targets)| labelled(warning, targets))
                .collect(),
            all: self.all,
        }
    }
}

fn can_act_on(warning: &Warning, entry: &LockedTarget) -> bool {
    if warning.code == WarningCode::UnknownExtra {
        let subject = warning.subject(|_| true);
        let package = subject.and_then(|name| entry.get(&name));
        return package.is_none_or(|package| package.direct);
    }
    !warning
        .is_about_framework_pin(|name| entry.get(name).is_some_and(|package| package.framework_pin))
}

fn labelled(warning: &Warning, targets: &[&TargetName]) -> Warning {
    let message = match targets {
        [] => return warning.clone(),
        [only] => format!("target {only}: {}", warning.message),
        several => format!("targets {}: {}", text::list(several), warning.message),
    };
    Warning::new(warning.code.clone(), message)
}

fn hash_of(warning: &Warning) -> String {
    Sha256::of(&warning.message).to_string()
}
