//! Why a lock has a package, and why this build and not a newer one.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use uv_pep440::VersionSpecifier;

use super::candidates::Candidates;
use super::solve_loop::Resolver;
use super::task::{kept_packages, locked_preferences, manifest_origins, manifest_task};
use crate::error::Result;
use crate::model::{
    Build, ExcludeNewer, Hardware, Origin, PackageName, PackageSelection, PythonVersion,
    Requirement, Warning, WarningCode, requirement_on,
};
use crate::project::{LockedPackage, LockedTarget, Manifest};
use crate::solve::{ExplanationLine, Pin, Solution, SolveMode, SolverTask, Timing, candidate_list};
use crate::text;

pub struct Explanation {
    pub target: String,
    pub package: LockedPackage,
    /// For each package that needs it, the shortest chain from the manifest down to that package.
    /// An empty chain is the manifest itself.
    pub needed_by: Vec<Vec<PackageName>>,
    pub answer: WhyAnswer,
    /// What the lock says of it, beyond the answer.
    pub warnings: Vec<Warning>,
}

/// Why the lock has no newer release.
pub enum WhyAnswer {
    FromOrigin(Origin),
    Newest,
    OnlyPrereleaseIsNewer(Vec<Build>),
    /// It is the newest that fits, of the releases up to `as-of`.
    OfTheDay(ExcludeNewer),
    /// It is from after `as-of`, and these keep the earlier releases out.
    AfterTheDay {
        day: ExcludeNewer,
        reasons: Vec<ExplanationLine>,
    },
    /// An upgrade of `name` would take `newer`.
    KeptByLock {
        name: PackageName,
        newer: Vec<Build>,
    },
    /// An upgrade would leave it. To require `wanted` gives `newer`, and moves other packages.
    OnlyIfRequired {
        wanted: Box<Requirement>,
        newer: Vec<Build>,
        moved: Vec<Build>,
    },
    /// `newer` would do for this target, and `same-versions` ties it to the others.
    SameVersions(Vec<Build>),
    /// `newer` would cost these older builds of GPU packages.
    WouldDowngrade {
        newer: Vec<Build>,
        older: Vec<Build>,
    },
    NoneFits {
        hardware: Hardware,
        python: PythonVersion,
        reasons: Vec<ExplanationLine>,
    },
}

impl WhyAnswer {
    /// The lines that follow the answer.
    pub fn reasons(&self) -> &[ExplanationLine] {
        match self {
            Self::NoneFits { reasons, .. } | Self::AfterTheDay { reasons, .. } => reasons,
            _ => &[],
        }
    }
}

impl fmt::Display for WhyAnswer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FromOrigin(origin) => write!(f, "It is what {origin} held when it was locked."),
            Self::Newest => f.write_str("It is the newest release."),
            Self::OfTheDay(day) => write!(
                f,
                "`as-of` prefers the releases of {day}, and it is the newest of those that fits."
            ),
            Self::AfterTheDay { day, .. } => write!(
                f,
                "`as-of` prefers the releases of {day}, and it is the oldest later one that works:"
            ),
            Self::OnlyPrereleaseIsNewer(newer) => write!(
                f,
                "It is the newest stable release that fits; only the pre-release {} is newer.",
                text::list(newer)
            ),
            Self::KeptByLock { name, newer } => write!(
                f,
                "The lock keeps it. {} would do too: gpuenv resolve --upgrade {name}",
                text::list(newer)
            ),
            Self::OnlyIfRequired {
                wanted,
                newer,
                moved,
            } => {
                write!(f, "An upgrade leaves it. {} would do", text::list(newer))?;
                if !moved.is_empty() {
                    write!(f, " only with {}", text::list(moved))?;
                }
                write!(f, ": gpuenv add {}", text::shell_quote(&wanted.to_string()))
            }
            Self::SameVersions(newer) => write!(
                f,
                "{} would do for this target, but `same-versions` takes only a release that suits all.",
                text::list(newer)
            ),
            Self::WouldDowngrade { newer, older } => write!(
                f,
                "{} would do only with {}, and that is chosen first.",
                text::list(newer),
                text::list(older)
            ),
            Self::NoneFits {
                hardware, python, ..
            } => {
                write!(f, "No newer release fits {hardware}, with Python {python}:")
            }
        }
    }
}

