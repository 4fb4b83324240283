//! `resolve`: chooses builds for each target, and writes the lock.

use std::collections::HashSet;

use super::ignored::{shown_for_project, shown_for_target};
use super::lock_diff::LockDiff;
use super::run_time_compilers::run_time_compiler_warning;
use crate::context::Context;
use crate::disk;
use crate::dispatch::BuildDispatch;
use crate::error::Result;
use crate::lock_check::CheckPurpose;
use crate::model::{Warning, WarningCode};
use crate::project::{self, Lock, LockedTarget, Manifest, ManifestEditor, ProjectLease};
use crate::resolver::{LockPlan, Relaxation, ResolveOptions, Resolved};
use crate::target::driver_warnings;

pub struct ResolveOutcome {
    pub resolved: Resolved,
    /// What `--relax` has written into the manifest.
    pub relaxations: Vec<Relaxation>,
    /// The manifest's, the lock's, and then each target's.
    pub warnings: Vec<Warning>,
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
        let mut warnings = shown_for_project(&manifest, resolved.mended.clone());
        for target in resolved.lock.distinct_targets() {
            let entries = resolved.lock.entries_of(&target.name);
            warnings.extend(target_warnings(&manifest, &resolved.lock, entries));
            let compilers = run_time_compiler_warning(context, &resolved, target)?;
            for warning in shown_for_target(&manifest, target, Vec::from_iter(compilers)) {
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
            }
        }
        Ok(Self {
            resolved,
            relaxations: Vec::new(),
            warnings,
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
    if !plan.may_write() {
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
    editor.save()?;
    resolved.save(edited)?;
    ResolveOutcome::new(context, context.manifest()?, resolved)
}

/// The warnings that these entries of one target were locked with, each once. They name the target
/// if the lock has several.
pub(super) fn target_warnings(
    manifest: &Manifest,
    lock: &Lock,
    entries: &[LockedTarget],
) -> Vec<Warning> {
    let is_one_of_several = lock.distinct_targets().nth(1).is_some();
    let mut seen = HashSet::new();
    let mut warnings = Vec::new();
    for entry in entries {
        let mut all = driver_warnings(&entry.hardware());
        all.extend_from_slice(&entry.warnings);
        let mut shown = shown_for_target(manifest, entry, all);
        shown.retain(|one| seen.insert(one.message.clone()));
        for mut warning in shown {
            if is_one_of_several {
                warning.message = format!("target {}: {}", entry.name, warning.message);
            }
            warnings.push(warning);
        }
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::testing::{lock, target};
    use crate::model::WarningCode;

    #[test]
    fn a_warning_names_its_target_only_among_several() {
        let mut laptop = target("laptop", []);
        laptop.warnings = vec![Warning::new(WarningCode::Jit, "slow")];
        let manifest = Manifest::default();
        let alone = lock([laptop.clone()]);
        let several = lock([laptop, target("server", [])]);
        assert_eq!(
            target_warnings(&manifest, &alone, &alone.targets)[0].message,
            "slow"
        );
        assert_eq!(
            target_warnings(&manifest, &several, &alone.targets)[0].message,
            "target laptop: slow"
        );
    }
}
