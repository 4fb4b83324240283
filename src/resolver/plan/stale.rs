//! Solving the targets that are out of date or wrong, beside those that stay.

use super::entries::EntryPlanner;
use super::resolved::Resolved;
use super::same_versions::{SameVersions, SharedBound};
use crate::error::Result;
use crate::lock_check::{CheckPurpose, Findings, searched_indexes};
use crate::model::{ExtraOrGroup, Warning, WarningCode};
use crate::project::{ForeignLock, Lock, LockedTarget, Manifest, TargetName};
use crate::resolver::options::ResolveOptions;
use crate::resolver::relax::Relaxation;
use crate::resolver::scanner::Coverage;
use crate::resolver::solve_loop::Resolver;
use crate::resolver::target::{Hints, SolveReason, SolvedTools, TargetResolver, earlier_entry};
use crate::target::{TargetSpec, check_driver, explain_device_order};

pub struct StaleTargets<'a> {
    pub(super) manifest: &'a Manifest,
    pub(super) options: &'a ResolveOptions,
    pub(super) purpose: CheckPurpose,
    /// Its lock has the entries of the old one that stay as they are.
    pub(super) unsolved: Resolved,
    pub(super) stale: Vec<TargetSpec>,
    pub(super) findings: Findings,
    /// Those of all targets.
    pub(super) specs: Vec<TargetSpec>,
    pub(super) solved_tools: SolvedTools,
}

/// What one target's solve starts from.
struct Start<'a> {
    /// The lock whose pins it prefers.
    earlier: Option<&'a Lock>,
    others: &'a [LockedTarget],
    foreign: Option<&'a ForeignLock>,
    bounds: &'a [SharedBound],
}

