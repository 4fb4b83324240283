//! Which targets of a lock to install, and what is left to do once they are.

use std::collections::BTreeSet;
use std::time::Instant;

use super::options::InstallOptions;
use super::preparer::Preparer;
use super::report::InstallReport;
use super::seed::pip_name;
use super::sync::sync_target;
use crate::context::Context;
use crate::env::{self, Retirer};
use crate::error::{Error, Result};
use crate::model::{ExtraOrGroup, PackageSelection, Target};
use crate::project::{Lock, LockedTarget, Manifest};
use crate::resolver::Resolved;
use crate::{machine, target};

/// Every target for this platform, or the one that is named, or the one that suits this machine.
pub fn choose_targets<'l>(
    context: &Context,
    lock: &'l Lock,
    options: &InstallOptions,
) -> Result<Vec<&'l LockedTarget>> {
    let platform = machine::platform();
    let chosen: Vec<_> = if options.all_targets {
        lock.distinct_targets()
            .filter(|target| target.platform == platform)
            .collect()
    } else {
        let mut name = options.target.as_deref();
        if name.is_none() && options.resolve.flags.any() {
            name = Some(Target::LOCAL);
        }
        vec![target::select(context, lock, name)?]
    };
    if let Some(first) = chosen.first().copied().or(lock.targets.first())
        && first.platform != platform
    {
        let message = format!(
            "target {} is for {}, and this machine is {platform}",
            first.name, first.platform
        );
        return Err(Error::usage(message)
            .hint("`gpuenv export` writes it in a form that other installers read"));
    }
    Ok(chosen)
}

/// Installs `targets` of a resolved lock. Unless it is a dry run, this also writes the lock, points
/// `.venv` at one of them, and removes the generations that nothing uses.
pub fn install_targets(
    preparer: &Preparer,
    manifest: &Manifest,
    options: &InstallOptions,
    resolved: &Resolved,
    targets: &[&LockedTarget],
    selected: &BTreeSet<ExtraOrGroup>,
) -> Result<Vec<InstallReport>> {
    check_reinstall_names(manifest, options, resolved, targets, selected)?;
    let mut reports = Vec::new();
    for target in targets {
        let entry = resolved.lock.entry_with(&target.name, selected)?;
        let started = Instant::now();
        let mut report = sync_target(preparer, manifest, options, resolved, entry, selected)?;
        report.duration = started.elapsed();
        reports.push(report);
    }
    if options.dry_run {
        return Ok(reports);
    }

    // The lock is written last, so that an install that fails leaves it as it was.
    resolved.save(manifest)?;
    let context = preparer.context;
    let environments = context.environments(manifest.lock_folder());
    if let Some(report) = target_for_venv(context, &resolved.lock, options, &mut reports) {
        let retirer = Retirer::new(&environments, Some(context.cache()?));
        let warning = env::link_venv(&environments, &report.target);
        report.warnings.extend(warning);
        report.warnings.extend(retirer.tidy());
    }
    context.store()?.remove_stale_temp_files();
    Ok(reports)
}

/// Refuses a name that `--reinstall` would pass over, since it is most likely misspelled.
fn check_reinstall_names(
    manifest: &Manifest,
    options: &InstallOptions,
    resolved: &Resolved,
    targets: &[&LockedTarget],
    selected: &BTreeSet<ExtraOrGroup>,
) -> Result<()> {
    let PackageSelection::Only(names) = &options.reinstall else {
        return Ok(());
    };
    let mut known = BTreeSet::from([pip_name()]);
    known.extend(manifest.own_package().map(|own| own.name));
    for target in targets {
        let entry = resolved.lock.entry_with(&target.name, selected)?;
        known.extend(entry.selected(selected).map(|package| package.name.clone()));
    }
    let Some(unknown) = names.difference(&known).next() else {
        return Ok(());
    };
    let message = format!("--reinstall names {unknown}, which this install does not include");
    Err(Error::usage(message).hint(format!(
        "`gpuenv tree` lists the locked packages. For one that you added with pip, \
         use `pip install --force-reinstall {unknown}`"
    )))
}

/// Of the installed targets, the one that suits this machine, else the last.
fn target_for_venv<'r>(
    context: &Context,
    lock: &Lock,
    options: &InstallOptions,
    reports: &'r mut [InstallReport],
) -> Option<&'r mut InstallReport> {
    if options.all_targets
        && let Ok(suitable) = target::select(context, lock, None)
        && let Some(index) = reports
            .iter()
            .position(|report| report.target == suitable.name.as_str())
    {
        return reports.get_mut(index);
    }
    reports.last_mut()
}
