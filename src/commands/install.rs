//! `install`: resolves if need be, and makes the environment match the lock.

use std::collections::BTreeSet;

use super::obstacles::obstacles;
use super::resolve::{solve, target_warnings};
use crate::context::Context;
use crate::disk::TempPath;
use crate::dispatch::BuildDispatch;
use crate::doctor;
use crate::error::{ErrorCode, Result};
use crate::install::{InstallOptions, InstallReport, choose_targets, install_targets};
use crate::model::{ExtraOrGroup, Warning};
use crate::project::{LockedTarget, Manifest};
use crate::resolver::{ResolveOptions, Resolved};

/// How often the lock is solved again after a wheel has turned out not to run.
const MAX_RETRIES: usize = 2;

/// The options of an install, and those that change the settings under which it runs.
pub struct InstallCommandOptions {
    pub options: InstallOptions,
    /// Use an empty cache, and remove it afterwards.
    pub no_cache: bool,
    pub compile_bytecode: bool,
}

pub struct InstallOutcome {
    pub wrote_lock: bool,
    pub targets: Vec<InstalledTarget>,
    /// The manifest's, and then each target's.
    warnings: Vec<Warning>,
    /// The context goes on using this cache, which is removed when it is dropped.
    _temporary_cache: Option<TempPath>,
}

pub struct InstalledTarget {
    pub target: LockedTarget,
    pub report: InstallReport,
}

pub fn install(context: &mut Context, request: &InstallCommandOptions) -> Result<InstallOutcome> {
    let manifest = context.manifest()?;
    context.settings.compile_bytecode |= request.compile_bytecode;
    let mut temporary_cache = None;
    if request.no_cache {
        // Beside the environment, so that its files can be linked and need not be copied.
        let cache = TempPath::folder(&context.environments(manifest.root()).folder)?;
        context.replace_cache(cache.path());
        temporary_cache = Some(cache);
    }

    let (resolved, reports) = resolve_and_install(context, &manifest, &request.options)?;
    let mut targets = Vec::new();
    let mut warnings = manifest.warnings;
    for report in reports {
        let target = resolved.lock.named(&report.target)?.clone();
        warnings.extend(target_warnings(&resolved.lock, &target));
        warnings.extend_from_slice(&report.warnings);
        targets.push(InstalledTarget { target, report });
    }
    Ok(InstallOutcome {
        wrote_lock: resolved.has_changed() && !request.options.dry_run,
        targets,
        warnings,
        _temporary_cache: temporary_cache,
    })
}

/// The install's own warnings, and what would keep the new environment from working here. It is a
/// step of its own, so that what was installed can be shown even if a check fails.
pub fn warnings(
    context: &Context,
    outcome: &InstallOutcome,
    options: &InstallOptions,
) -> Result<Vec<Warning>> {
    let mut warnings = outcome.warnings.clone();
    // A dry run leaves nothing to check. With `--all-targets`, most are for other machines.
    if !options.dry_run && !options.all_targets {
        for InstalledTarget { target, report } in &outcome.targets {
            warnings.extend(obstacles(context, target)?);
            warnings.extend(doctor::shadowed_library_warnings(
                context,
                &report.environment,
            )?);
        }
    }
    Ok(warnings)
}

fn resolve_and_install(
    context: &Context,
    manifest: &Manifest,
    options: &InstallOptions,
) -> Result<(Resolved, Vec<InstallReport>)> {
    let selected = options.extras_and_groups.select(manifest)?;
    let mut resolved = solve(context, manifest, &options.resolve)?;
    let mut retries = if options.resolve.locked {
        0
    } else {
        MAX_RETRIES
    };
    loop {
        let error = match install_lock(context, manifest, options, &resolved, &selected) {
            Ok(reports) => return Ok((resolved, reports)),
            Err(error) if error.code == ErrorCode::DoesNotRun && retries > 0 => error,
            Err(error) => return Err(error),
        };
        // The wheel has just been scanned, so a new solve passes it over.
        let note = format!("{}; solving again", error.message);
        context.progress.note(&note);
        let again = ResolveOptions {
            again: true,
            ..options.resolve.clone()
        };
        let next = solve(context, manifest, &again)?;
        if next.lock == resolved.lock {
            return Err(error);
        }
        resolved = next;
        retries -= 1;
    }
}

fn install_lock(
    context: &Context,
    manifest: &Manifest,
    options: &InstallOptions,
    resolved: &Resolved,
    selected: &BTreeSet<ExtraOrGroup>,
) -> Result<Vec<InstallReport>> {
    let targets = choose_targets(context, &resolved.lock, options)?;
    let dispatch = BuildDispatch::new(context, Some(manifest))?;
    install_targets(
        &dispatch.preparer(),
        manifest,
        options,
        resolved,
        &targets,
        selected,
    )
}
