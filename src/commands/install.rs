//! `install`: resolves if need be, and makes the environment match the lock.

use std::collections::BTreeSet;

use super::build_tools::record_build_tools;
use super::ignored::shown_for_target;
use super::obstacles::obstacles;
use super::relax::relax;
use super::resolve::{ResolvedProject, solve, solve_to_save};
use super::run_time_compilers::run_time_compiler_warning;
use super::warnings::{WarningCollector, Warnings};
use crate::context::Context;
use crate::disk::TempPath;
use crate::dispatch::BuildDispatch;
use crate::error::{Error, ErrorCode, Result};
use crate::install::{InstallOptions, InstalledTarget, choose_targets, install_targets};
use crate::lock_check::{CheckPurpose, SwapCheck};
use crate::model::{ExtraOrGroup, PackageName, Target};
use crate::project::{Lock, Manifest};
use crate::resolver::{Relaxation, ResolveOptions};
use crate::{doctor, target};

/// How often the lock is solved again after a wheel has turned out not to run, or not to fit.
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
    pub relaxations: Vec<Relaxation>,
    pub targets: Vec<InstalledTarget>,
    /// The manifest's, the lock's, and then each target's.
    pub warnings: Warnings,
    /// The lock's frameworks, if a target is installed for the first time.
    pub frameworks: BTreeSet<PackageName>,
    manifest: Manifest,
    /// The context goes on using this cache, which is removed when it is dropped.
    _temporary_cache: Option<TempPath>,
}

impl InstallOutcome {
    pub fn has_changed(&self) -> bool {
        let mut reports = self.targets.iter().map(|installed| &installed.report);
        self.wrote_lock
            || reports.any(|report| !report.link_modes.is_empty() || !report.changes.is_empty())
    }
}

struct Installed {
    project: ResolvedProject,
    targets: Vec<InstalledTarget>,
}

pub fn install(context: &mut Context, request: &InstallCommandOptions) -> Result<InstallOutcome> {
    let mut manifest = context.manifest()?;
    context.settings.compile_bytecode |= request.compile_bytecode;
    let mut temporary_cache = None;
    if request.no_cache {
        // Beside the environment, so that its files can be linked and need not be copied.
        let cache = TempPath::folder(&context.environments(manifest.root()).folder)?;
        context.replace_cache(cache.path());
        temporary_cache = Some(cache);
    }

    let options = &request.options;
    let mut relaxations = Vec::new();
    if options.resolve.relax {
        relaxations = relax(context, &options.resolve)?.relaxations;
        manifest = context.manifest()?;
    }
    Ok(InstallOutcome {
        relaxations,
        _temporary_cache: temporary_cache,
        ..install_manifest(context, manifest, options)?
    })
}

/// For `run --sync` and `auto-install`: an install that keeps the extras and groups which the
/// environment has. `also` joins them.
pub fn update(
    context: &Context,
    mut options: InstallOptions,
    also: Option<ExtraOrGroup>,
) -> Result<InstallOutcome> {
    let manifest = context.manifest()?;
    let environments = context.environments(manifest.root());
    let flags = &options.resolve.flags;
    let name = options
        .target
        .as_deref()
        .or(flags.any().then_some(Target::LOCAL));
    let mut named = Vec::new();
    if let Ok(Some(lock)) = Lock::read(manifest.root())
        && let Ok(target) = target::select_installed(context, &lock, name, &environments)
        && let Some(generation) = environments.current(target.name.as_str())
    {
        options.target = Some(target.name.to_string());
        named = generation.state.extras_and_groups;
    }
    if let Some(also) = also {
        let conflicts = manifest.conflicts.iter().filter(|set| set.contains(&also));
        let rivals: Vec<_> = conflicts.flatten().collect();
        named.retain(|one| !rivals.contains(&one));
        named.push(also);
    }
    named.retain(|one| manifest.extras_and_groups.contains(one));
    options.extras_and_groups.named = named;
    install_manifest(context, manifest, &options)
}

pub(super) fn install_manifest(
    context: &Context,
    manifest: Manifest,
    options: &InstallOptions,
) -> Result<InstallOutcome> {
    let Installed {
        project,
        mut targets,
    } = resolve_and_install(context, manifest, options)?;
    let ResolvedProject {
        manifest,
        mut resolved,
    } = project;
    if !options.resolve.locked && !options.dry_run {
        record_build_tools(context, &manifest, &mut resolved, &mut targets)?;
    }
    let wrote_lock = resolved.has_changed() && !options.dry_run;
    if !wrote_lock {
        resolved.mended = None;
    }
    let mut collector = WarningCollector::new(context, &manifest, &resolved);
    for InstalledTarget { target, report } in &targets {
        collector.add_locked([target]);
        collector.add_found(target, report.warnings.clone());
        collector.add_found(
            target,
            run_time_compiler_warning(context, &resolved, target)?,
        );
    }
    if resolved.has_changed() {
        collector.add_different_versions()?;
    }
    let warnings = collector.finish();
    let mut frameworks = BTreeSet::new();
    if targets.iter().any(|installed| installed.report.is_first()) {
        frameworks = resolved.lock.frameworks(context.rules()?);
    }
    Ok(InstallOutcome {
        frameworks,
        wrote_lock: wrote_lock && manifest.cache_folder.is_none(),
        relaxations: Vec::new(),
        targets,
        warnings,
        manifest,
        _temporary_cache: None,
    })
}

