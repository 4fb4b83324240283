//! `resolve`: chooses builds for each target, and writes the lock.

use std::collections::BTreeSet;

use super::ignored::shown_for_project;
use super::lock_diff::LockDiff;
use super::run_time_compilers::run_time_compiler_warning;
use super::warnings::{WarningCollector, Warnings};
use crate::context::Context;
use crate::disk;
use crate::dispatch::BuildDispatch;
use crate::error::Result;
use crate::lock_check::CheckPurpose;
use crate::model::{PackageName, Warning, WarningCode};
use crate::project::{self, Manifest, ManifestEditor, ProjectLease};
use crate::resolver::{LockPlan, Relaxation, ResolveOptions, Resolved};

pub struct ResolveOutcome {
    pub resolved: Resolved,
    /// What `--relax` has written into the manifest.
    pub relaxations: Vec<Relaxation>,
    /// The manifest's, the lock's, and then each target's.
    pub warnings: Warnings,
    /// The packages of the lock that are frameworks.
    pub frameworks: BTreeSet<PackageName>,
    /// Whether the manifest asks for the environment to follow each edit.
    pub auto_install: bool,
}

/// A lock, and the manifest that it suits.
pub(super) struct ResolvedProject {
    pub manifest: Manifest,
    pub resolved: Resolved,
}

impl ResolveOutcome {
    fn new(context: &Context, manifest: Manifest, mut resolved: Resolved) -> Result<Self> {
        // The lock is saved, and others need not wait while this is printed.
        resolved.lease = None;
        let mut collector = WarningCollector::new(context, &manifest, &resolved);
        for target in resolved.lock.distinct_targets() {
            collector.add_locked(resolved.lock.entries_of(&target.name));
            collector.add_found(
                target,
                run_time_compiler_warning(context, &resolved, target)?,
            );
        }
        collector.add_different_versions()?;
        let warnings = collector.finish();
        let mut frameworks = BTreeSet::new();
        if resolved.has_changed() {
            frameworks = resolved.lock.frameworks(context.rules()?);
        }
        Ok(Self {
            frameworks,
            resolved,
            relaxations: Vec::new(),
            warnings,
            auto_install: manifest.table.auto_install,
        })
    }

    pub fn diff(&self) -> LockDiff<'_> {
        LockDiff::new(self.resolved.old.as_ref(), &self.resolved.lock)
    }
}

pub fn resolve(context: &Context, options: &ResolveOptions) -> Result<ResolveOutcome> {
    let purpose = if options.locked {
        CheckPurpose::Verify
    } else {
        CheckPurpose::Resolve
    };
    if options.dry_run {
        let manifest = context.manifest()?;
        let resolved = solve(context, &manifest, options, purpose)?;
        return ResolveOutcome::new(context, manifest, resolved);
    }
    let ResolvedProject { manifest, resolved } =
        solve_to_save(context, context.manifest()?, options, purpose)?;
    resolved.save(&manifest)?;
    ResolveOutcome::new(context, manifest, resolved)
}

/// Like [`solve`], and if the lock may change, the result holds the project's lease.
pub(super) fn solve_to_save(
    context: &Context,
    manifest: Manifest,
    options: &ResolveOptions,
    purpose: CheckPurpose,
) -> Result<ResolvedProject> {
    let plan = LockPlan::new(context, &manifest, options, purpose)?;
    // Whoever makes a cached environment holds a lease of its own.
    if !plan.may_write() || manifest.cache_folder.is_some() {
        let resolved = carry_out(context, &manifest, plan)?;
        return Ok(ResolvedProject { manifest, resolved });
    }
    // Whoever had the lease may have changed the manifest and the lock.
    let lease = ProjectLease::take(manifest.root(), &*context.progress)?;
    let manifest = context.manifest()?;
    let mut resolved = solve(context, &manifest, options, purpose)?;
    resolved.lease = Some(lease);
    Ok(ResolvedProject { manifest, resolved })
}

/// Writes nothing to the project.
pub(super) fn solve(
    context: &Context,
    manifest: &Manifest,
    options: &ResolveOptions,
    purpose: CheckPurpose,
) -> Result<Resolved> {
    let plan = LockPlan::new(context, manifest, options, purpose)?;
    carry_out(context, manifest, plan)
}

fn carry_out(context: &Context, manifest: &Manifest, plan: LockPlan) -> Result<Resolved> {
    match plan {
        LockPlan::NothingToSolve(resolved) => Ok(resolved),
        LockPlan::Solve(stale) => {
            warn_of_silent_causes(context, manifest, stale.is_upgrade());
            let dispatch = BuildDispatch::new(context, Some(manifest))?;
            stale.solve(&dispatch.resolver())
        }
    }
}

/// What would make a lock other than its user expects, with nothing in it to show why.
fn warn_of_silent_causes(context: &Context, manifest: &Manifest, is_upgrade: bool) {
    let mut warnings = Vec::new();
    if manifest.dependencies.is_empty()
        && manifest.cache_folder.is_none()
        && let Some(file) = project::dependency_files(manifest.root()).taken
    {
        let file = file
            .strip_prefix(manifest.root())
            .unwrap_or(&file)
            .display();
        let message = format!(
            "{} has no dependencies, and {file} is not read; `gpuenv init -r {file}` imports it",
            disk::file_name(&manifest.path)
        );
        warnings.push(Warning::new(WarningCode::Empty, message));
    }
    let of_targets = manifest
        .table
        .targets
        .values()
        .filter_map(|target| target.as_of);
    if let Some(day) = manifest
        .table
        .as_of
        .into_iter()
        .chain(of_targets)
        .next()
        .filter(|_| is_upgrade)
    {
        let message = format!(
            "`as-of` holds packages at the releases of {day}; change or remove it in the manifest for newer ones"
        );
        warnings.push(Warning::new(WarningCode::AsOf, message));
    }
    for warning in shown_for_project(manifest, warnings) {
        if !manifest.warnings.contains(&warning) {
            context.progress.warn(&warning);
        }
    }
}

/// Solves for an edited manifest, and only then saves the edit and the lock.
pub(super) fn resolve_edit(
    context: &Context,
    editor: &ManifestEditor,
    edited: &Manifest,
    options: &ResolveOptions,
) -> Result<ResolveOutcome> {
    let resolved = solve(context, edited, options, CheckPurpose::Use)
        .map_err(|error| error.hint("the manifest and the lock are unchanged"))?;
    if options.dry_run {
        return ResolveOutcome::new(context, edited.clone(), resolved);
    }
    editor.save()?;
    resolved.save(edited)?;
    ResolveOutcome::new(context, context.manifest()?, resolved)
}
