//! The pins of a lock that is being solved again, and how to keep them when it is being mended.

use std::collections::BTreeMap;

use uv_pep440::VersionSpecifier;

use crate::error::Result;
use crate::lock_check::file_version;
use crate::model::{ExtraOrGroup, PackageName, Version, requirement_on};
use crate::project::{Lock, LockedPackage, LockedTarget};
use crate::resolver::candidates::Candidates;
use crate::resolver::solve_loop::Resolver;
use crate::solve::{Pin, Solution, SolveMode, SolverTask};
use crate::target::TargetSpec;

/// Each trial is a solve. A merge moves a few pins, so this bounds only a lock that is all wrong.
const MAX_TRIALS: usize = 64;

/// The target's entry that leaves out the same extras and groups, else the most alike.
///
/// After a merge there may be several, and a package may be there twice. The result then has the
/// packages of them all, with the newest version of each last, where it is preferred.
pub fn earlier_entry(
    lock: &Lock,
    spec: &TargetSpec,
    without: &[ExtraOrGroup],
) -> Option<LockedTarget> {
    let entries = lock.entries_of(&spec.name);
    let has_same_gpus = |entry: &LockedTarget| {
        let hardware = entry.hardware();
        hardware.capabilities().eq(spec.hardware.capabilities())
    };
    let mut twins: Vec<_> = entries
        .iter()
        .filter(|one| one.without == without)
        .collect();
    twins.sort_by_key(|entry| !has_same_gpus(entry));
    let mut merged = twins
        .first()
        .copied()
        .or_else(|| most_alike(entries, without))?
        .clone();
    for twin in twins.into_iter().skip(1) {
        let suits = has_same_gpus(twin);
        let packages = twin.packages.iter();
        let kept = packages.filter(|one| suits || (one.gpu.is_none() && !one.framework_pin));
        merged.packages.extend(kept.cloned());
    }
    for package in &mut merged.packages {
        // The hash is the file's, so where the two differ, the file is the pin.
        if package.source.is_none()
            && let Some(version) = file_version(package)
        {
            package.version = version;
        }
    }
    let packages = &mut merged.packages;
    packages.sort_by(|a, b| (&a.name, &a.version).cmp(&(&b.name, &b.version)));
    Some(merged)
}

fn most_alike<'l>(
    entries: &'l [LockedTarget],
    without: &[ExtraOrGroup],
) -> Option<&'l LockedTarget> {
    entries.iter().rev().min_by_key(|entry| {
        let shared = entry
            .without
            .iter()
            .filter(|one| without.contains(one))
            .count();
        entry.without.len() + without.len() - 2 * shared
    })
}

/// Looks for solutions that move fewer pins.
///
/// To the solver a pin is a preference, which gives way to whatever was decided earlier: to the
/// newest release of a package that lost its pin, say. And it knows of one pin for each package,
/// where a conflict leaves two.
pub struct PinKeeper<'a> {
    resolver: &'a Resolver<'a>,
    /// The versions that each package is pinned to, the newest last.
    pins: BTreeMap<&'a PackageName, Vec<&'a Version>>,
}

impl<'a> PinKeeper<'a> {
    pub fn new(resolver: &'a Resolver<'a>, kept: &[&'a LockedPackage]) -> Self {
        let mut pins: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for package in kept.iter().filter(|package| package.source.is_none()) {
            let versions = pins.entry(&package.name).or_default();
            versions.push(&package.version);
            versions.dedup();
        }
        Self { resolver, pins }
    }

    /// Tries to put back each pin that `solution` moved, with those that stayed held in place.
    /// Returns whether any went back, and then `task` prefers that solution.
    pub fn restore(
        &self,
        task: &mut SolverTask,
        candidates: &Candidates,
        solution: &Solution,
    ) -> Result<bool> {
        let mut better = None;
        let moved = solution.pins.iter().filter(|pin| !self.has_stayed(pin));
        let trials = moved.flat_map(|pin| {
            let versions = self.pins.get(pin.name()).into_iter().flatten().rev();
            versions.map(|version| (pin.name(), *version))
        });
        for (name, version) in trials.take(MAX_TRIALS) {
            let current: &Solution = better.as_ref().unwrap_or(solution);
            if current.get(name).is_none_or(|pin| self.has_stayed(pin)) {
                continue;
            }
            let mut trial = self.holding(task, current);
            hold(&mut trial, name, version);
            if let Ok(found) = self.resolver.solve(&mut trial, candidates)?
                && found.get(name).is_some()
            {
                better = Some(found);
            }
        }
        for pin in better.iter().flat_map(|solution| &solution.pins) {
            task.preferences.prefer(pin.build());
        }
        Ok(better.is_some())
    }

    fn has_stayed(&self, pin: &Pin) -> bool {
        let versions = self.pins.get(pin.name());
        versions.is_some_and(|versions| versions.contains(&&pin.build().version))
    }

    /// A speculative task in which the pins that stayed in `solution` cannot move.
    fn holding(&self, task: &SolverTask, solution: &Solution) -> SolverTask {
        let mut trial = task.clone();
        trial.mode = SolveMode::WhatIf;
        for pin in solution.pins.iter().filter(|pin| self.has_stayed(pin)) {
            hold(&mut trial, pin.name(), &pin.build().version);
        }
        trial
    }
}

fn hold(task: &mut SolverTask, name: &PackageName, version: &Version) {
    let exactly = VersionSpecifier::equals_version(version.clone());
    task.policy.constraints.push(requirement_on(name, exactly));
}
