//! All the candidates of a package or a family. A PubGrub version is an index into such a list.

use pubgrub::VersionSet;
use uv_platform_tags::Tags;
use version_ranges::Ranges;

use super::candidate::{Candidate, Membership, member_rejection};
use super::file_choice::FileChooser;
use super::order;
use super::rejection::Rejection;
use super::set::CandidateSet;
use crate::model::{
    BuildInfo, Family, IncompatibleBuild, PackageName, Requirement, Rules, Version, specifiers,
};
use crate::solve::task::SolverTask;

pub struct CandidateList {
    /// The oldest first. Rejected builds are among them, so that a refusal can say why.
    pub candidates: Vec<Candidate>,
    /// Indices into `candidates`, the most wanted first.
    order: Vec<u32>,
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
    pub fn of_package(
        task: &SolverTask,
        rules: &Rules,
        tags: &Tags,
        name: &PackageName,
        builds: &[BuildInfo],
    ) -> Self {
        let files = FileChooser::new(task, tags, name, rules.for_package(name), builds);
        let candidates: Vec<_> = builds
            .iter()
            .map(|info| Candidate::judge(task, rules, info, files.choose(&info.build)))
            .collect();
        Self {
            order: order::of_package(task, rules, name, &candidates),
            candidates,
            ignores_hardware: task.ignores_hardware(),
        }
    }

    /// Merges the releases that each member covers. `member_lists` holds the list of each member's
    /// package, in the family's order.
    pub(in crate::solve) fn of_family(
        task: &SolverTask,
        name: &PackageName,
        family: &Family,
        member_lists: &[&Self],
    ) -> Self {
        let mut candidates = Vec::new();
        for (position, (member, list)) in family.members.iter().zip(member_lists).enumerate() {
            let rejection = member_rejection(task, member);
            for (own_index, candidate) in (0..).zip(&list.candidates) {
                if member.releases.contains(&candidate.release) {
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
                    .any(|member| member.releases.contains(release))
                {
                    candidates.push(Candidate {
                        rejection: Some(Rejection::NoGpuBuild),
                        ..candidate.clone()
                    });
                }
            }
        }
        candidates.sort_by(|left, right| left.release.cmp(&right.release));
        Self {
            order: order::of_family(task, family, &candidates),
            candidates,
            ignores_hardware: task.ignores_hardware(),
        }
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
        // uv's ranges get local versions right: `==1.9.0` holds `1.9.0+cu111`.
        let range = Ranges::<Version>::from(specifiers(requirement));
        (0..)
            .zip(&self.candidates)
            .filter(|(_, candidate)| {
                let build = &candidate.info.build;
                range.contains(&build.version) || build.is_provisional()
            })
            .map(|(index, _)| index)
            .collect()
    }

    /// The indices in `allowed` that may be chosen, the most wanted first.
    pub(in crate::solve) fn usable(
        &self,
        allowed: &CandidateSet,
        fit: GpuFit,
    ) -> impl Iterator<Item = u32> {
        self.order
            .iter()
            .copied()
            .filter(move |index| allowed.contains(index) && self.is_usable(self.at(*index), fit))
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
