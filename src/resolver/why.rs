//! Why a lock has a package, and why this build and not a newer one.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;

use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{PackageName, PackageSelection};
use crate::project::{Lock, LockedPackage, LockedTarget, Manifest};
use crate::resolver::resolve::{kept, task_for};
use crate::resolver::session::Session;
use crate::solve::SolveMode;
use crate::target::select;
use crate::text;

#[derive(Serialize)]
pub struct Why {
    pub target: String,
    pub package: LockedPackage,
    /// For each package that needs it, the shortest chain from the manifest down to it.
    pub needed_by: Vec<Vec<PackageName>>,
    pub answer: String,
    /// Each a subject and its predicate.
    pub reasons: Vec<(String, String)>,
}

pub fn read_lock(manifest: &Manifest) -> Result<Lock> {
    Lock::read(manifest.root())?.ok_or_else(|| {
        Error::refusal(ErrorCode::NoLock, "there is no gpuenv.lock yet")
            .hint("run `gpuenv resolve`")
    })
}

/// The target that was named, else the only one, else the one that suits this machine.
pub fn one_target<'l>(
    context: &Context,
    lock: &'l Lock,
    asked: Option<&str>,
) -> Result<&'l LockedTarget> {
    match lock.distinct_targets().collect::<Vec<_>>()[..] {
        [only] if asked.is_none() && context.settings.target.is_none() => Ok(only),
        _ => select::select(context, lock, asked, &|_| false),
    }
}

/// The answer for each target that has the package, or for the one named.
pub fn why(
    context: &Context,
    manifest: &Manifest,
    name: &PackageName,
    asked: Option<&str>,
) -> Result<Vec<Why>> {
    let (lock, session) = (read_lock(manifest)?, Session::new(context, Some(manifest))?);
    let only = asked
        .or(context.settings.target.as_deref())
        .map(|name| lock.named(name))
        .transpose()?;
    let members: Vec<_> = session
        .book
        .families
        .get(name)
        .iter()
        .flat_map(|family| &family.members)
        .map(|member| &member.package)
        .collect();
    let targets = lock
        .targets
        .iter()
        .filter(|target| only.is_none_or(|only| only.name == target.name));
    let mut found: Vec<_> = targets
        .filter_map(|target| {
            Some((
                target,
                target
                    .get(name)
                    .or_else(|| members.iter().find_map(|name| target.get(name)))?,
            ))
        })
        .collect();
    found.dedup_by_key(|(target, package)| (&target.name, &package.version));
    if found.is_empty() {
        let near = text::nearest(
            name.as_str(),
            lock.targets
                .iter()
                .flat_map(|target| &target.packages)
                .map(|package| package.name.as_str()),
        );
        return Err(Error {
            hints: near
                .map(|near| format!("the nearest name there is {near}"))
                .into_iter()
                .collect(),
            ..Error::input(
                ErrorCode::NotFound,
                format!("the lock has no package {name}"),
            )
        });
    }
    found
        .into_iter()
        .map(|(target, package)| explain(&session, manifest, target, package, name))
        .collect()
}

fn explain(
    session: &Session,
    manifest: &Manifest,
    target: &LockedTarget,
    package: &LockedPackage,
    asked: &PackageName,
) -> Result<Why> {
    let (name, release) = (&package.name, package.version.clone().without_local());
    let why = |answer: String, reasons| Why {
        target: target.name.to_string(),
        package: package.clone(),
        needed_by: chains(target, package),
        answer,
        reasons,
    };
    if let Some(source) = &package.source {
        return Ok(why(
            format!("It is what {source} held when it was locked."),
            Vec::new(),
        ));
    }
    let (keep, commits) = kept(
        session,
        target,
        &PackageSelection::Only([name.clone()].into()),
    );
    let (mut task, candidates) =
        task_for(session, manifest, target.target(), &target.without, commits)?;
    let offers = session
        .registry
        .until_ready(|| crate::solve::CandidateSource::builds(&candidates, &task, name))?;
    if !task.policy.nightly
        && asked == name
        && !offers
            .iter()
            .any(|offer| offer.build.version.is_stable() && offer.build.release() > release)
    {
        return Ok(why("It is the newest release.".into(), Vec::new()));
    }
    (task.preferences, task.mode) = (keep, SolveMode::WhatIf);
    task.roots.extend(
        format!("{asked}>{release}")
            .parse()
            .map(|newer| (None, newer)),
    );
    Ok(match session.solve(&mut task, &candidates)? {
        Ok(solution) => {
            let moved = |pin: &&crate::solve::Pin| {
                target
                    .get(pin.name())
                    .is_none_or(|old| old.version != pin.build().version)
            };
            let (own, others): (Vec<_>, Vec<_>) = solution
                .pins
                .iter()
                .filter(moved)
                .partition(|pin| pin.name() == name || pin.asked_as.contains(asked));
            let lowered: Vec<_> = others
                .iter()
                .filter(|pin| {
                    target
                        .get(pin.name())
                        .is_none_or(|old| old.version > pin.build().version)
                        && pin.near_gpu
                })
                .map(|pin| pin.build())
                .collect();
            let newer = text::list(own.iter().map(|pin| pin.build()));
            match own
                .iter()
                .any(|pin| !pin.candidate.release.is_stable() && release.is_stable())
            {
                true => why(
                    format!(
                        "It is the newest stable release that fits; only the pre-release {newer} is newer."
                    ),
                    Vec::new(),
                ),
                false if lowered.is_empty() => why(
                    format!(
                        "The lock keeps it. {newer} would do too: gpuenv resolve --upgrade {asked}"
                    ),
                    Vec::new(),
                ),
                false => why(
                    format!(
                        "{newer} would do only with {}, and that is chosen first.",
                        text::list(lowered)
                    ),
                    Vec::new(),
                ),
            }
        }
        Err(mut refusal) => {
            let question = format!("{asked}>{release}");
            refusal.lines.retain(|(_, predicate)| {
                !predicate.starts_with(&format!("needs {question}")) || predicate.contains(" and ")
            });
            refusal.lines.iter_mut().for_each(|(_, predicate)| {
                *predicate = predicate
                    .replace(&format!(" and {question}"), "")
                    .replace(&format!("{question} and "), "")
            });
            why(
                format!(
                    "No newer release fits {}, with Python {}:",
                    target.hardware(),
                    target.python
                ),
                refusal.lines,
            )
        }
    })
}

fn chains(target: &LockedTarget, package: &LockedPackage) -> Vec<Vec<PackageName>> {
    let mut ways: BTreeMap<&PackageName, Vec<PackageName>> = BTreeMap::new();
    let mut pending: VecDeque<_> = target
        .packages
        .iter()
        .filter(|it| it.direct)
        .map(|it| (it, Vec::new()))
        .collect();
    while let Some((next, mut way)) = pending.pop_front() {
        if !ways.contains_key(&next.name) {
            way.push(next.name.clone());
            pending.extend(
                next.dependencies
                    .iter()
                    .filter_map(|name| target.get(name))
                    .map(|it| (it, way.clone())),
            );
            ways.insert(&next.name, way);
        }
    }
    let parents = target
        .packages
        .iter()
        .filter(|parent| parent.dependencies.contains(&package.name))
        .filter_map(|parent| ways.get(&parent.name).cloned());
    package
        .direct
        .then(Vec::new)
        .into_iter()
        .chain(parents)
        .collect()
}
