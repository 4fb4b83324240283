//! Which targets of a lock must be solved, and the new lock once they are.

use std::cmp::Reverse;

use super::options::ResolveOptions;
use super::solve_loop::Resolver;
use super::target::{SolveReason, TargetResolver, earlier_entry};
use crate::build::has_file_changed;
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::lock_check::{
    self, CheckPurpose, CheckRecord, Findings, IndexChange, LockChecker, UPDATE_HINT,
    searched_indexes,
};
use crate::model::{PackageName, PackageSelection, Target, Warning, WarningCode};
use crate::project::{Lock, LockedTarget, Manifest, ProjectLease, TargetName};
use crate::target::{LocalTarget, TargetChange, TargetFlags, TargetSpec, target_specs};

/// A lock that suits the manifest. It has not been written yet.
pub struct Resolved {
    pub lock: Lock,
    pub old: Option<Lock>,
    /// Says what was wrong with the old lock, if this one mends it.
    pub mended: Option<Warning>,
    /// Held from before the old lock was read, unless the caller holds it.
    pub lease: Option<ProjectLease>,
    pub record: CheckRecord,
}

impl Resolved {
    pub fn has_changed(&self) -> bool {
        let old = self.old.as_ref();
        old.is_none_or(|old| old.damage().is_some() || old.targets != self.lock.targets)
    }

    pub fn save(&self, manifest: &Manifest) -> Result<()> {
        let mut digest = self.old.as_ref().and_then(Lock::digest);
        if self.has_changed() {
            if let Some(lease) = &self.lease {
                lease.ensure_held()?;
            }
            digest = Some(self.lock.save(manifest.root())?);
        }
        self.record.save(digest);
        Ok(())
    }
}

/// Making the plan solves nothing, and as a rule needs no request.
pub enum LockPlan<'a> {
    NothingToSolve(Resolved),
    Solve(StaleTargets<'a>),
}

pub struct StaleTargets<'a> {
    manifest: &'a Manifest,
    options: &'a ResolveOptions,
    /// Its lock has the entries of the old one that stay as they are.
    unsolved: Resolved,
    stale: Vec<TargetSpec>,
    findings: Findings,
    has_several_targets: bool,
}

impl<'a> LockPlan<'a> {
    pub fn new(
        context: &Context,
        manifest: &'a Manifest,
        options: &'a ResolveOptions,
        purpose: CheckPurpose,
    ) -> Result<Self> {
        let old = read_lock(manifest, options, purpose)?;
        let specs = specs_for(context, manifest, options, old.as_ref())?;
        let digest = old.as_ref().and_then(Lock::digest);
        let mut record = CheckRecord::open(context, manifest.root(), digest);
        let no_lock = Lock::new(Vec::new());
        let lock = old.as_ref().unwrap_or(&no_lock);
        if options.locked {
            check_is_up_to_date(context, manifest, lock, &specs)?;
        }

        let solves_all = options.again || options.upgrades_any() || lock.damage().is_some();
        let is_up_to_date = |spec: &&TargetSpec| {
            options.locked || (!solves_all && changes(context, manifest, lock, spec).is_empty())
        };
        let mut kept: Vec<_> = specs
            .iter()
            .filter(is_up_to_date)
            .map(|spec| &spec.name)
            .collect();
        let checker = LockChecker::new(context, manifest, lock, purpose);
        let mut findings = checker.check(&kept, &mut record)?;
        if options.locked {
            findings.refuse()?;
        } else if purpose == CheckPurpose::Install {
            check_indexes_are_declared(&findings)?;
        }
        for spec in specs.iter().filter(|spec| !kept.contains(&&spec.name)) {
            if lock.damage().is_none() {
                findings
                    .flaws
                    .extend(lock_check::first_flaw(lock, &spec.name));
            }
        }
        kept.retain(|name| !findings.concerns(name));

        let stale = specs.iter().filter(|spec| !kept.contains(&&spec.name));
        let stale: Vec<_> = stale.cloned().collect();
        let entries = kept.iter().flat_map(|name| lock.entries_of(name));
        let unsolved = Resolved {
            lock: Lock::new(entries.cloned().collect()),
            old,
            mended: None,
            lease: None,
            record,
        };
        if stale.is_empty() {
            return Ok(Self::NothingToSolve(unsolved));
        }
        Ok(Self::Solve(StaleTargets {
            manifest,
            options,
            unsolved,
            stale,
            findings,
            has_several_targets: specs.len() > 1,
        }))
    }

