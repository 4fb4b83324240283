//! Which targets of a lock must be solved, and the new lock once they are.

use std::cmp::Reverse;

use super::options::ResolveOptions;
use super::solve_loop::Resolver;
use super::target::TargetResolver;
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{ExtraOrGroup, PackageName, PackageSelection, Target};
use crate::project::{Lock, LockedTarget, Manifest};
use crate::target::{LocalTarget, TargetFlags, TargetSpec, target_specs};

/// The most differences that the error for a stale lock lists.
const MAX_DIFFERENCES: usize = 12;

const UPDATE_HINT: &str = "run `gpuenv resolve`, and commit the lock";

/// A lock that suits the manifest. It has not been written yet.
pub struct Resolved {
    pub lock: Lock,
    pub old: Option<Lock>,
}

impl Resolved {
    pub fn has_changed(&self) -> bool {
        self.old.as_ref() != Some(&self.lock)
    }

    pub fn save(&self, manifest: &Manifest) -> Result<()> {
        if self.has_changed() {
            self.lock.save(manifest.root())?;
        }
        Ok(())
    }
}

/// Making the plan needs no network and no cache, so a lock that is up to date is checked offline.
pub enum LockPlan<'a> {
    NothingToSolve(Resolved),
    Solve(StaleTargets<'a>),
}

pub struct StaleTargets<'a> {
    manifest: &'a Manifest,
    options: &'a ResolveOptions,
    old: Option<Lock>,
    /// The entries of the old lock that are up to date.
    kept: Vec<LockedTarget>,
    stale: Vec<TargetSpec>,
    has_several_targets: bool,
}

impl<'a> LockPlan<'a> {
    pub fn new(
        context: &Context,
        manifest: &'a Manifest,
        options: &'a ResolveOptions,
    ) -> Result<Self> {
        let old = Lock::read(manifest.root())?;
        if options.locked && old.is_none() {
            let error = Error::refusal(ErrorCode::StaleLock, "there is no gpuenv.lock");
            return Err(error.hint(UPDATE_HINT));
        }
        let local = if options.upgrades_any() {
            LocalTarget::Redetect
        } else {
            LocalTarget::Remembered
        };
        let mut specs = target_specs(context, manifest, old.as_ref(), &options.flags, local)?;
        if let Some(lock) = &old {
            if options.locked {
                ignore_what_was_detected(&mut specs, lock, &options.flags);
                check_is_up_to_date(manifest, lock, &specs)?;
                let lock = lock.clone();
                return Ok(Self::NothingToSolve(Resolved { lock, old }));
            }
            check_upgrades_are_known(manifest, lock, &options.upgrade)?;
        }

        // The newest hardware goes first, so that what targets share is never an old GPU's choice.
        specs.sort_by_key(|spec| {
            Reverse((spec.hardware.capabilities().min(), spec.hardware.driver))
        });
        let has_several_targets = specs.len() > 1;
        let (stale, up_to_date): (Vec<_>, Vec<_>) = specs.into_iter().partition(|spec| {
            options.again
                || options.upgrades_any()
                || !spec.changes(manifest, old.as_ref()).is_empty()
        });
        let kept = entries(old.as_ref())
            .iter()
            .filter(|entry| up_to_date.iter().any(|spec| spec.name == entry.name))
            .cloned()
            .collect();
        if stale.is_empty() {
            return Ok(Self::NothingToSolve(resolved(kept, old)));
        }
        Ok(Self::Solve(StaleTargets {
            manifest,
            options,
            old,
            kept,
            stale,
            has_several_targets,
        }))
    }
}

impl StaleTargets<'_> {
    /// Gives each stale target one entry for each way to choose among conflicting extras.
    pub fn solve(self, resolver: &Resolver) -> Result<Resolved> {
        let mut entries = self.kept;
        for spec in &self.stale {
            resolver.scanner.renew_budget();
            let mut python = None;
            for without in self.manifest.forks() {
                let target = TargetResolver {
                    resolver,
                    manifest: self.manifest,
                    options: self.options,
                    spec,
                    without: &without,
                    before: most_alike_entry(self.old.as_ref(), spec, &without),
                    others: &entries,
                };
                let entry = match target.resolve(python) {
                    Err(error) if self.has_several_targets => {
                        return Err(error.about(format!("target {}", spec.name)));
                    }
                    entry => entry?,
                };
                python = Some(entry.python);
                entries.push(entry);
            }
        }
        Ok(resolved(entries, self.old))
    }
}

fn entries(lock: Option<&Lock>) -> &[LockedTarget] {
    lock.map_or(&[], |lock| &lock.targets)
}

fn resolved(mut entries: Vec<LockedTarget>, old: Option<Lock>) -> Resolved {
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    let lock = Lock::new(entries);
    Resolved { lock, old }
}

/// The target's entry that leaves out the same extras and groups, else its last.
fn most_alike_entry<'l>(
    lock: Option<&'l Lock>,
    spec: &TargetSpec,
    without: &[ExtraOrGroup],
) -> Option<&'l LockedTarget> {
    let of_target = entries(lock).iter().filter(|entry| entry.name == spec.name);
    of_target.max_by_key(|entry| entry.without == without)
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

fn check_is_up_to_date(manifest: &Manifest, lock: &Lock, specs: &[TargetSpec]) -> Result<()> {
    let mut differences = Vec::new();
    for spec in specs {
        for change in spec.changes(manifest, Some(lock)) {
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
    if differences.len() > MAX_DIFFERENCES {
        let more = differences.split_off(MAX_DIFFERENCES - 1).len();
        differences.push(format!("and {more} more"));
    }
    let message = format!("gpuenv.lock is out of date\n\n{}", differences.join("\n"));
    Err(Error::refusal(ErrorCode::StaleLock, message).hint(UPDATE_HINT))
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
    use crate::testing::{locked_target, target_spec};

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
        let error = check_is_up_to_date(&manifest, &lock, &[target_spec()]).unwrap_err();
        assert!(error.message.ends_with("\nand 9 more"), "{error}");
    }
}