/// Explains a package of `target`. `asked_name` is what the user typed, which may be its family.
pub fn explain(
    resolver: &Resolver,
    manifest: &Manifest,
    target: &LockedTarget,
    package: &LockedPackage,
    asked_name: &PackageName,
) -> Result<Explanation> {
    let answer = match &package.source {
        Some(origin) => WhyAnswer::FromOrigin(origin.clone()),
        None => solve_for_newer(resolver, manifest, target, package, asked_name)?,
    };
    let answer = match answer {
        WhyAnswer::KeptByLock { newer, .. }
            if manifest.table.same_versions && manifest.table.targets.len() > 1 =>
        {
            WhyAnswer::SameVersions(newer)
        }
        answer => answer,
    };
    let is_about_it = |warning: &&Warning| {
        warning.code != WarningCode::HeldBack
            && warning.subject(|name| target.get(name).is_some()).as_ref() == Some(&package.name)
    };
    Ok(Explanation {
        warnings: target
            .warnings
            .iter()
            .filter(is_about_it)
            .cloned()
            .collect(),
        target: target.name.to_string(),
        package: package.clone(),
        needed_by: chains_to(target, package),
        answer,
    })
}

/// Solves again with one more requirement, `NAME>RELEASE`, and the rest of the lock preferred.
fn solve_for_newer(
    resolver: &Resolver,
    manifest: &Manifest,
    target: &LockedTarget,
    package: &LockedPackage,
    asked_name: &PackageName,
) -> Result<WhyAnswer> {
    let name = &package.name;
    let release = package.version.clone().without_local();
    let kept = kept_packages(
        resolver.rules,
        target,
        &PackageSelection::Only([name.clone()].into()),
    );
    let mut task = manifest_task(resolver.context, manifest, target.target(), &target.without);
    let origins = manifest_origins(manifest, &task.target, &target.without, &kept)?;
    let candidates = resolver.candidates(origins);

    task.preferences = locked_preferences(resolver.rules, kept);
    task.mode = SolveMode::WhatIf;
    task.in_question = Some(name.clone());
    if let Some(answer) = held_by_date(resolver, &task, &candidates, package, asked_name)? {
        return Ok(answer);
    }

    let builds = candidates.wait_for_builds(&task, name)?;
    let has_newer = builds
        .iter()
        .any(|info| info.build.version.is_stable() && info.build.release() > release);
    // That list lacks nightlies, and the other members of a family.
    if !has_newer && !task.policy.nightly && asked_name == name {
        return Ok(WhyAnswer::Newest);
    }

    let mut upgrade = task.clone();
    let wanted = requirement_on(asked_name, VersionSpecifier::greater_than_version(release));
    task.roots.push(wanted.clone().into());
    let changes = match resolver.solve(&mut task, &candidates)? {
        Ok(solution) => Changes::of(&solution, target, package, asked_name),
        Err(refusal) => {
            return Ok(WhyAnswer::NoneFits {
                hardware: target.hardware(),
                python: target.python,
                reasons: refusal.lines_without(&wanted),
            });
        }
    };
    let mut newer = changes.subject.iter();
    if package.version.is_stable() && newer.any(|build| !build.version.is_stable()) {
        return Ok(WhyAnswer::OnlyPrereleaseIsNewer(changes.subject));
    }
    if !changes.older_near_gpu.is_empty() {
        return Ok(WhyAnswer::WouldDowngrade {
            newer: changes.subject,
            older: changes.older_near_gpu,
        });
    }

    // An upgrade only frees the package, so it may stop short of what a requirement brings about.
    upgrade.in_question = None;
    let upgraded = match resolver.solve(&mut upgrade, &candidates)? {
        Ok(solution) => Changes::of(&solution, target, package, asked_name).subject,
        Err(_) => Vec::new(),
    };
    if upgraded.iter().any(|build| build.version > package.version) {
        return Ok(WhyAnswer::KeptByLock {
            name: asked_name.clone(),
            newer: upgraded,
        });
    }
    Ok(WhyAnswer::OnlyIfRequired {
        wanted: Box::new(wanted),
        newer: changes.subject,
        moved: changes.others,
    })
}

