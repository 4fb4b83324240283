//! Resolving what a source package needs in order to be built.

use uv_pep440::VersionSpecifier;

use super::candidates::Candidates;
use super::entries::locked_packages;
use super::origins::Origins;
use super::scanner::{ScanRecord, Scanner};
use super::solve_loop::Resolver;
use crate::build::BuildRequest;
use crate::error::{Error, ErrorCode, Result};
use crate::machine;
use crate::model::{
    Dependency, Hardware, PackageName, Policy, Rules, Target, are_disjoint, requirement_on,
};
use crate::project::LockedPackage;
use crate::solve::SolverTask;

/// The packages of the environment in which this machine builds `package` for `request`.
pub fn resolve_build_requirements(
    resolver: &Resolver,
    package: &PackageName,
    request: &BuildRequest,
    requirements: &[Dependency],
) -> Result<Vec<LockedPackage>> {
    // A warm cache skips this solve, so what it reads must not reach the project's own.
    let record = ScanRecord::default();
    let scanner = Scanner {
        record: &record,
        ..resolver.scanner
    };
    let resolver = &Resolver {
        scanner,
        ..*resolver
    };
    let roots = requirements
        .iter()
        .map(|dependency| dependency.requirement.clone());
    let policy = build_policy(request, requirements, resolver.rules);
    let mut task = SolverTask::new(build_target(request.target), policy, roots);
    task.preferences = request.preferences.clone();

    let origins = Origins::new(
        &task.target,
        request.framework_origin.iter().chain(requirements),
    )?;
    let stack = request.stack.clone();
    let candidates = Candidates::new(resolver.builder, resolver.scanner, origins, stack);
    let solution = resolver.solve(&mut task, &candidates)?.map_err(|refusal| {
        let reasons = refusal.body();
        Error::refusal(
            ErrorCode::NoSolution,
            format!("the build requirements of {package} cannot be met\n\n{reasons}"),
        )
    })?;
    locked_packages(resolver, &task, &solution, &candidates)
}

/// The build's tools run here, so they are for this machine's platform and glibc. The framework
/// among them must still be the build that the target's GPUs get.
fn build_target(target: &Target) -> Target {
    let wanted = &target.hardware;
    let mut hardware = Hardware {
        platform: machine::platform(),
        glibc: machine::glibc().map_or(wanted.glibc, |own| own.min(wanted.glibc)),
        ..wanted.clone()
    };
    if hardware.platform != wanted.platform {
        hardware.gpus.clear();
    }
    Target {
        hardware,
        ..target.clone()
    }
}

/// The project's constraints, overrides and exclusions are about its own environment, and do not
/// hold for a build's.
fn build_policy(request: &BuildRequest, requirements: &[Dependency], rules: &Rules) -> Policy {
    let project = request.policy;
    let mut policy = Policy {
        nightly: project.nightly,
        cuda: project.cuda,
        allow_jit: project.allow_jit,
        assume_runs: project.assume_runs.clone(),
        exclude_newer: project.exclude_newer,
        as_of: project.as_of,
        no_build: project.no_build.clone(),
        ..Policy::default()
    };
    if policy.as_of.is_some() {
        for Dependency {
            requirement: floor, ..
        } in &rules.time.build_constraints
        {
            let mut own = requirements.iter().filter(|own| *own.name() == floor.name);
            // A build that asks for less knows what it needs.
            if own.all(|own| !are_disjoint(&own.requirement, floor)) {
                policy.constraints.push(floor.clone());
            }
        }
    }
    // An extension works only with the framework that it was compiled against, whichever release
    // its own files ask for.
    if request.target.hardware.platform == machine::platform()
        && let Some(framework) = &rules.primary_framework
        && let Some(build) = request.framework_build(rules)
    {
        let pin = VersionSpecifier::equals_version(build.version.clone());
        policy.overrides.push(requirement_on(framework, pin));
    }
    policy
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::IndexName;
    use crate::solve::Preferences;
    use crate::solve::PreferredBuild;
    use crate::testing::{Workspace, target};
    use crate::text;

    fn policy_for(project: &Policy, preferences: &Preferences) -> Policy {
        let workspace = Workspace::new();
        let target = target();
        let request = BuildRequest::new(&target, project, preferences);
        build_policy(&request, &[], workspace.context.rules().unwrap())
    }

    #[test]
    fn a_build_gets_exactly_the_locked_torch() {
        let mut preferences = Preferences::default();
        let build = PreferredBuild {
            version: "2.4.1".parse().unwrap(),
            index: IndexName::Default,
        };
        preferences.locked.insert("torch".parse().unwrap(), build);
        let policy = policy_for(&Policy::default(), &preferences);
        assert_eq!(text::join(policy.overrides, " "), "torch==2.4.1");
    }

    #[test]
    fn the_projects_constraints_do_not_hold_for_a_build() {
        let project = Policy {
            constraints: vec!["setuptools<50".parse().unwrap()],
            ..Policy::default()
        };
        let policy = policy_for(&project, &Preferences::default());
        assert!(policy.constraints.is_empty());
    }
}
