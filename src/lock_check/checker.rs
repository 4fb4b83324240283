//! Runs the checks on a lock, as deeply as the command calls for.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::Path;

use super::resolution::Resolution;
use super::flaw::{Flaw, TargetFlaw, flawed_lock, stale_lock};
use super::indexes::{self, IndexChange, searched_indexes};
use super::metadata::MetadataFinder;
use super::record::{CheckRecord, Requirements};
use super::{integrity, requirements, restrictions};
use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::Result;
use crate::model::IndexName;
use crate::project::{Lock, LockedPackage, LockedTarget, Manifest, TargetName};

/// More would neither be shown nor change what is done.
const MAX_FLAWS_OF_A_TARGET: usize = 100;

/// The command that is about to believe a lock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CheckPurpose {
    Resolve,
    /// `resolve --locked`, which has no other job.
    Verify,
    Install,
    InstallLocked,
    /// `add`, `remove`, `mirror` and `export`.
    Use,
    /// `tree` and `why`, which make no request for it.
    Show,
}

impl CheckPurpose {
    fn is_install(self) -> bool {
        matches!(self, Self::Install | Self::InstallLocked)
    }
}

#[derive(Debug, Default)]
pub struct Findings {
    pub flaws: Vec<TargetFlaw>,
    pub index_changes: Vec<(TargetName, IndexChange)>,
}

impl Findings {
    pub fn has_flaw_in(&self, target: &TargetName) -> bool {
        self.flaws.iter().any(|flaw| flaw.target == *target)
    }

    pub fn concerns(&self, target: &TargetName) -> bool {
        self.has_flaw_in(target) || self.index_changes.iter().any(|(name, _)| name == target)
    }

    /// Fails if anything was found, for a command that must not change the lock.
    pub fn refuse(&self) -> Result<()> {
        if !self.flaws.is_empty() {
            return Err(flawed_lock(&self.flaws));
        }
        if self.index_changes.is_empty() {
            return Ok(());
        }
        let changes = self.index_changes.iter();
        let differences = changes.map(|(target, change)| format!("target {target} {change}"));
        Err(stale_lock(differences.collect()))
    }

    /// The entries of one target mostly have the same flaws, and each is kept once.
    fn add(&mut self, target: &TargetName, flaws: Vec<Flaw>) {
        let mut seen = HashSet::new();
        for flaw in flaws.into_iter().take(MAX_FLAWS_OF_A_TARGET) {
            if seen.insert(flaw.to_string()) {
                let target = target.clone();
                self.flaws.push(TargetFlaw { target, flaw });
            }
        }
    }
}

pub struct LockChecker<'a> {
    context: &'a Context,
    manifest: &'a Manifest,
    lock: &'a Lock,
    purpose: CheckPurpose,
    dispatch: OnceCell<Option<BuildDispatch<'a>>>,
}

impl<'a> LockChecker<'a> {
    pub fn new(
        context: &'a Context,
        manifest: &'a Manifest,
        lock: &'a Lock,
        purpose: CheckPurpose,
    ) -> Self {
        Self {
            context,
            manifest,
            lock,
            purpose,
            dispatch: OnceCell::new(),
        }
    }

    /// Checks the targets that were solved for what the manifest asks, and notes in `record` what
    /// will be known once the others, and any that fail, have been solved again.
    pub fn check(&self, targets: &[&TargetName], record: &mut CheckRecord) -> Result<Findings> {
        let mut findings = Findings::default();
        let checked = &record.checked;
        let is_done = if self.purpose.is_install() {
            checked.installed
        } else {
            checked.requirements == Requirements::Met
        };
        if !is_done {
            self.check_packages(targets, record, &mut findings)?;
        }
        if self.purpose != CheckPurpose::Show {
            self.check_indexes(targets, record, &mut findings)?;
        }
        record.checked.installed |= self.purpose.is_install();
        Ok(findings)
    }

