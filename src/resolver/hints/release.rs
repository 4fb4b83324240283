//! The hint to ask for other releases than the manifest does.

use std::collections::BTreeSet;

use uv_pep440::VersionSpecifier;

use super::hint::Hint;
use super::what_if::RefusedTask;
use crate::model::{PackageName, Version, requirement_on};
use crate::solve::{Root, Solution, SolverTask, candidate_list};

/// How many requirements are tried one at a time.
const MAX_REQUIREMENTS: usize = 4;

/// How many later releases are tried before the newest is taken.
const MAX_RELEASES: usize = 3;

type Names<'a> = BTreeSet<&'a PackageName>;

pub fn other_releases(refused: &RefusedTask) -> Option<Hint> {
    sets_to_loosen(refused).iter().find_map(|names| {
        let newest = refused.what_if(|task| drop_bounds(task, names))?;
        let solution = nearest_solution(refused, names).unwrap_or(newest);
        let mut pins = Vec::new();
        for pin in &solution.pins {
            for name in pin.asked_as.iter().filter(|name| names.contains(name)) {
                pins.push(format!("{name}=={}", pin.candidate.release));
            }
        }
        let benefit = refused.benefit(&solution);
        Some(Hint::OtherReleases { pins, benefit })
    })
}

/// Each bounded requirement that the refusal names, alone. Then all of those together with torch
/// and its companions, whose releases go in step.
fn sets_to_loosen<'a>(refused: &RefusedTask<'a>) -> Vec<Names<'a>> {
    let roots = refused.task.requirements();
    let bounded: Names = roots
        .filter(|root| root.version_or_url.is_some())
        .map(|root| &root.name)
        .collect();
    let is_involved = |name: &PackageName| refused.refusal.involved.contains(name);
    let involved = bounded.iter().copied().filter(|name| is_involved(name));
    let mut sets: Vec<_> = involved
        .take(MAX_REQUIREMENTS)
        .map(|name| Names::from([name]))
        .collect();

    let mut together = bounded;
    together
        .retain(|name| is_involved(name) || refused.resolver.rules.for_package(name).pytorch_index);
    if together.len() > 1 {
        sets.push(together);
    }
    sets
}

fn drop_bounds(task: &mut SolverTask, names: &Names) {
    for Root { requirement, .. } in &mut task.roots {
        if names.contains(&requirement.name) {
            requirement.version_or_url = None;
        }
    }
}

/// For a GPU that is too new for the release that was asked for, the oldest later release that runs
/// is the smallest change.
fn nearest_solution(refused: &RefusedTask, names: &Names) -> Option<Solution> {
    let rules = refused.resolver.rules;
    let asked = refused
        .incompatible()
        .map(|(candidate, _)| candidate)
        .filter(|candidate| names.contains(&candidate.info.build.name))
        .max_by_key(|candidate| {
            let is_framework = rules.is_primary_framework(&candidate.info.build.name);
            (is_framework, &candidate.release)
        })?;
    let name = &asked.info.build.name;
    let later = usable_releases_after(refused, name, &asked.release)?;
    later.iter().take(MAX_RELEASES).find_map(|release| {
        refused.what_if(|task| {
            drop_bounds(task, names);
            let pin = VersionSpecifier::equals_version(release.clone());
            task.policy.constraints.push(requirement_on(name, pin));
        })
    })
}

fn usable_releases_after(
    refused: &RefusedTask,
    name: &PackageName,
    release: &Version,
) -> Option<BTreeSet<Version>> {
    let rules = refused.resolver.rules;
    let list = candidate_list(refused.task, rules, refused.candidates, name).ok()?;
    let usable = list
        .candidates
        .iter()
        .filter(|candidate| candidate.rejection.is_none());
    let later = usable
        .map(|candidate| candidate.release.clone())
        .filter(|other| other > release && other.is_stable());
    Some(later.collect())
}
