//! All the candidates of a package or a family. A PubGrub version is an index into such a list.

use std::ops::Bound;

use pubgrub::VersionSet;
use uv_platform_tags::Tags;
use version_ranges::Ranges;

use super::candidate::{Candidate, Membership, member_rejection};
use super::file_choice::FileChooser;
use super::order;
use super::rejection::Rejection;
use super::set::CandidateSet;
use super::timing::Timing;
use crate::model::{
    BuildInfo, Family, IncompatibleBuild, PackageName, Requirement, Version, version_range,
};
use crate::solve::problem::Problem;
use crate::solve::task::SolverTask;

pub struct CandidateList {
    /// The oldest first. Rejected builds are among them, so that a refusal can say why.
    pub candidates: Vec<Candidate>,
    /// Indices into `candidates`, the most wanted first.
    order: Vec<u32>,
    /// For each candidate, its place in `order`.
    places: Vec<u32>,
    /// Whether a version can be found by bisection. A family's builds go by release alone.
    is_sorted_by_version: bool,
    ignores_hardware: bool,
}

/// Whether a build must run on the target's GPUs to be chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GpuFit {
    Required,
    /// For a library that its framework pins. Rejecting it would reject a framework that runs.
    Waived,
}

impl CandidateList {
    fn new(task: &SolverTask, candidates: Vec<Candidate>, order: Vec<u32>) -> Self {
        let mut places = vec![0; order.len()];
        for (place, &index) in (0..).zip(&order) {
            places[index as usize] = place;
        }
        let builds = || candidates.iter().map(|candidate| &candidate.info.build);
        let is_sorted_by_version = builds().is_sorted_by_key(|build| &build.version)
            && !builds().any(|build| build.is_provisional());
        Self {
            candidates,
            order,
            places,
            is_sorted_by_version,
            ignores_hardware: task.ignores_hardware(),
        }
    }

    pub(in crate::solve) fn of_package(
        problem: &Problem,
        tags: &Tags,
        name: &PackageName,
        builds: &[BuildInfo],
    ) -> Self {
        let Problem { task, rules, .. } = problem;
        let files = FileChooser::new(problem, tags, name, builds);
        let weight = problem.kernel_weight(name);
        let mut candidates: Vec<_> = builds
            .iter()
            .map(|info| Candidate::judge(task, rules, info, files.choose(&info.build), weight))
            .collect();
        if let Some(day) = task.policy.as_of.filter(|_| !rules.is_always_current(name)) {
            let dated = candidates.iter().map(|candidate| {
                (
                    &candidate.release,
                    files.release_date(&candidate.info.build),
                )
            });
            let timings = Timing::by_date(&dated.collect::<Vec<_>>(), day);
            for (candidate, timing) in candidates.iter_mut().zip(timings) {
                candidate.timing = timing;
            }
        }
        let order = order::of_package(task, rules, name, &candidates);
        Self::new(task, candidates, order)
    }

    /// Merges the releases that each member covers. `member_lists` holds the list of each member's
    /// package, in the family's order.
    pub(in crate::solve) fn of_family(
        problem: &Problem,
        name: &PackageName,
        family: &Family,
        member_lists: &[&Self],
    ) -> Self {
        let mut candidates = Vec::new();
        for (position, (member, list)) in family.members.iter().zip(member_lists).enumerate() {
            let rejection = member_rejection(problem.task, member);
            for (own_index, candidate) in (0..).zip(&list.candidates) {
                if member.covers(&candidate.release, &problem.task.policy) {
                    let membership = Membership {
                        member: position,
                        own_index,
                    };
                    candidates.push(candidate.in_family(membership, rejection.as_ref()));
                }
            }
        }
        // Where the family's name is also a package's, as jax is, a requirement may ask for a
        // release that no member covers. It is listed so that a refusal can say so.
        let members = &family.members;
        if let Some(namesake) = members.iter().position(|member| member.package == *name) {
            for candidate in &member_lists[namesake].candidates {
                let release = &candidate.release;
                if !members
                    .iter()
                    .any(|member| member.covers(release, &problem.task.policy))
                {
                    candidates.push(Candidate {
                        rejection: Some(Rejection::NoGpuBuild),
                        ..candidate.clone()
                    });
                }
            }
        }
        candidates.sort_by(|left, right| left.release.cmp(&right.release));
        let order = order::of_family(problem, name, family, &candidates);
        Self::new(problem.task, candidates, order)
    }

