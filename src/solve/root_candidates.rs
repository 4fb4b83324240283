//! What each of the project's own requirements would get by itself. It takes only the indexes' pages.

use std::collections::BTreeMap;

use pubgrub::VersionSet;

use super::candidates::{Candidate, CandidateSet};
use super::fetcher::Fetcher;
use super::problem::Problem;
use super::source::CandidateSource;
use super::task::SolverTask;
use crate::error::Result;
use crate::model::{PackageName, Rules};

pub struct RootCandidates {
    pub name: PackageName,
    /// The most wanted build, whether or not it can be had. `None` if no release is in range.
    pub wanted: Option<Candidate>,
    /// The most wanted one that can.
    pub usable: Option<Candidate>,
    /// Whether some build would install, and does not run on the target's hardware.
    pub has_incompatible: bool,
}

/// Packages with a URL or a path are left out.
pub fn root_candidates(
    task: &SolverTask,
    rules: &Rules,
    source: &dyn CandidateSource,
) -> Result<Vec<RootCandidates>> {
    let problem = Problem::new(task, rules, source)?;
    let mut fetcher = Fetcher::new(&problem)?;
    let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for requirement in problem.applicable(None, task.requirements()) {
        if !source.is_direct(&requirement.name) {
            // This starts the request, so that they all overlap.
            let _ = fetcher
                .lists
                .poll(&problem.list_for(None, &requirement.name));
            by_name
                .entry(requirement.name.clone())
                .or_default()
                .push(requirement);
        }
    }
    let mut roots = Vec::new();
    for (name, requirements) in by_name {
        let list = fetcher.list(&problem.list_for(None, &name))?;
        let bounds = requirements.iter().chain(problem.constraints_for(&name));
        let allowed = bounds
            .map(|bound| list.matching(bound))
            .reduce(|all, one| all.intersection(&one));
        let allowed = allowed.unwrap_or_else(CandidateSet::empty);
        let candidates = || list.in_order(&allowed);
        roots.push(RootCandidates {
            wanted: candidates().next().cloned(),
            usable: candidates()
                .find(|candidate| candidate.rejection.is_none())
                .cloned(),
            has_incompatible: candidates().any(|candidate| candidate.incompatibility().is_some()),
            name,
        });
    }
    Ok(roots)
}
