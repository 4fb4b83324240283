//! Solving the targets that are out of date or wrong, beside those that stay.

use super::resolved::Resolved;
use crate::error::Result;
use crate::lock_check::{CheckPurpose, Findings, searched_indexes};
use crate::model::{Warning, WarningCode};
use crate::project::{Lock, LockedTarget, Manifest, TargetName};
use crate::resolver::options::ResolveOptions;
use crate::resolver::scanner::Coverage;
use crate::resolver::solve_loop::Resolver;
use crate::resolver::target::{SolveReason, TargetResolver, earlier_entry};
use crate::target::{TargetSpec, check_driver, explain_device_order};

pub struct StaleTargets<'a> {
    pub(super) manifest: &'a Manifest,
    pub(super) options: &'a ResolveOptions,
    pub(super) purpose: CheckPurpose,
    /// Its lock has the entries of the old one that stay as they are.
    pub(super) unsolved: Resolved,
    pub(super) stale: Vec<TargetSpec>,
    pub(super) findings: Findings,
    pub(super) has_several_targets: bool,
}

impl StaleTargets<'_> {
    pub fn solve(self, resolver: &Resolver) -> Result<Resolved> {
        let mut entries = self.unsolved.lock.targets.clone();
        for spec in &self.stale {
            let first = entries.len();
            match self.solve_target(resolver, spec, &mut entries) {
                Err(error) if self.has_several_targets => {
                    return Err(error.about(format!("target {}", spec.name)));
                }
                outcome => outcome?,
            }
            self.record_indexes(&spec.name, &mut entries[first..]);
        }
        let mended = self.mended_warning();
        let mut resolved = Resolved {
            lock: Lock::new(entries),
            ..self.unsolved
        };
        if resolved.has_changed() {
            resolved.mended = mended;
        }
        Ok(resolved)
    }

    /// Gives a target one entry for each way to choose among conflicting extras.
    fn solve_target(
        &self,
        resolver: &Resolver,
        spec: &TargetSpec,
        entries: &mut Vec<LockedTarget>,
    ) -> Result<()> {
        resolver.scanner.start_target(if self.options.again {
            Coverage::Every
        } else {
            Coverage::Likely
        });
        let old = self.unsolved.old.as_ref();
        check_driver(resolver.context, self.manifest, spec, old)?;
        explain_device_order(resolver.context, self.manifest, spec, &self.options.flags)?;
        let is_damaged = old.is_some_and(|old| old.damage().is_some());
        let reason = if is_damaged || self.findings.has_flaw_in(&spec.name) {
            SolveReason::Mend
        } else {
            SolveReason::Update
        };
        let mut python = None;
        for without in self.manifest.forks() {
            let before = old.and_then(|old| earlier_entry(old, spec, &without));
            let target = TargetResolver {
                resolver,
                manifest: self.manifest,
                options: self.options,
                purpose: self.purpose,
                spec,
                reason,
                without: &without,
                before: before.as_ref(),
                others: entries,
            };
            let entry = target.resolve(python)?;
            python = Some(entry.python);
            entries.push(entry);
        }
        Ok(())
    }

    /// A change of indexes that moves no package must still change the lock, or a machine that
    /// remembers the earlier ones would call it out of date whatever is committed.
    fn record_indexes(&self, target: &TargetName, solved: &mut [LockedTarget]) {
        let Some(old) = self.unsolved.old.as_ref().map(|old| old.entries_of(target)) else {
            return;
        };
        let searched = searched_indexes(self.manifest);
        let was_recorded = old.iter().any(|entry| entry.asked.indexes().is_some());
        let mut changes = self.findings.index_changes.iter();
        let is_only_change = changes.any(|(name, _)| name == target) && old == solved;
        if is_only_change || (was_recorded && !searched.is_empty()) {
            for entry in solved {
                entry.asked.record_indexes(&searched);
            }
        }
    }

    fn mended_warning(&self) -> Option<Warning> {
        let cause = match self.unsolved.old.as_ref()?.damage() {
            Some(damage) => format!("it {damage}"),
            None => self.findings.flaws.first()?.to_string(),
        };
        let message = format!("mended gpuenv.lock ({cause}); commit it");
        Some(Warning::new(WarningCode::LockMended, message))
    }
}
