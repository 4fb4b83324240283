//! The locked packages that have newer releases, and what those would do on the target.

use std::fmt;

use super::solve_loop::Resolver;
use super::task::{manifest_origins, manifest_task};
use crate::error::Result;
use crate::model::{IncompatibleBuild, Rules, Version};
use crate::project::{LockedPackage, LockedTarget, Manifest};
use crate::solve::{Candidate, CandidateSource, Rejection, SolveMode, candidate_list};
use crate::text::Number;

pub struct Outdated {
    pub package: LockedPackage,
    pub latest: Version,
    pub suitability: Suitability,
    /// The newest release that has a build which suits the target, if that is later than the locked one.
    pub newest_suitable: Option<Version>,
    /// What `resolve --upgrade` would take, if that is later than the locked release.
    pub upgrade: Option<Version>,
}

/// Whether a release would run on the target, whatever other packages ask for.
pub enum Suitability {
    Runs,
    /// It has GPU code, or may have, and nobody has read it yet.
    NotMeasured,
    Incompatible(IncompatibleBuild),
    NotForPython,
    /// It has no file for the platform, or one of the manifest's settings rules it out.
    Unavailable,
}

/// The rest of a sentence about the release.
impl fmt::Display for Suitability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Runs => f.write_str("runs"),
            Self::NotMeasured => f.write_str("has not been measured"),
            Self::Incompatible(reason) => f.write_str(&reason.describe(Number::Singular)),
            Self::NotForPython => f.write_str("is not for this Python"),
            Self::Unavailable => f.write_str("cannot be had for this target"),
        }
    }
}

/// It downloads no wheel and builds nothing. What a framework pins, and what no index serves, is left out.
pub fn outdated(
    resolver: &Resolver,
    manifest: &Manifest,
    target: &LockedTarget,
) -> Result<Vec<Outdated>> {
    let rules = resolver.rules;
    let mut task = manifest_task(resolver.context, manifest, target.target(), &target.without);
    let kept: Vec<_> = target.packages.iter().collect();
    let origins = manifest_origins(manifest, &task.target, &target.without, &kept)?;
    let candidates = resolver.candidates(origins);
    task.mode = SolveMode::Survey;
    let upgraded = resolver.solve(&mut task, &candidates)?.ok();
    task.uses_pytorch_index = resolver.registry.indexes().pytorch.is_some();

    let is_free = |package: &&LockedPackage| {
        package.source.is_none() && (package.direct || !package.framework_pin)
    };
    let packages: Vec<_> = target.packages.iter().filter(is_free).collect();
    for package in &packages {
        // This starts the request, so that they all overlap.
        let _ = candidates.builds(&task, &package.name);
    }
    let mut found = Vec::new();
    for package in packages {
        let locked = package.version.clone().without_local();
        let list = candidate_list(&task, rules, &candidates, &package.name)?;
        let is_newer = |candidate: &&Candidate| {
            candidate.release > locked
                && (candidate.release.is_stable() || !locked.is_stable())
                && candidate.rejection != Some(Rejection::Yanked)
                && (target.hardware().is_cpu() || !candidate.info.build.is_labelled_cpu())
        };
        let newer = || list.candidates.iter().filter(is_newer);
        let Some(latest) =
            newer().max_by_key(|one| (&one.release, one.rejection.is_none(), one.rank))
        else {
            continue;
        };
        let suitable = newer().filter(|candidate| candidate.rejection.is_none());
        let pin = upgraded
            .as_ref()
            .and_then(|solution| solution.get(&package.name));
        found.push(Outdated {
            package: package.clone(),
            latest: latest.release.clone(),
            suitability: suitability(latest, package, target, rules),
            newest_suitable: suitable.map(|candidate| candidate.release.clone()).max(),
            upgrade: pin
                .map(|pin| pin.candidate.release.clone())
                .filter(|release| *release > locked),
        });
    }
    Ok(found)
}

fn suitability(
    candidate: &Candidate,
    locked: &LockedPackage,
    target: &LockedTarget,
    rules: &Rules,
) -> Suitability {
    let facts = &candidate.info.facts;
    let has_gpu_code =
        locked.gpu.is_some() || facts.uses_cuda() || rules.for_package(&locked.name).role.is_some();
    match &candidate.rejection {
        Some(Rejection::Incompatible(reason)) => Suitability::Incompatible(reason.clone()),
        Some(Rejection::NoWheelForPython | Rejection::RequiresPython(_)) => {
            Suitability::NotForPython
        }
        Some(_) => Suitability::Unavailable,
        None if has_gpu_code && !facts.is_measured() && !target.hardware().is_cpu() => {
            Suitability::NotMeasured
        }
        None => Suitability::Runs,
    }
}
