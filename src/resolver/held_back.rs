//! Warnings for direct dependencies that the hardware keeps below their newest release.

use std::collections::BTreeSet;
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::Candidates;
use super::solve_loop::Resolver;
use crate::error::Result;
use crate::model::{Build, IncompatibleBuild, PackageName, Warning, WarningCode, is_pinned};
use crate::solve::{Pin, Solution, SolverTask};
use crate::text::{self, Number};

/// Why the newer release was not taken.
enum Cause<'a> {
    DoesNotRun(&'a IncompatibleBuild),
    NeedsWhatDoesNotRun(&'a Build, &'a IncompatibleBuild),
    Disagrees,
}

impl fmt::Display for Cause<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DoesNotRun(why) => f.write_str(&why.describe(Number::Singular)),
            Self::NeedsWhatDoesNotRun(build, why) => {
                write!(f, "needs {build}, which {}", why.describe(Number::Singular))
            }
            Self::Disagrees => {
                f.write_str("has no build that goes with the other GPU packages that run here")
            }
        }
    }
}

/// Compares `solution` with that of a second solve, which ignores the hardware.
pub fn held_back_warnings(
    resolver: &Resolver,
    task: &SolverTask,
    solution: &Solution,
    candidates: &Candidates,
) -> Result<Vec<Warning>> {
    let suspects: Vec<_> = solution
        .pins
        .iter()
        .filter(|pin| may_be_held_back(pin))
        .collect();
    let pinned = task.requirements().filter(|root| is_pinned(root));
    let pinned: FxHashSet<_> = pinned.map(|root| &root.name).collect();
    let is_pinned_by_manifest = |pin: &&Pin| pin.asked_as.iter().any(|name| pinned.contains(name));
    if suspects.iter().all(is_pinned_by_manifest) {
        return Ok(Vec::new());
    }
    let Some(unrestricted) = resolver.solve_for_any_hardware(task, candidates)? else {
        return Ok(Vec::new());
    };
    let others = unrestricted.pins.iter();
    let by_names: FxHashMap<&BTreeSet<PackageName>, &Pin> =
        others.map(|other| (&other.asked_as, other)).collect();
    let warnings = suspects.iter().filter_map(|pin| {
        let other = by_names.get(&pin.asked_as)?;
        warning(pin, other, &unrestricted, task)
    });
    Ok(warnings.collect())
}

fn may_be_held_back(pin: &Pin) -> bool {
    !pin.asked_as.is_empty() && pin.has_newer && (pin.near_gpu || pin.newer_is_incompatible)
}

/// `newer` is what the same requirements give in `unrestricted`.
fn warning(pin: &Pin, newer: &Pin, unrestricted: &Solution, task: &SolverTask) -> Option<Warning> {
    let release = &pin.candidate.release;
    if newer.candidate.release <= *release {
        return None;
    }
    let cause = match incompatibility(newer, unrestricted) {
        Some(cause) => cause,
        // It is the lock that keeps it, and not the hardware.
        None if task.preferences.locked.contains_key(pin.name()) => return None,
        None => Cause::Disagrees,
    };
    let names = text::join(&pin.asked_as, " and ");
    let newer_release = &newer.candidate.release;
    let message = format!("{names} is held back at {release}: {newer_release} {cause}");
    Some(Warning::new(WarningCode::HeldBack, message))
}

/// What keeps `pin`, or the nearest package below it, from running.
fn incompatibility<'a>(pin: &'a Pin, solution: &'a Solution) -> Option<Cause<'a>> {
    if let Some(why) = pin.incompatibility() {
        return Some(Cause::DoesNotRun(why));
    }
    let mut below = solution.below(pin).filter(|other| !other.framework_pin);
    below.find_map(|other| {
        Some(Cause::NeedsWhatDoesNotRun(
            other.build(),
            other.incompatibility()?,
        ))
    })
}