    /// `None` if the cache or the indexes' settings cannot be opened. The checks that need neither
    /// go on, and a command that needs them reports the error.
    fn dispatch(&self) -> Option<&BuildDispatch<'a>> {
        let open = || BuildDispatch::new(self.context, Some(self.manifest)).ok();
        self.dispatch.get_or_init(open).as_ref()
    }

    fn check_packages(
        &self,
        targets: &[&TargetName],
        record: &mut CheckRecord,
        findings: &mut Findings,
    ) -> Result<()> {
        if targets.is_empty() {
            record.checked.requirements = Requirements::Met;
            return Ok(());
        }
        let mut finder = self
            .dispatch()
            .map(|dispatch| MetadataFinder::new(self.context, self.manifest, dispatch));
        let may_fetch = self.may_fetch(record);
        for &target in targets {
            let entries = self.lock.entries_of(target);
            let mut flaws = integrity::flaws(entries);
            if flaws.is_empty() && !self.has_each_fork(entries) {
                flaws.push(Flaw::WrongForks);
            }
            if flaws.is_empty() {
                for entry in entries {
                    if let Some(finder) = &mut finder {
                        flaws.extend(finder.read_wheels(entry));
                        if may_fetch {
                            finder.fetch_wheels(entry);
                        }
                    }
                    flaws.extend(self.entry_flaws(entry, finder.as_ref())?);
                }
            }
            findings.add(target, flaws);
        }
        let unknown_wheels = finder.as_ref().map(MetadataFinder::unknown_wheels);
        self.conclude(targets, unknown_wheels, record, findings);
        Ok(())
    }

    /// An install downloads its wheels anyway. Other commands make no request for a lock that is up
    /// to date, unless it may have come from a merge.
    fn may_fetch(&self, record: &CheckRecord) -> bool {
        let has_failed = matches!(
            record.checked.requirements,
            Requirements::Unmet | Requirements::FailedInstall
        );
        match self.purpose {
            CheckPurpose::Verify => true,
            CheckPurpose::Resolve | CheckPurpose::Use => {
                has_failed || record.has_lock_changed() || is_under_git(self.manifest.root())
            }
            CheckPurpose::Install | CheckPurpose::InstallLocked | CheckPurpose::Show => false,
        }
    }

    fn has_each_fork(&self, entries: &[LockedTarget]) -> bool {
        let forks = self.manifest.forks();
        forks.len() == entries.len() && entries.iter().all(|entry| forks.contains(&entry.without))
    }

    fn entry_flaws(
        &self,
        entry: &LockedTarget,
        finder: Option<&MetadataFinder>,
    ) -> Result<Vec<Flaw>> {
        let resolution = Resolution::new(self.manifest, self.context.rules()?, entry)?;
        let known = finder.map(|finder| finder.known(entry)).unwrap_or_default();
        let mut flaws = requirements::flaws(self.manifest, &resolution, &known);
        flaws.extend(restrictions::flaws(self.manifest, &resolution)?);
        if let Some(last) = self.may_be_cut_short(entry)
            && let Some(size) = finder.and_then(|finder| finder.size_of(last))
            && last.size != Some(size)
        {
            flaws.push(Flaw::CutShort(last.name.clone()));
        }
        Ok(flaws)
    }

    /// The lock's last package, if it is in `entry` and the text ends in or just before its size.
    fn may_be_cut_short<'e>(&self, entry: &'e LockedTarget) -> Option<&'e LockedPackage> {
        let is_last = std::ptr::eq(self.lock.targets.last()?, entry);
        let (last, others) = entry.packages.split_last()?;
        // Some servers give no sizes at all.
        let is_sized = |package: &LockedPackage| package.file.is_none() || package.size.is_some();
        let lacks_size = !is_sized(last) && !last.direct && others.iter().all(is_sized);
        let may_ask = self.purpose != CheckPurpose::Show;
        (is_last && may_ask && (lacks_size || self.lock.ends_in_size())).then_some(last)
    }

    fn conclude(
        &self,
        targets: &[&TargetName],
        unknown_wheels: Option<usize>,
        record: &mut CheckRecord,
        findings: &mut Findings,
    ) {
        // `install --locked` builds the package again, and so can name the requirement.
        let has_failed_install = record.checked.requirements == Requirements::FailedInstall
            && self.purpose != CheckPurpose::InstallLocked;
        if has_failed_install && findings.flaws.is_empty() {
            for target in targets {
                findings.add(target, vec![Flaw::FailedInstall]);
            }
        } else if !findings.flaws.is_empty() && !has_failed_install {
            record.save_failure(Requirements::Unmet);
        }
        if unknown_wheels == Some(0) {
            record.checked.requirements = Requirements::Met;
            return;
        }
        if record.checked.requirements != Requirements::Met {
            record.checked.requirements = Requirements::Unknown;
        }
        if self.purpose == CheckPurpose::Verify && findings.flaws.is_empty() {
            self.context.progress.note(
                "Some wheels' own requirements were not checked, since their metadata is not in \
                 the cache and could not be fetched; `gpuenv install` checks them",
            );
        }
    }

    fn check_indexes(
        &self,
        targets: &[&TargetName],
        record: &mut CheckRecord,
        findings: &mut Findings,
    ) -> Result<()> {
        let searched = searched_indexes(self.manifest);
        let possibly_new = indexes::possibly_new(self.manifest, self.lock);
        let mut is_settled = true;
        for &target in targets {
            for entry in self.lock.entries_of(target) {
                let recorded = entry.asked.indexes();
                let mut change = match recorded.or_else(|| record.checked.indexes.clone()) {
                    Some(old) => (old != searched).then(|| IndexChange::Searched {
                        old,
                        new: searched.clone(),
                    }),
                    None => self.hidden(entry, &possibly_new).unwrap_or_else(|_| {
                        // Only `--offline` is worth another try: a dead index would slow each run.
                        is_settled = !self.context.settings.offline;
                        None
                    }),
                };
                if change.is_none() {
                    let registry = || Some(self.dispatch()?.locator().registry);
                    change = indexes::ruled_out(self.manifest, entry)?
                        .or_else(|| indexes::undeclared(self.manifest, entry, registry));
                }
                if let Some(change) = change {
                    findings.index_changes.push((target.clone(), change));
                    break;
                }
            }
        }
        record.checked.indexes = is_settled.then_some(searched);
        Ok(())
    }

    fn hidden(&self, entry: &LockedTarget, new: &[IndexName]) -> Result<Option<IndexChange>> {
        if new.is_empty() {
            return Ok(None);
        }
        match self.dispatch() {
            Some(dispatch) => indexes::hidden(dispatch.locator().registry, entry, new),
            None => Ok(None),
        }
    }
}

fn is_under_git(root: &Path) -> bool {
    let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
    root.ancestors().any(|folder| folder.join(".git").exists())
}