/// The install's own warnings, and what would keep the new environment from working here. It is a
/// step of its own, so that what was installed can be shown even if a check fails.
pub fn warnings(
    context: &Context,
    outcome: &InstallOutcome,
    options: &InstallOptions,
) -> Result<Warnings> {
    let mut warnings = outcome.warnings.clone();
    // A dry run leaves nothing to check. With `--all-targets`, most are for other machines.
    if !options.dry_run && !options.all_targets {
        for InstalledTarget { target, report } in &outcome.targets {
            let mut found = obstacles(context, target)?;
            found.extend(doctor::shadowed_library_warnings(
                context,
                &report.environment,
            )?);
            warnings.extend(shown_for_target(&outcome.manifest, target, found));
        }
    }
    Ok(warnings)
}

/// What a wheel's own bytes show can call for another solve, and another try.
fn resolve_and_install(
    context: &Context,
    manifest: Manifest,
    options: &InstallOptions,
) -> Result<Installed> {
    // A mistyped extra is worth no solve.
    options.extras_and_groups.select(&manifest)?;
    let mut project = resolve_for(context, manifest, options, &options.resolve)?;
    let mut retries = if options.resolve.locked {
        0
    } else {
        MAX_RETRIES
    };
    loop {
        let error = match install_lock(context, options, &project) {
            Ok(targets) => return Ok(Installed { project, targets }),
            Err(error) => error,
        };
        let ResolvedProject { manifest, resolved } = project;
        if error.code == ErrorCode::StaleLock {
            resolved.record.save_failed_install();
        }
        if retries == 0 || !matches!(error.code, ErrorCode::DoesNotRun | ErrorCode::StaleLock) {
            return Err(error);
        }
        // The wheel has just been read, so a new solve knows what this one did not.
        let note = format!("{}; solving again", error.headline());
        context.progress.note(&note);
        let again = ResolveOptions {
            again: error.code == ErrorCode::DoesNotRun,
            ..options.resolve.clone()
        };
        drop(resolved.lease);
        project = resolve_for(context, manifest, options, &again)?;
        if project.resolved.lock.targets == resolved.lock.targets {
            return Err(with_last_resort(error));
        }
        retries -= 1;
    }
}

/// The solver was told other requirements than a package turned out to have.
fn with_last_resort(error: Error) -> Error {
    if error.code != ErrorCode::StaleLock {
        return error;
    }
    let hint = "a package's files ask for more than its published metadata: add that to \
                `constraints`, or lift it with `overrides`";
    Error {
        hints: vec![hint.to_owned()],
        ..error
    }
}

fn resolve_for(
    context: &Context,
    manifest: Manifest,
    install: &InstallOptions,
    options: &ResolveOptions,
) -> Result<ResolvedProject> {
    let purpose = if options.locked {
        CheckPurpose::InstallLocked
    } else {
        CheckPurpose::Install
    };
    if install.dry_run {
        let resolved = solve(context, &manifest, options, purpose)?;
        return Ok(ResolvedProject { manifest, resolved });
    }
    solve_to_save(context, manifest, options, purpose)
}

fn install_lock(
    context: &Context,
    options: &InstallOptions,
    project: &ResolvedProject,
) -> Result<Vec<InstalledTarget>> {
    let ResolvedProject { manifest, resolved } = project;
    let targets = choose_targets(context, &resolved.lock, options)?;
    let selected = options
        .extras_and_groups
        .select_in(manifest, &resolved.lock, &targets)?;
    let dispatch = BuildDispatch::new(context, Some(manifest))?;
    let preparer = dispatch.preparer();
    let reports = install_targets(&preparer, manifest, options, resolved, &targets, &selected)?;
    let mut installed = Vec::new();
    for (chosen, report) in targets.into_iter().zip(reports) {
        let target = resolved.lock.entry_with(&chosen.name, &selected)?;
        let check = SwapCheck {
            context,
            manifest,
            options,
            target,
        };
        if !options.dry_run {
            check.run_on_installed()?;
        }
        let target = target.clone();
        installed.push(InstalledTarget { target, report });
    }
    Ok(installed)
}
