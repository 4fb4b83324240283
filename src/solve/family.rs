//! What the manifest says of a family's members by their own names, when the family brings them in.
//!
//! A member that has the family's name, as jax has, is bounded by the requirement on that name.

use super::candidates::{CandidateList, CandidateSet};
use super::edge::Edge;
use super::list_name::ListName;
use super::problem::Problem;
use crate::model::{PackageName, Requirement};

/// Is the member excluded, or overridden by nothing? Then the family brings in no package, where
/// that member is the one that suits.
pub fn is_left_out(problem: &Problem, family: &PackageName, member: &PackageName) -> bool {
    problem.task.policy.exclude.contains(member)
        || overrides(problem, family, member).is_some_and(|overrides| overrides.is_empty())
}

/// The builds in a family's list that a requirement on the family does not bound, since an
/// override on their member replaces it.
pub fn overridden_builds(
    problem: &Problem,
    family: &PackageName,
    list: &CandidateList,
) -> CandidateSet {
    let candidates = (0..).zip(&list.candidates);
    candidates
        .filter(|(_, candidate)| overrides(problem, family, &candidate.info.build.name).is_some())
        .map(|(index, _)| index)
        .collect()
}

/// The edges for the overrides and the constraints on a member, whose own list is `list`.
pub fn bounds(
    problem: &Problem,
    family: &PackageName,
    member: &ListName,
    list: &CandidateList,
) -> Vec<Edge> {
    let mut edges = Vec::new();
    if member.package == *family {
        return edges;
    }
    for requirement in problem
        .filter
        .overrides_on(&member.package)
        .unwrap_or_default()
    {
        let allowed = list.matching(&requirement);
        edges.extend(Edge::for_requirement(member, &allowed, requirement));
    }
    for constraint in problem.constraints_on(&member.package) {
        edges.push(Edge::for_constraint(member, list, constraint));
    }
    edges
}

fn overrides(
    problem: &Problem,
    family: &PackageName,
    member: &PackageName,
) -> Option<Vec<Requirement>> {
    if member == family {
        return None;
    }
    problem.filter.overrides_on(member)
}
