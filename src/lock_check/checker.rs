//! Runs the checks on a lock, as deeply as the command calls for.

use std::cell::OnceCell;

use super::flaw::{Flaw, TargetFlaw, flawed_lock, stale_lock};
use super::history::{is_manifest_older_than_lock, is_under_git};
use super::indexes::{self, IndexChange, Search, searched_indexes};
use super::metadata::{MetadataFinder, patience};
use super::record::{CheckRecord, Requirements};
use super::resolution::Resolution;
use super::{integrity, requirements, restrictions};
use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::Result;
use crate::model::IndexName;
use crate::model::WarningCode;
use crate::project::{Lock, LockedPackage, LockedTarget, Manifest, TargetName};

/// Past this many, only each target's first is kept. More would not be shown, and change nothing.
const MAX_FLAWS: usize = 100;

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
        let error = stale_lock(differences.collect());
        match self.index_changes.first() {
            // A machine that has seen the lock before does not ask the index.
            Some((_, IndexChange::Hidden(name, _))) => Err(error.hint(format!(
                "if that changes nothing, run `gpuenv resolve --upgrade {name}`"
            ))),
            _ => Err(error),
        }
    }

    /// The entries of one target mostly have the same flaws, and each is kept once.
    fn add(&mut self, target: &TargetName, flaws: Vec<Flaw>) {
        for flaw in flaws {
            let target = target.clone();
            let flaw = TargetFlaw { target, flaw };
            let is_full = self.flaws.len() >= MAX_FLAWS && self.has_flaw_in(&flaw.target);
            if !is_full && !self.flaws.contains(&flaw) {
                self.flaws.push(flaw);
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
        let mut whole = Vec::new();
        for &target in targets {
            let entries = self.lock.entries_of(target);
            let mut flaws = integrity::flaws(entries);
            if flaws.is_empty() && !self.has_each_fork(entries) {
                flaws.push(Flaw::WrongForks);
            }
            if flaws.is_empty() {
                whole.extend(entries);
            }
            findings.add(target, flaws);
        }
        if let Some(finder) = &mut finder {
            for entry in &whole {
                findings.add(&entry.name, finder.read_wheels(entry));
            }
            if self.may_fetch(record) {
                finder.fetch_wheels(&whole);
            }
        }
        for entry in whole {
            findings.add(&entry.name, self.entry_flaws(entry, finder.as_ref())?);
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
                has_failed || record.has_lock_changed() || is_under_git(self.manifest.lock_folder())
            }
            CheckPurpose::Install | CheckPurpose::InstallLocked | CheckPurpose::Show => false,
        }
    }

    fn has_each_fork(&self, entries: &[LockedTarget]) -> bool {
        let forks = self.manifest.forks();
        if forks.len() == entries.len()
            && entries.iter().all(|entry| forks.contains(&entry.without))
        {
            return true;
        }
        // Extras and groups that would harm the base have entries of their own, or a warning.
        let optional = &self.manifest.extras_and_groups;
        let is_within_a_fork = |entry: &LockedTarget| {
            entry.without.iter().all(|one| optional.contains(one))
                && forks
                    .iter()
                    .any(|fork| fork.iter().all(|one| entry.without.contains(one)))
        };
        let lost = optional
            .iter()
            .filter(|one| entries.iter().all(|entry| entry.without.contains(one)));
        let warnings = entries.iter().flat_map(|entry| &entry.warnings);
        entries.iter().all(is_within_a_fork)
            && lost.count()
                == warnings
                    .filter(|warning| warning.code == WarningCode::ExtraLeftOut)
                    .count()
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
        let mut possibly_new = indexes::possibly_new(self.manifest, self.lock);
        let mut is_settled = true;
        for &target in targets {
            for entry in self.lock.entries_of(target) {
                let recorded = entry.asked.indexes();
                let mut change = match recorded.or_else(|| record.checked.indexes.clone()) {
                    Some(old) if old == searched => None,
                    Some(old) => Some(IndexChange::Searched {
                        old,
                        new: searched.clone(),
                    }),
                    None => match self.search_new(entry, &possibly_new) {
                        Search::Hidden(change) => Some(change),
                        Search::NothingHidden => None,
                        Search::Inconclusive => {
                            // Only `--offline` is worth another try: a dead index would slow each run.
                            is_settled = !self.context.settings.offline;
                            possibly_new.clear();
                            None
                        }
                    },
                };
                if change.is_none() {
                    change = indexes::ruled_out(self.manifest, entry)?
                        .or_else(|| self.undeclared(entry));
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

    fn undeclared(&self, entry: &LockedTarget) -> Option<IndexChange> {
        let registry = || Some(self.dispatch()?.locator().registry);
        let first = *indexes::undeclared(self.manifest, entry, registry).first()?;
        Some(IndexChange::Undeclared(
            first.name.clone(),
            first.index.clone(),
        ))
    }

    fn search_new(&self, entry: &LockedTarget, new: &[IndexName]) -> Search {
        if new.is_empty() {
            return Search::NothingHidden;
        }
        let Some(dispatch) = self.dispatch() else {
            return Search::NothingHidden;
        };
        let registry = dispatch.locator().registry;
        let found = indexes::search(registry, entry, new, patience(self.context));
        if let Search::Hidden(IndexChange::Hidden(name, index)) = &found
            && is_manifest_older_than_lock(self.manifest)
        {
            self.context.progress.note(&format!(
                "The index `{index}` has {name} too, which the lock takes from another; \
                 `gpuenv resolve --upgrade {name}` takes it from there"
            ));
            return Search::Inconclusive;
        }
        found
    }
}