    pub fn at(&self, index: u32) -> &Candidate {
        &self.candidates[index as usize]
    }

    /// The candidates in `set`, the oldest first.
    pub(in crate::solve) fn within(&self, set: &CandidateSet) -> impl Iterator<Item = &Candidate> {
        set.indices().map(|index| self.at(index))
    }

    /// The candidates whose versions meet a requirement, rejected or not. A source tree whose
    /// version is not yet known meets every requirement.
    pub(in crate::solve) fn matching(&self, requirement: &Requirement) -> CandidateSet {
        self.in_range(&version_range(requirement))
    }

    /// The builds of exactly this version, with its local part.
    pub(in crate::solve) fn with_version(&self, version: &Version) -> CandidateSet {
        self.in_range(&Ranges::singleton(version.clone()))
    }

    fn in_range(&self, range: &Ranges<Version>) -> CandidateSet {
        if !self.is_sorted_by_version {
            return (0..)
                .zip(&self.candidates)
                .filter(|(_, candidate)| {
                    let build = &candidate.info.build;
                    range.contains(&build.version) || build.is_provisional()
                })
                .map(|(index, _)| index)
                .collect();
        }
        let mut set = CandidateSet::empty();
        for (low, high) in range.iter() {
            let start = self.count_while(|version| match low {
                Bound::Included(low) => version < low,
                Bound::Excluded(low) => version <= low,
                Bound::Unbounded => false,
            });
            let end = self.count_while(|version| match high {
                Bound::Included(high) => version <= high,
                Bound::Excluded(high) => version < high,
                Bound::Unbounded => true,
            });
            set.add_all(&CandidateSet::span(start..end));
        }
        set
    }

    fn count_while(&self, test: impl Fn(&Version) -> bool) -> u32 {
        let candidates = &self.candidates;
        candidates.partition_point(|candidate| test(&candidate.info.build.version)) as u32
    }

    /// The indices in `allowed` that may be chosen, the most wanted first.
    pub(in crate::solve) fn usable(
        &self,
        allowed: &CandidateSet,
        fit: GpuFit,
    ) -> impl Iterator<Item = u32> {
        self.order_around(allowed)
            .iter()
            .copied()
            .filter(move |index| allowed.contains(index) && self.is_usable(self.at(*index), fit))
    }

    /// The candidates in `set`, rejected or not, the most wanted first.
    pub(in crate::solve) fn in_order(
        &self,
        set: &CandidateSet,
    ) -> impl Iterator<Item = &Candidate> {
        let indices = self
            .order_around(set)
            .iter()
            .filter(|index| set.contains(index));
        indices.map(|&index| self.at(index))
    }

    /// The part of the order from the most to the least wanted of `set`. It spares a package that
    /// backtracks a look at each of the releases that it has left behind.
    fn order_around(&self, set: &CandidateSet) -> &[u32] {
        let mut first = u32::MAX;
        let mut last = 0;
        for span in set.spans() {
            let places = self.places.get(span.start as usize..span.end as usize);
            for &place in places.unwrap_or_default() {
                first = first.min(place);
                last = last.max(place);
            }
        }
        let around = self.order.get(first as usize..=last as usize);
        around.unwrap_or_default()
    }

    fn is_usable(&self, candidate: &Candidate, fit: GpuFit) -> bool {
        match &candidate.rejection {
            None => true,
            Some(Rejection::Incompatible(IncompatibleBuild::Glibc { .. })) => self.ignores_hardware,
            Some(Rejection::Incompatible(_)) => self.ignores_hardware || fit == GpuFit::Waived,
            Some(_) => false,
        }
    }
}