/// The answer if it is `as-of` that has chosen the release, and not a pin or the lock.
fn held_by_date(
    resolver: &Resolver,
    task: &SolverTask,
    candidates: &Candidates,
    package: &LockedPackage,
    asked_name: &PackageName,
) -> Result<Option<WhyAnswer>> {
    let Some(day) = task.policy.as_of else {
        return Ok(None);
    };
    let release = package.version.clone().without_local();
    let solve_with = |bound: &Requirement| {
        let mut task = task.clone();
        task.roots.push(bound.clone().into());
        resolver.solve(&mut task, candidates)
    };
    let list = candidate_list(task, resolver.rules, candidates, &package.name)?;
    let mut listed = list.candidates.iter();
    if listed.any(|candidate| candidate.release == release && candidate.timing == Timing::Later) {
        let older = requirement_on(asked_name, VersionSpecifier::less_than_version(release));
        let refusal = solve_with(&older)?.err();
        return Ok(refusal.map(|refusal| WhyAnswer::AfterTheDay {
            day,
            reasons: refusal.lines_without(&older),
        }));
    }
    let newer = requirement_on(asked_name, VersionSpecifier::greater_than_version(release));
    let is_later =
        |pin: &Pin| is_subject(pin, package, asked_name) && pin.candidate.timing == Timing::Later;
    let is_held = solve_with(&newer)?.is_ok_and(|solution| solution.pins.iter().any(is_later));
    Ok(is_held.then_some(WhyAnswer::OfTheDay(day)))
}

/// The builds in which a solution differs from the lock.
#[derive(Default)]
struct Changes {
    /// Of the package in question, or of what stands for its family.
    subject: Vec<Build>,
    /// Of the GPU's packages, where they are older than the lock's or new to it.
    older_near_gpu: Vec<Build>,
    /// Of the lock's other packages.
    others: Vec<Build>,
}

impl Changes {
    fn of(
        solution: &Solution,
        target: &LockedTarget,
        package: &LockedPackage,
        asked_name: &PackageName,
    ) -> Self {
        let mut changes = Self::default();
        for pin in &solution.pins {
            let build = pin.build();
            let locked = target.get(pin.name()).map(|locked| &locked.version);
            if locked == Some(&build.version) {
                continue;
            }
            if is_subject(pin, package, asked_name) {
                changes.subject.push(build.clone());
            } else if pin.near_gpu && locked.is_none_or(|locked| *locked > build.version) {
                changes.older_near_gpu.push(build.clone());
            } else if locked.is_some() {
                changes.others.push(build.clone());
            }
        }
        changes
    }
}

fn is_subject(pin: &Pin, package: &LockedPackage, asked_name: &PackageName) -> bool {
    *pin.name() == package.name || pin.asked_as.contains(asked_name)
}

fn chains_to(target: &LockedTarget, package: &LockedPackage) -> Vec<Vec<PackageName>> {
    let shortest = shortest_chains(target);
    let mut chains = Vec::new();
    if package.direct {
        chains.push(Vec::new());
    }
    for parent in &target.packages {
        if parent.dependencies.contains(&package.name) {
            chains.extend(shortest.get(&parent.name).cloned());
        }
    }
    chains
}

/// For each package, a shortest chain from a direct dependency down to itself.
fn shortest_chains(target: &LockedTarget) -> BTreeMap<&PackageName, Vec<PackageName>> {
    let mut chains = BTreeMap::new();
    let direct = target.packages.iter().filter(|package| package.direct);
    let mut pending: VecDeque<_> = direct.map(|package| (package, Vec::new())).collect();
    while let Some((package, mut chain)) = pending.pop_front() {
        if chains.contains_key(&package.name) {
            continue;
        }
        chain.push(package.name.clone());
        for dependency in package
            .dependencies
            .iter()
            .filter_map(|name| target.get(name))
        {
            pending.push_back((dependency, chain.clone()));
        }
        chains.insert(&package.name, chain);
    }
    chains
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::locked_target;

    #[test]
    fn each_package_that_needs_it_is_reached_by_its_shortest_chain() {
        let mut target = locked_target(&["app 1", "deep 1", "leaf 1", "mid 1"]);
        target.packages[0].direct = true;
        for (parent, child) in [
            (0, "mid"),
            (0, "deep"),
            (3, "deep"),
            (1, "leaf"),
            (3, "leaf"),
        ] {
            target.packages[parent]
                .dependencies
                .push(child.parse().unwrap());
        }
        let chains = chains_to(&target, &target.packages[2]);
        let chains = chains.iter().map(|chain| text::join(chain, " > "));
        assert_eq!(text::join(chains, ", "), "app > deep, app > mid");
    }
}
