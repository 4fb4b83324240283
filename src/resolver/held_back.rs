//! Warnings for direct dependencies that the hardware, or one of gpuenv's rules, keeps below their
//! newest release.

mod cause;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use self::cause::{Cause, Causes};
use super::candidates::Candidates;
use super::solve_loop::Resolver;
use crate::cuda::Toolkit;
use crate::error::{ErrorCode, Result};
use crate::model::{IncompatibleBuild, PackageName, Warning, WarningCode, is_pinned};
use crate::solve::{self, Pin, Preferences, Solution, SolveMode, SolverTask};
use crate::text;

/// A solution by the packages' own requirements alone, with its pins by the manifest's names.
struct Unrestricted<'s> {
    solution: &'s Solution,
    by_names: FxHashMap<&'s BTreeSet<PackageName>, &'s Pin>,
}

impl<'s> Unrestricted<'s> {
    fn new(solution: &'s Solution) -> Self {
        let by_names = solution.pins.iter().map(|pin| (&pin.asked_as, pin));
        Self {
            solution,
            by_names: by_names.collect(),
        }
    }

    /// What the same requirements give here in place of `pin`, if that is a later release.
    fn newer_than(&self, pin: &Pin) -> Option<&'s Pin> {
        let other = *self.by_names.get(&pin.asked_as)?;
        (other.candidate.release > pin.candidate.release).then_some(other)
    }
}

/// Compares `solution` with that of a second solve, which ignores the hardware and gpuenv's rules.
pub fn held_back_warnings(
    resolver: &Resolver,
    task: &SolverTask,
    solution: &Solution,
    candidates: &Candidates,
) -> Result<Vec<Warning>> {
    let suspects = suspects(task, solution);
    if suspects.is_empty() {
        return Ok(Vec::new());
    }
    let solve_with = |cuda| solve_as_declared(resolver, task, candidates, cuda);
    let Some(declared) = solve_with(task.policy.cuda)? else {
        return Ok(Vec::new());
    };
    let unpinned = match task.policy.cuda {
        Some(_) => solve_with(None)?,
        None => None,
    };
    let causes = Causes::new(task, resolver.rules, solution, &declared);
    let declared = Unrestricted::new(&declared);
    let unpinned = unpinned.as_ref().map(Unrestricted::new);
    let warnings = suspects.into_iter().filter_map(|pin| {
        if let (Some(toolkit), Some(unpinned)) = (task.policy.cuda, &unpinned)
            && let Some(newer) = kept_out_by_cuda_pin(pin, &declared, unpinned)
        {
            return Some(warning(pin, newer, &Cause::PinnedCuda(toolkit)));
        }
        let newer = declared.newer_than(pin)?;
        let mut cause = causes.of(newer).or_else(|| unknown_cause(pin, task))?;
        // The pin leaves only the CPU build of a release whose GPU builds would not run either.
        if let Some(toolkit) = task.policy.cuda
            && cause.is_cpu_build()
        {
            cause = Cause::PinnedCuda(toolkit);
        }
        Some(warning(pin, newer, &cause))
    });
    Ok(warnings.collect())
}

/// The direct dependencies that may be held back. None, if the manifest pins them all.
fn suspects<'s>(task: &SolverTask, solution: &'s Solution) -> Vec<&'s Pin> {
    let has_rules = |pin: &Pin| pin.near_gpu || !pin.partner_bounds.is_empty();
    let rules_apply = solution.pins.iter().any(has_rules);
    let may_be_held_back = |pin: &&Pin| {
        let by_rules = pin.has_newer && (rules_apply || pin.newer_is_incompatible);
        let by_cuda_pin = pin.near_gpu && task.policy.cuda.is_some();
        !pin.asked_as.is_empty() && (by_rules || by_cuda_pin)
    };
    let pinned = task.requirements().filter(|root| is_pinned(root));
    let pinned: FxHashSet<_> = pinned.map(|root| &root.name).collect();
    let is_pinned_by_manifest = |pin: &&Pin| pin.asked_as.iter().any(|name| pinned.contains(name));
    let suspects: Vec<_> = solution.pins.iter().filter(may_be_held_back).collect();
    if suspects.iter().all(is_pinned_by_manifest) {
        return Vec::new();
    }
    suspects
}

fn solve_as_declared(
    resolver: &Resolver,
    task: &SolverTask,
    candidates: &Candidates,
    cuda: Option<Toolkit>,
) -> Result<Option<Solution>> {
    let mut task = SolverTask {
        mode: SolveMode::AsDeclared,
        preferences: Preferences::default(),
        ..task.clone()
    };
    task.policy.cuda = cuda;
    match solve::solve(&task, resolver.rules, candidates) {
        Ok(outcome) => Ok(outcome.ok()),
        // The cache need not know releases that were never chosen.
        Err(error) if error.code == ErrorCode::Offline => Ok(None),
        Err(error) => Err(error),
    }
}

/// The newer release that would run here, were it not for the manifest's `cuda`.
fn kept_out_by_cuda_pin<'s>(
    pin: &Pin,
    declared: &Unrestricted,
    unpinned: &Unrestricted<'s>,
) -> Option<&'s Pin> {
    let newer = unpinned.newer_than(pin)?;
    // The pin rules out no CPU build, so that is what is left of a release that it keeps out.
    let is_cpu_build = |other: &Pin| other.incompatibility() == Some(&IncompatibleBuild::CpuBuild);
    let is_allowed = declared.newer_than(pin).is_some_and(|allowed| {
        allowed.candidate.release >= newer.candidate.release
            && !is_cpu_build(allowed)
            && !declared.solution.below(allowed).any(is_cpu_build)
    });
    (!is_allowed && Cause::of_hardware(newer, unpinned.solution).is_none()).then_some(newer)
}

/// With no cause to name, the lock may be what keeps it, or an ordinary requirement.
fn unknown_cause<'a>(pin: &Pin, task: &SolverTask) -> Option<Cause<'a>> {
    let is_locked = task.preferences.locked.contains_key(pin.name());
    let is_about_gpus = pin.near_gpu || pin.newer_is_incompatible;
    (is_about_gpus && !is_locked).then_some(Cause::Unknown)
}

fn warning(pin: &Pin, newer: &Pin, cause: &Cause) -> Warning {
    let names = text::join(&pin.asked_as, " and ");
    let release = &pin.candidate.release;
    let newer_release = &newer.candidate.release;
    let message = format!("{names} is held back at {release}: {newer_release} {cause}");
    Warning::new(WarningCode::HeldBack, message)
}
