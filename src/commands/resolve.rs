//! `resolve`: chooses builds for each target, and writes the lock.

use super::lock_diff::LockDiff;
use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::Result;
use crate::model::Warning;
use crate::project::{Lock, LockedTarget, Manifest, ManifestEditor};
use crate::resolver::{LockPlan, ResolveOptions, Resolved};
use crate::target::TargetFlags;

pub struct ResolveOutcome {
    pub resolved: Resolved,
    /// The manifest's, and then each target's.
    pub warnings: Vec<Warning>,
}

impl ResolveOutcome {
    fn new(manifest: Manifest, resolved: Resolved) -> Self {
        let mut warnings = manifest.warnings;
        for target in &resolved.lock.targets {
            warnings.extend(target_warnings(&resolved.lock, target));
        }
        Self { resolved, warnings }
    }

    pub fn diff(&self) -> LockDiff<'_> {
        LockDiff::new(self.resolved.old.as_ref(), &self.resolved.lock)
    }
}

pub fn resolve(context: &Context, options: &ResolveOptions) -> Result<ResolveOutcome> {
    let manifest = context.manifest()?;
    let resolved = solve(context, &manifest, options)?;
    resolved.save(&manifest)?;
    Ok(ResolveOutcome::new(manifest, resolved))
}

/// Writes nothing. The cache and the network are touched only if a target must be solved.
pub(super) fn solve(
    context: &Context,
    manifest: &Manifest,
    options: &ResolveOptions,
) -> Result<Resolved> {
    match LockPlan::new(context, manifest, options)? {
        LockPlan::NothingToSolve(resolved) => Ok(resolved),
        LockPlan::Solve(stale) => {
            let dispatch = BuildDispatch::new(context, Some(manifest))?;
            stale.solve(&dispatch.resolver())
        }
    }
}

/// Solves for an edited manifest, and only then saves the edit and the lock.
pub(super) fn resolve_edit(
    context: &Context,
    editor: &ManifestEditor,
    edited: &Manifest,
    flags: TargetFlags,
) -> Result<ResolveOutcome> {
    let options = ResolveOptions {
        flags,
        ..ResolveOptions::default()
    };
    let resolved = solve(context, edited, &options)
        .map_err(|error| error.hint("the manifest and the lock are unchanged"))?;
    editor.save()?;
    resolved.save(edited)?;
    Ok(ResolveOutcome::new(context.manifest()?, resolved))
}

/// The warnings that a target was locked with. They name it if the lock has several.
pub(super) fn target_warnings(lock: &Lock, target: &LockedTarget) -> Vec<Warning> {
    let mut warnings = target.warnings.clone();
    if lock.distinct_targets().count() > 1 {
        for warning in &mut warnings {
            warning.message = format!("target {}: {}", target.name, warning.message);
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
        let alone = lock([laptop.clone()]);
        let several = lock([laptop.clone(), target("server", [])]);
        assert_eq!(target_warnings(&alone, &laptop)[0].message, "slow");
        assert_eq!(
            target_warnings(&several, &laptop)[0].message,
            "target laptop: slow"
        );
    }
}
