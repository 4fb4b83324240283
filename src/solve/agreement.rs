//! What the GPU packages of one environment must agree on.

use pubgrub::VersionSet;

use super::Candidate;
use super::picks::CandidateSet;
use crate::cuda::Toolkit;
use crate::model::{Hardware, Policy, Requirement, Role, Rules, specifiers};
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Topic {
    /// NVIDIA's wheels for two majors own the same files. Its versions are majors.
    CudaMajor,
    /// The host's CUDA version, as 1206 for 12.6, or 0 for a CPU build.
    HostCuda,
    /// The host's C++ string ABI: 1 for C++11, else 0.
    HostAbi,
    /// One of the catalog's constraints: 1 if it holds, and 0 if it is broken.
    Constraint(usize),
}

fn whole_major(toolkit: Toolkit) -> CandidateSet {
    let first = u32::from(toolkit.major) * 100;
    CandidateSet::span(first..first + 100)
}

fn exactly(toolkit: Toolkit) -> CandidateSet {
    toolkit.minor.map_or_else(
        || whole_major(toolkit),
        |minor| CandidateSet::singleton(u32::from(toolkit.major) * 100 + u32::from(minor)),
    )
}

pub fn same_major(toolkit: Toolkit) -> (Topic, CandidateSet) {
    (
        Topic::CudaMajor,
        CandidateSet::singleton(toolkit.major.into()),
    )
}

/// What choosing a build commits the environment to.
pub fn demands(
    candidate: &Candidate,
    book: &Rules,
    hardware: &Hardware,
) -> Vec<(Topic, CandidateSet)> {
    let (build, facts) = (&candidate.info.build, &candidate.info.facts);
    let (rules, is_host) = (
        book.for_package(&build.name),
        book.is_primary_framework(&build.name),
    );
    if candidate
        .file
        .as_ref()
        .is_none_or(|file| file.wheel.is_none())
    {
        return Vec::new();
    }
    let is_companion = rules.is(Role::Companion);
    let is_extension =
        rules.is(Role::Extension) || facts.built_for.is_some() || book.links_framework(facts);
    let is_loose = rules
        .any_minor
        .as_ref()
        .is_some_and(|releases| releases.contains(&candidate.release));
    let is_cpu = build.is_labelled_cpu() || (is_host && facts.is_measured() && !facts.uses_cuda());
    let host_cuda = match facts.toolkit {
        _ if is_cpu => (is_host || is_companion).then(|| CandidateSet::singleton(0)),
        Some(toolkit) if is_host || (is_companion && !is_loose) => Some(exactly(toolkit)),
        Some(toolkit) if is_companion => Some(whole_major(toolkit)),
        // An extension's kernels are never loaded without a GPU.
        _ if hardware.is_cpu() || !is_extension => None,
        Some(toolkit) => Some(whole_major(toolkit)),
        None => {
            let served = facts.libraries.iter().filter(|library| {
                hardware
                    .capabilities()
                    .all(|gpu| library.code.runs_on(gpu, None).is_ok())
            });
            served
                .filter_map(|library| library.code.toolkit)
                .map(whole_major)
                .reduce(|all, one| all.union(&one))
                .filter(|_| rules.per_toolkit)
        }
    };
    let major = facts
        .toolkit
        .filter(|_| rules.role.is_some() && !(hardware.is_cpu() && is_extension && !is_host));
    let abi = facts
        .cxx11abi
        .filter(|_| is_host || is_extension)
        .map(|new| (Topic::HostAbi, CandidateSet::singleton(new.into())));
    major
        .map(same_major)
        .into_iter()
        .chain(host_cuda.map(|picks| (Topic::HostCuda, picks)))
        .chain(abi)
        .collect()
}

/// The catalog's constraints that a build relies on or breaks. An override of a package lifts those on it.
pub fn constraints(
    candidate: &Candidate,
    book: &Rules,
    policy: &Policy,
) -> Vec<(Topic, CandidateSet)> {
    let build = &candidate.info.build;
    let in_force = book
        .constraints
        .iter()
        .enumerate()
        .filter(|(_, constraint)| !policy.overrides.iter().any(|it| it.name == constraint.name));
    let stance = |(index, constraint): (usize, &Requirement)| {
        let relies = book
            .for_package(&build.name)
            .constraints(&build.version)
            .any(|own| own == constraint);
        let breaks =
            constraint.name == build.name && !specifiers(constraint).contains(&build.version);
        (relies || breaks).then(|| {
            (
                Topic::Constraint(index),
                CandidateSet::singleton(relies.into()),
            )
        })
    };
    in_force.filter_map(stance).collect()
}

/// What a build that demands `picks` is built for: `CUDA 12.6`.
pub fn describe(topic: Topic, picks: &CandidateSet, book: &Rules) -> String {
    let mut values: Vec<String> = Vec::new();
    for value in picks.places() {
        let is_whole_major =
            CandidateSet::span(value / 100 * 100..value / 100 * 100 + 100).subset_of(picks);
        values.push(match (topic, value) {
            (Topic::Constraint(index), _) => text::join(book.constraints.get(index), ""),
            (Topic::HostAbi, 0) => "the old C++ ABI".into(),
            (Topic::HostAbi, _) => "the C++11 ABI".into(),
            (Topic::CudaMajor, _) => format!("CUDA {value}"),
            (Topic::HostCuda, 0) => "CPUs".into(),
            (Topic::HostCuda, _) if is_whole_major => format!("CUDA {}", value / 100),
            (Topic::HostCuda, _) => format!("CUDA {}.{}", value / 100, value % 100),
        });
    }
    values.dedup();
    text::join(values, " or ").replace(" or CUDA", " or")
}
