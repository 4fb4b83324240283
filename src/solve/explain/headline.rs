//! The one sentence that sums up a refusal.

use super::facts::ProofFacts;
use crate::cuda::IncompatibleCode;
use crate::model::{IncompatibleBuild, PackageName, Rules, Target};
use crate::solve::agreement::Topic;
use crate::solve::candidates::Candidate;
use crate::solve::list_cache::ListCache;
use crate::text;

pub fn headline(
    target: &Target,
    rules: &Rules,
    lists: &ListCache,
    facts: &ProofFacts,
    passed_over: &[Candidate],
) -> String {
    let machine = describe_machine(target, passed_over);
    let has_gpu_demands = facts
        .demands
        .keys()
        .any(|demand| !matches!(demand.topic, Topic::Constraint(_)));
    match culprit(rules, lists, facts) {
        Some(name) if facts.is_simple() => format!("no build of {name} runs on {machine}"),
        Some(name) => format!("no build of {name} that the project can use runs on {machine}"),
        None if has_gpu_demands => {
            format!("the project's GPU packages have no builds that go together on {machine}")
        }
        None => format!(
            "the project's requirements cannot all be met with Python {} on {}",
            target.python, target.hardware.platform
        ),
    }
}

/// Of the packages with builds that the hardware rules out, the primary framework, else the first.
fn culprit<'f>(rules: &Rules, lists: &ListCache, facts: &'f ProofFacts) -> Option<&'f PackageName> {
    let mut culprit = None;
    for (name, builds) in &facts.exhausted {
        let mut builds = lists.loaded(name).within(builds);
        let is_ruled_out = builds.any(|build| build.incompatibility().is_some());
        if is_ruled_out && (culprit.is_none() || rules.is_primary_framework(&name.package)) {
            culprit = Some(&name.package);
        }
    }
    culprit
}

/// The GPUs and the Python. The driver is named only if it is to blame.
fn describe_machine(target: &Target, passed_over: &[Candidate]) -> String {
    let Target {
        hardware, python, ..
    } = target;
    let blames_driver = hardware.driver.is_some() && passed_over.iter().any(needs_newer_driver);
    if blames_driver || hardware.is_cpu() {
        format!("{hardware} and Python {python}")
    } else {
        format!("{} with Python {python}", text::list(&hardware.gpus))
    }
}

fn needs_newer_driver(candidate: &Candidate) -> bool {
    matches!(
        candidate.incompatibility(),
        Some(IncompatibleBuild::Code(
            IncompatibleCode::DriverTooOld { .. } | IncompatibleCode::PtxTooNew { .. }
        ))
    )
}
