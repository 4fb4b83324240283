//! Which targets of a lock must be solved.

mod entries;
mod resolved;
mod same_versions;
mod stale;

use std::cmp::Reverse;

pub use resolved::Resolved;
use stale::StaleTargets;

use super::options::ResolveOptions;
use super::target::SolvedTools;
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::lock_check::{self, CheckPurpose, CheckRecord, LockChecker, UPDATE_HINT};
use crate::model::{PackageName, PackageSelection, Target};
use crate::project::{Lock, LockedTarget, Manifest};
use crate::target::{LocalTarget, TargetFlags, TargetSpec, target_specs};

/// Making the plan solves nothing, and as a rule needs no request.
pub enum LockPlan<'a> {
    NothingToSolve(Resolved),
    Solve(StaleTargets<'a>),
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
        let mut record = CheckRecord::open(context, manifest.lock_folder(), digest);
        let no_lock = Lock::new(Vec::new());
        let lock = old.as_ref().unwrap_or(&no_lock);
        if options.locked {
            check_is_up_to_date(context, manifest, lock, &specs)?;
        }

        let solves_all = options.again || options.upgrades_any() || lock.damage().is_some();
        let is_up_to_date = |spec: &&TargetSpec| {
            options.locked
                || (!solves_all && spec.changes_with_files(context, manifest, lock).is_empty())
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
            purpose,
            unsolved,
            stale,
            findings,
            specs,
            solved_tools: SolvedTools::default(),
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

/// Conflict markers are left to `resolve`, so that nothing else ends a merge unnoticed.
fn read_lock(
    manifest: &Manifest,
    options: &ResolveOptions,
    purpose: CheckPurpose,
) -> Result<Option<Lock>> {
    let Some(lock) = Lock::salvage(manifest.lock_folder())? else {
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
            Err(damage.error(&Lock::path(manifest.lock_folder())))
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
        for change in spec.changes_with_files(context, manifest, lock) {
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
        let mut tools = lock.targets.iter().flat_map(LockedTarget::all_tools);
        lock.targets.iter().any(|target| target.get(name).is_some())
            || tools.any(|tool| tool.is_called(name))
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
