//! The order in which a list's candidates are tried.

use std::cmp::Reverse;

use super::candidate::Candidate;
use super::rank::Rank;
use super::timing::{ReleaseOrder, Timing};
use crate::model::{Family, PackageName, Rules, Version};
use crate::solve::problem::Problem;
use crate::solve::task::SolverTask;

/// How wanted a package's build is. The fields stand in order of weight.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PackageKey<'a> {
    /// With `prebuilt`, any wheel comes before a source archive, even a locked one.
    spares_compiling: bool,
    lock: LockMatch,
    /// With `prebuilt`, it is for the locked release of the framework.
    keeps_framework: bool,
    /// True of a pre-release too, if the project takes those.
    is_stable: bool,
    /// On a CPU target, the primary framework's CPU builds come before newer builds for GPUs.
    is_wanted_cpu_build: bool,
    release: ReleaseKey<'a>,
    is_usable: bool,
    /// With `prebuilt`, the release of the framework that it is for.
    framework: Option<&'a Version>,
    rank: Rank,
    version: &'a Version,
}

/// How wanted a family's build is. The fields stand in order of weight.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FamilyKey<'a> {
    lock: LockMatch,
    /// It is the locked release, as the member for the locked CUDA major.
    keeps_cuda_major: bool,
    is_stable: bool,
    /// How many of the members before its own the manifest bounds. `cupy-cuda12x<13` asks for an
    /// older release of that member, and not for the newest one for CUDA 11.
    bounded_before: Reverse<usize>,
    release: ReleaseKey<'a>,
    is_usable: bool,
    /// The catalog lists the preferred member first.
    member: Reverse<Option<usize>>,
}

/// How wanted a release is. Without `as-of` and relaxed pins, that is the newest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ReleaseKey<'a> {
    /// A release of the right time is not worth compiling where another has a wheel.
    has_wheel: bool,
    /// It is within its pin, if that is relaxed.
    is_as_asked: bool,
    timing: Timing,
    order: ReleaseOrder<'a>,
}

impl<'a> ReleaseKey<'a> {
    fn of(task: &SolverTask, name: &PackageName, candidate: &'a Candidate) -> Self {
        let release = &candidate.release;
        let pin = task.relaxed.get(name);
        let broken_pin = pin
            .filter(|pin| !pin.contains(release) && !pin.contains(&candidate.info.build.version));
        let timing = broken_pin.map_or(candidate.timing, |pin| Timing::outside(pin, release));
        let avoids_compiling = pin.is_some() || task.policy.as_of.is_some();
        Self {
            has_wheel: !(avoids_compiling && candidate.lacks_wheel),
            is_as_asked: broken_pin.is_none(),
            timing,
            order: timing.order(release),
        }
    }
}

/// How close a build is to the locked one. A target that moves to another GPU keeps its release,
/// even if it cannot keep its variant.
#[derive(Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct LockMatch {
    is_same_release: bool,
    is_same_build: bool,
}

impl LockMatch {
    fn of(task: &SolverTask, candidate: &Candidate) -> Self {
        let build = &candidate.info.build;
        let Some(locked) = task.preferences.locked.get(&build.name) else {
            let foreign = task.preferences.foreign.get(&build.name);
            let is_pinned = foreign.is_some_and(|versions| versions.contains(&build.version));
            return Self {
                // That lock may have been used with another Python.
                is_same_release: is_pinned && !candidate.lacks_wheel,
                is_same_build: false,
            };
        };
        Self {
            is_same_release: locked.version.clone().without_local() == candidate.release,
            is_same_build: locked.version == build.version && locked.index == build.index,
        }
    }
}

/// The indices of a package's candidates, the most wanted first.
pub fn of_package(
    task: &SolverTask,
    rules: &Rules,
    name: &PackageName,
    candidates: &[Candidate],
) -> Vec<u32> {
    let wants_cpu_build = task.target.hardware.is_cpu()
        && rules.is_primary_framework(name)
        && !task.ignores_hardware();
    let takes_prereleases =
        task.policy.prerelease || (task.policy.nightly && rules.for_package(name).nightly);
    let takes_prebuilt = task.policy.prebuilt && rules.prebuilt.of(name).is_some();
    let framework = rules.primary_framework.as_ref();
    let locked_framework = framework.and_then(|name| task.preferences.locked.get(name));
    let is_locked_framework = |minor: &Version| {
        locked_framework
            .is_some_and(|locked| locked.version.release().starts_with(&minor.release()))
    };
    greatest_first(candidates, |candidate| {
        let file = candidate.file.as_ref();
        let built_for = candidate.info.facts.built_for.as_ref();
        let framework = built_for.filter(|_| takes_prebuilt);
        PackageKey {
            spares_compiling: takes_prebuilt && file.is_some_and(|file| file.wheel.is_some()),
            lock: LockMatch::of(task, candidate),
            keeps_framework: framework.is_some_and(is_locked_framework),
            framework,
            is_stable: takes_prereleases || candidate.release.is_stable(),
            is_wanted_cpu_build: wants_cpu_build && candidate.info.build.is_labelled_cpu(),
            release: ReleaseKey::of(task, name, candidate),
            is_usable: candidate.rejection.is_none(),
            rank: candidate.rank,
            version: &candidate.info.build.version,
        }
    })
}

/// The indices of a family's candidates, the most wanted first.
pub fn of_family(
    problem: &Problem,
    name: &PackageName,
    family: &Family,
    candidates: &[Candidate],
) -> Vec<u32> {
    let task = problem.task;
    greatest_first(candidates, |candidate| {
        let member = candidate.membership.map(|membership| membership.member);
        let cuda_major = member.and_then(|index| Some(family.members.get(index)?.cuda?.major));
        let lock = LockMatch::of(task, candidate);
        FamilyKey {
            lock,
            keeps_cuda_major: lock.is_same_release && cuda_major == task.preferences.major,
            is_stable: task.policy.prerelease || candidate.release.is_stable(),
            bounded_before: Reverse(bounded_before(problem, family, &candidate.info.build.name)),
            release: ReleaseKey::of(task, name, candidate),
            is_usable: candidate.rejection.is_none(),
            member: Reverse(member),
        }
    })
}

fn bounded_before(problem: &Problem, family: &Family, package: &PackageName) -> usize {
    let packages = family.members.iter().map(|member| &member.package);
    let is_bounded = |other: &&PackageName| {
        problem.constraints_on(other).next().is_some()
            || problem.filter.overrides_on(other).is_some()
    };
    let before = packages.take_while(|other| *other != package);
    before.filter(is_bounded).count()
}

/// Candidates with equal keys keep the order of the list.
fn greatest_first<'a, K: Ord>(
    candidates: &'a [Candidate],
    key: impl Fn(&'a Candidate) -> K,
) -> Vec<u32> {
    let mut order: Vec<u32> = (0..candidates.len() as u32).collect();
    order.sort_by_cached_key(|&index| Reverse(key(&candidates[index as usize])));
    order
}
