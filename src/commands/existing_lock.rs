//! The lock, for the commands that read it and never write it.

use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::lock_check::{self, CheckPurpose, CheckRecord, Findings, LockChecker};
use crate::project::{Lock, LockedTarget, Manifest, TargetName};
use crate::target::{LocalTarget, TargetFlags, select_only_or_suitable, target_specs};
use crate::text;

pub fn read_lock(manifest: &Manifest) -> Result<Lock> {
    Lock::read(manifest.root())?.ok_or_else(|| {
        Error::refusal(ErrorCode::NoLock, "there is no gpuenv.lock yet")
            .hint("run `gpuenv resolve`")
    })
}

/// The lock, for `tree` and `why`. They show one that is out of date, but none that is wrong.
pub fn read_lock_to_show(context: &Context, manifest: &Manifest) -> Result<Lock> {
    let lock = read_lock(manifest)?;
    let mut up_to_date = Vec::new();
    let mut flaws = Vec::new();
    for name in lock.distinct_targets().map(|target| &target.name) {
        let is_wanted = manifest.declared(name.as_str()).is_some() || *name == TargetName::local();
        let is_as_asked = || {
            let asked = manifest.asked(name.as_str());
            let mut entries = lock.entries_of(name).iter();
            entries.all(|entry| entry.asked.is_same_as(&asked))
        };
        if is_wanted && is_as_asked() {
            up_to_date.push(name);
        } else {
            flaws.extend(lock_check::first_flaw(&lock, name));
        }
    }
    let mut findings = check(context, manifest, &lock, &up_to_date, CheckPurpose::Show)?;
    findings.flaws.extend(flaws);
    findings.refuse()?;
    Ok(lock)
}

/// Refuses a target that is out of date or wrong, for a command that hands its packages on.
pub fn check_target(
    context: &Context,
    manifest: &Manifest,
    lock: &Lock,
    target: &TargetName,
) -> Result<()> {
    let flags = TargetFlags::default();
    let specs = target_specs(
        context,
        manifest,
        Some(lock),
        &flags,
        LocalTarget::Remembered,
    )?;
    let Some(spec) = specs.iter().find(|spec| spec.name == *target) else {
        let flaws = Vec::from_iter(lock_check::first_flaw(lock, target));
        return Findings {
            flaws,
            ..Findings::default()
        }
        .refuse();
    };
    if let Some(change) = spec.changes_with_files(context, manifest, lock).first() {
        let message = format!("gpuenv.lock is out of date: target {target} {change}");
        return Err(Error::refusal(ErrorCode::StaleLock, message).hint("run `gpuenv resolve`"));
    }
    check(context, manifest, lock, &[target], CheckPurpose::Use)?.refuse()
}

fn check(
    context: &Context,
    manifest: &Manifest,
    lock: &Lock,
    targets: &[&TargetName],
    purpose: CheckPurpose,
) -> Result<Findings> {
    let mut record = CheckRecord::open(context, manifest.root(), lock.digest());
    LockChecker::new(context, manifest, lock, purpose).check(targets, &mut record)
}

/// The entries of the target that `--target` or the settings name, or else all of the lock's.
pub fn named_or_all<'a>(
    context: &Context,
    lock: &'a Lock,
    name: Option<&str>,
) -> Result<Vec<&'a LockedTarget>> {
    let Some(name) = name.or(context.settings.target.as_deref()) else {
        return Ok(lock.targets.iter().collect());
    };
    Ok(lock.entries_of(&lock.named(name)?.name).iter().collect())
}

/// The target that is named, else the one that suits this machine, else the first that has a GPU.
/// The user is told of the others.
pub fn target_to_show<'a>(
    context: &Context,
    lock: &'a Lock,
    name: Option<&str>,
) -> Result<&'a LockedTarget> {
    if let Some(name) = name.or(context.settings.target.as_deref()) {
        return lock.named(name);
    }
    let shown = match select_only_or_suitable(context, lock, None) {
        Ok(suitable) => suitable,
        Err(error) => lock
            .distinct_targets()
            .min_by_key(|target| target.is_cpu())
            .ok_or(error)?,
    };
    let mut others: Vec<_> = lock.distinct_targets().map(|target| &target.name).collect();
    others.retain(|other| **other != shown.name);
    if !others.is_empty() {
        let note = format!(
            "This is target {}; --target also takes {}",
            shown.name,
            text::list(others)
        );
        context.progress.note(&note);
    }
    Ok(shown)
}