impl StaleTargets<'_> {
    pub fn solve(self, resolver: &Resolver) -> Result<Resolved> {
        let mut entries = self.unsolved.lock.targets.clone();
        let foreign = self.foreign_lock(resolver);
        if let Some(ForeignLock { file, .. }) = &foreign {
            let note = format!("Keeping the pins of {file}, apart from the GPU's packages");
            resolver.context.progress.note(&note);
        }
        for spec in &self.stale {
            let start = Start {
                earlier: self.unsolved.old.as_ref(),
                others: &entries,
                foreign: foreign.as_ref(),
                bounds: &[],
            };
            let solved = match self.solve_target(resolver, spec, &start) {
                Err(error) if self.specs.len() > 1 => {
                    return Err(error.about(format!("target {}", spec.name)));
                }
                outcome => outcome?,
            };
            entries.extend(solved);
        }
        if self.manifest.table.same_versions {
            entries = self.with_same_versions(resolver, entries)?;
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

    pub fn is_upgrade(&self) -> bool {
        self.options.upgrades_any()
    }

    /// For each target that has no solution, the smallest move that gives it one.
    pub fn relaxations(&self, resolver: &Resolver) -> Result<Vec<Relaxation>> {
        let foreign = self.foreign_lock(resolver);
        let optional = Vec::from_iter(self.manifest.extras_and_groups.iter().cloned());
        let mut relaxations = Vec::new();
        for spec in &self.stale {
            self.start(resolver, spec)?;
            let before = self.before(spec, &optional);
            let target = TargetResolver {
                without: &optional,
                before: before.as_ref(),
                foreign: foreign.as_ref(),
                ..self.target_resolver(resolver, spec)
            };
            relaxations.extend(target.relaxation()?);
        }
        Ok(relaxations)
    }

    fn solve_target(
        &self,
        resolver: &Resolver,
        spec: &TargetSpec,
        start: &Start,
    ) -> Result<Vec<LockedTarget>> {
        self.start(resolver, spec)?;
        let solve = |without: &[ExtraOrGroup], earlier: &[LockedTarget], python, hints| {
            let before = start
                .earlier
                .and_then(|lock| earlier_entry(lock, spec, without));
            let bounds = start
                .bounds
                .iter()
                .filter(|bound| self.holds_for(bound, without));
            let target = TargetResolver {
                without,
                before: before.as_ref(),
                others: &[start.others, earlier].concat(),
                foreign: start.foreign,
                bounds: &bounds
                    .map(|bound| bound.requirement.clone())
                    .collect::<Vec<_>>(),
                ..self.target_resolver(resolver, spec)
            };
            let hints = if start.bounds.is_empty() {
                hints
            } else {
                Hints::Skip
            };
            target.resolve(python, hints)
        };
        let planner = EntryPlanner {
            manifest: self.manifest,
            rules: resolver.rules,
            required: self.options.required.as_ref(),
            solve: &solve,
        };
        let mut entries = planner.entries()?;
        self.record_indexes(&spec.name, &mut entries);
        Ok(entries)
    }

    /// Extras that are declared to conflict each have their own releases.
    fn holds_for(&self, bound: &SharedBound, without: &[ExtraOrGroup]) -> bool {
        match &bound.without {
            Some(own) => own == without,
            None if self.manifest.conflicts.is_empty() => true,
            None => self
                .manifest
                .forks()
                .first()
                .is_some_and(|first| first == without),
        }
    }

    fn with_same_versions(
        &self,
        resolver: &Resolver,
        entries: Vec<LockedTarget>,
    ) -> Result<Vec<LockedTarget>> {
        let solve = |name: &TargetName, bounds: &[SharedBound], entries: &[LockedTarget]| {
            let Some(spec) = self.specs.iter().find(|spec| spec.name == *name) else {
                return Ok(Vec::new());
            };
            let mut others = entries.to_vec();
            others.retain(|entry| entry.name != *name);
            let start = Start {
                earlier: Some(&Lock::new(entries.to_vec())),
                others: &others,
                foreign: None,
                bounds,
            };
            self.solve_target(resolver, spec, &start)
        };
        let same_versions = SameVersions {
            rules: resolver.rules,
            progress: &*resolver.context.progress,
            solve: &solve,
        };
        same_versions.apply(entries)
    }

    fn start(&self, resolver: &Resolver, spec: &TargetSpec) -> Result<()> {
        resolver.scanner.start_target(if self.options.again {
            Coverage::Every
        } else {
            Coverage::Likely
        });
        check_driver(
            resolver.context,
            self.manifest,
            spec,
            self.unsolved.old.as_ref(),
        )?;
        explain_device_order(resolver.context, self.manifest, spec, &self.options.flags)
    }

    fn target_resolver<'r>(
        &'r self,
        resolver: &'r Resolver,
        spec: &'r TargetSpec,
    ) -> TargetResolver<'r> {
        let is_damaged = self
            .unsolved
            .old
            .as_ref()
            .is_some_and(|old| old.damage().is_some());
        let reason = if is_damaged || self.findings.has_flaw_in(&spec.name) {
            SolveReason::Mend
        } else {
            SolveReason::Update
        };
        TargetResolver {
            resolver,
            manifest: self.manifest,
            options: self.options,
            purpose: self.purpose,
            spec,
            reason,
            without: &[],
            before: None,
            others: &[],
            foreign: None,
            bounds: &[],
            solved_tools: &self.solved_tools,
        }
    }

    fn before(&self, spec: &TargetSpec, without: &[ExtraOrGroup]) -> Option<LockedTarget> {
        earlier_entry(self.unsolved.old.as_ref()?, spec, without)
    }

    /// Only a first lock looks at it. One that cannot be read costs only its pins.
    fn foreign_lock(&self, resolver: &Resolver) -> Option<ForeignLock> {
        if self.unsolved.old.is_some() || self.options.upgrades_any() {
            return None;
        }
        ForeignLock::read(self.manifest.lock_folder()).unwrap_or_else(|error| {
            let message = format!("its pins are not kept: {}", error.headline());
            resolver
                .context
                .progress
                .warn(&Warning::new(WarningCode::NotFollowed, message));
            None
        })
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