    /// Might carrying it out change the lock?
    pub fn may_write(&self) -> bool {
        match self {
            Self::NothingToSolve(resolved) => resolved.has_changed(),
            Self::Solve(_) => true,
        }
    }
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
        resolved.mended = mended.filter(|_| resolved.has_changed());
        Ok(resolved)
    }

    /// Gives a target one entry for each way to choose among conflicting extras.
    fn solve_target(
        &self,
        resolver: &Resolver,
        spec: &TargetSpec,
        entries: &mut Vec<LockedTarget>,
    ) -> Result<()> {
        resolver.scanner.renew_budget();
        let old = self.unsolved.old.as_ref();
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

/// Conflict markers are left to `resolve`, so that nothing else ends a merge unnoticed.
fn read_lock(
    manifest: &Manifest,
    options: &ResolveOptions,
    purpose: CheckPurpose,
) -> Result<Option<Lock>> {
    let Some(lock) = Lock::salvage(manifest.root())? else {
        if options.locked {
            let error = Error::refusal(ErrorCode::StaleLock, "there is no gpuenv.lock");
            return Err(error.hint(UPDATE_HINT));
        }
        return Ok(None);
    };
    match lock.damage() {
        Some(damage)
            if options.locked || (damage.is_conflict() && purpose != CheckPurpose::Resolve) =>
        {
            Err(damage.error(&Lock::path(manifest.root())))
        }
        _ => Ok(Some(lock)),
    }
}

/// The targets that the lock must have, in the order in which to solve them.
fn specs_for(
    context: &Context,
    manifest: &Manifest,
    options: &ResolveOptions,
    old: Option<&Lock>,
) -> Result<Vec<TargetSpec>> {
    let local = if options.upgrades_any() {
        LocalTarget::Redetect
    } else {
        LocalTarget::Remembered
    };
    let mut specs = target_specs(context, manifest, old, &options.flags, local)?;
    if let Some(lock) = old {
        if options.locked {
            ignore_what_was_detected(&mut specs, lock, &options.flags);
            return Ok(specs);
        }
        check_upgrades_are_known(manifest, lock, &options.upgrade)?;
    }
    // The newest hardware goes first, so that what targets share is never an old GPU's choice.
    specs.sort_by_key(|spec| Reverse((spec.hardware.capabilities().min(), spec.hardware.driver)));
    Ok(specs)
}

fn changes(
    context: &Context,
    manifest: &Manifest,
    lock: &Lock,
    spec: &TargetSpec,
) -> Vec<TargetChange> {
    let mut changes = spec.changes(manifest, Some(lock));
    let entries = lock.entries_of(&spec.name).iter();
    let mut packages = entries.flat_map(|entry| &entry.packages);
    if let Some(package) = packages.find(|one| has_file_changed(context, manifest.root(), one)) {
        changes.push(TargetChange::LocalFile(package.name.clone()));
    }
    changes
}

/// The index may be in a teammate's own settings. An install must not take a public package of the
/// same name in its place unasked.
fn check_indexes_are_declared(findings: &Findings) -> Result<()> {
    for (_, change) in &findings.index_changes {
        if let IndexChange::Undeclared(..) = change {
            return Err(
                Error::input(ErrorCode::UnknownIndex, format!("the lock {change}"))
                    .hint("declare it there; or, to use the other indexes, run `gpuenv resolve`"),
            );
        }
    }
    Ok(())
}

/// `--locked --gpu a100` on a CI runner must not fail over that runner's own glibc or driver.
fn ignore_what_was_detected(specs: &mut [TargetSpec], lock: &Lock, flags: &TargetFlags) {
    let local = specs
        .iter_mut()
        .find(|spec| spec.name.as_str() == Target::LOCAL);
    if let Some(spec) = local
        && let Some(locked) = lock.get(Target::LOCAL)
    {
        spec.hardware.glibc = flags.glibc.unwrap_or(locked.glibc);
        if spec.hardware.driver.is_some() {
            spec.hardware.driver = flags.driver.or(locked.driver);
        }
    }
}

fn check_is_up_to_date(
    context: &Context,
    manifest: &Manifest,
    lock: &Lock,
    specs: &[TargetSpec],
) -> Result<()> {
    let mut differences = Vec::new();
    for spec in specs {
        for change in changes(context, manifest, lock, spec) {
            differences.push(format!("target {} {change}", spec.name));
        }
    }
    for target in lock.distinct_targets() {
        if !specs.iter().any(|spec| spec.name == target.name) {
            differences.push(format!(
                "target {} is no longer in the manifest",
                target.name
            ));
        }
    }
    if differences.is_empty() {
        return Ok(());
    }
    Err(lock_check::stale_lock(differences))
}

fn check_upgrades_are_known(
    manifest: &Manifest,
    lock: &Lock,
    upgrade: &PackageSelection,
) -> Result<()> {
    let PackageSelection::Only(names) = upgrade else {
        return Ok(());
    };
    let is_known = |name: &PackageName| {
        let mut dependencies = manifest.dependencies.iter();
        lock.targets.iter().any(|target| target.get(name).is_some())
            || dependencies.any(|(_, dependency)| dependency.name() == name)
    };
    match names.iter().find(|name| !is_known(name)) {
        Some(name) => Err(Error::usage(format!(
            "{name} is not in the lock, so it cannot be upgraded"
        ))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Glibc;
    use crate::testing::{Workspace, locked_target, target_spec};

    /// The glibc that `--locked` compares with the lock's 2.28, on a machine that has 2.39.
    fn compared_glibc(flags: &TargetFlags) -> Glibc {
        let mut specs = [target_spec()];
        specs[0].hardware.glibc = Glibc(39);
        ignore_what_was_detected(&mut specs, &Lock::new(vec![locked_target(&[])]), flags);
        specs[0].hardware.glibc
    }

    #[test]
    fn locked_ignores_the_glibc_of_the_machine_that_checks() {
        assert_eq!(compared_glibc(&TargetFlags::default()), Glibc(28));
    }

    #[test]
    fn locked_compares_a_glibc_that_a_flag_gives() {
        let flags = TargetFlags {
            glibc: Some(Glibc(17)),
            ..TargetFlags::default()
        };
        assert_eq!(compared_glibc(&flags), Glibc(17));
    }

    #[test]
    fn a_long_list_of_differences_is_cut_short() {
        let dependencies: Vec<_> = (0..20).map(|number| format!("p{number}")).collect();
        let source = format!("dependencies = {dependencies:?}");
        let manifest = Manifest::parse("/project/gpuenv.toml".as_ref(), source).unwrap();
        let lock = Lock::new(vec![locked_target(&[])]);
        let context = &Workspace::new().context;
        let error = check_is_up_to_date(context, &manifest, &lock, &[target_spec()]).unwrap_err();
        assert!(error.message.ends_with("\nand 9 more"), "{error}");
    }
}
