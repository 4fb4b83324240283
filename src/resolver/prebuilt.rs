//! What to tell the user about upstream's own wheels.

use crate::model::{FamilyMember, IndexName, Requirement, Rules, Warning, WarningCode, is_pinned};
use crate::solve::{Refusal, Rejection, Solution, SolverTask};

/// The framework is older than it could be, and a prebuilt wheel needs that release.
pub fn held_for_prebuilt(rules: &Rules, task: &SolverTask, solution: &Solution) -> Option<Warning> {
    let framework = solution.get(rules.primary_framework.as_ref()?)?;
    let wheel = solution.pins.iter().find(|pin| {
        pin.build().index == IndexName::Prebuilt && pin.candidate.info.facts.built_for.is_some()
    })?;
    let pins_it = |root: &Requirement| root.name == *framework.name() && is_pinned(root);
    if !framework.has_newer || task.requirements().any(pins_it) {
        return None;
    }
    let message = format!(
        "{} stays at {} for the prebuilt wheel of {}; without `prebuilt`, that is compiled for any release",
        framework.name(),
        framework.candidate.release,
        wheel.name()
    );
    Some(Warning::new(WarningCode::HeldBack, message))
}

/// Upstream's hosts are not asked without leave, so this is a hint that has not been tried.
pub fn prebuilt_hint(rules: &Rules, task: &SolverTask, refusal: &Refusal) -> Option<String> {
    if task.policy.prebuilt {
        return None;
    }
    let name = refusal.involved.iter().find(|name| {
        let mut members = rules
            .families
            .get(*name)
            .into_iter()
            .flat_map(|family| &family.members);
        let is_refused = |member: &FamilyMember| {
            refusal.passed_over.iter().any(|candidate| {
                candidate.rejection == Some(Rejection::NoGpuBuild)
                    && member.releases.contains(&candidate.release)
            })
        };
        members.any(|member| member.prebuilt && is_refused(member))
    })?;
    Some(format!(
        "the makers of {name} keep the GPU builds of its old releases on a host of their own, \
         which `prebuilt = true` in the manifest lets gpuenv ask"
    ))
}
