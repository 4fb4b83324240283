//! The dependencies that a wheel does not declare: NVIDIA's wheels, for the libraries that it loads.

use pubgrub::VersionSet;

use super::agreement::Demand;
use super::candidates::Candidate;
use super::fetcher::Fetcher;
use super::list_name::ListName;
use super::problem::Problem;
use crate::cuda::Toolkit;
use crate::error::Result;
use crate::model::{PackageName, Requirement};

pub struct Providers {
    pub wheels: Vec<ProviderWheel>,
    /// What they commit the environment to.
    pub cuda_major: Demand,
}

pub struct ProviderWheel {
    pub requirement: Requirement,
    /// `None` for one that is needed for something other than a library.
    pub soname: Option<String>,
}

/// `declared` are the dependencies in the build's metadata.
pub fn providers(
    problem: &Problem,
    fetcher: &mut Fetcher,
    candidate: &Candidate,
    declared: &[PackageName],
) -> Result<Option<Providers>> {
    let Problem { task, rules, .. } = problem;
    let is_wheel = candidate
        .file
        .as_ref()
        .is_some_and(|file| file.wheel.is_some());
    if !is_wheel || task.target.hardware.is_cpu() || task.ignores_hardware() {
        return Ok(None);
    }
    let build = &candidate.info.build;
    let facts = &candidate.info.facts;
    let Some(needs) = rules.library_needs(&build.name, &build.version, facts, declared.iter())
    else {
        return Ok(None);
    };
    let mut wheels = Vec::new();
    for requirement in problem.applicable(Some(&build.name), needs.requirements()) {
        if is_offered(fetcher, &requirement)? {
            let mut provided = needs.provided.iter();
            let need = provided.find(|need| need.provider.requirement().name == requirement.name);
            let soname = need.map(|need| need.soname.to_owned());
            wheels.push(ProviderWheel {
                requirement,
                soname,
            });
        }
    }
    if wheels.is_empty() {
        return Ok(None);
    }
    let cuda_major = Demand::cuda_major(Toolkit {
        major: needs.cuda,
        minor: None,
    });
    Ok(Some(Providers { wheels, cuda_major }))
}

/// A site's own index may lack NVIDIA's wheels because its machines have a toolkit. That is no
/// reason to refuse, and the lock gets a warning.
fn is_offered(fetcher: &mut Fetcher, requirement: &Requirement) -> Result<bool> {
    let list = fetcher.list(&ListName::package(&requirement.name))?;
    let matching = list.matching(requirement);
    let mut candidates = (0..).zip(&list.candidates);
    Ok(candidates.any(|(index, candidate)| {
        let has_wheel = candidate.rejection.is_none() || candidate.incompatibility().is_some();
        has_wheel && matching.contains(&index)
    }))
}
