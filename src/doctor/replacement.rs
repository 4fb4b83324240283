//! Asking the resolver for builds that would run in place of the installed ones.

use std::collections::BTreeSet;

use super::check_context::CheckContext;
use super::pip_command::pip_command;
use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::Result;
use crate::model::{
    Build, Glibc, Hardware, PackageName, Policy, PythonVersion, Requirement, Target, WarningCode,
};
use crate::resolver::{Origins, find_hints};
use crate::solve::{Pin, Solution, SolveMode, SolverTask};
use crate::target::TargetFlags;

pub enum Replacement {
    Found {
        /// The builds of the packages that were asked for.
        builds: Vec<Build>,
        pip_command: String,
    },
    Impossible {
        reason: String,
        /// The smallest change that would give a solution.
        hint: Option<String>,
    },
}

/// What to ask the resolver for.
#[derive(Default)]
pub struct Wanted {
    pub roots: BTreeSet<PackageName>,
    /// The packages that were seen to fail, although no check found fault with them.
    pub failed: BTreeSet<PackageName>,
    /// The roots that only a later release than the installed one can put right.
    pub newer: BTreeSet<PackageName>,
}

/// The packages that one attempt holds at their installed releases.
#[derive(Clone, Copy)]
enum Pinned {
    All,
    Framework,
    None,
}

/// Other builds of the installed releases if there are any, else those that go with the installed
/// framework's release, else the newest that run.
pub fn find_replacement(
    context: &Context,
    check_context: &CheckContext,
    hardware: &Hardware,
    python: PythonVersion,
    wanted: &Wanted,
) -> Result<Replacement> {
    let roots = &wanted.roots;
    let dispatch = BuildDispatch::new(context, None)?;
    let resolver = dispatch.resolver();
    let candidates = resolver.candidates(Origins::default());
    let task_with = |pinned| {
        let requirements = roots
            .iter()
            .filter_map(|name| match check_context.package(name) {
                Some(installed) if wanted.newer.contains(name) => {
                    format!("{name}>{}", installed.release()).parse().ok()
                }
                _ => requirement(check_context, name, pinned),
            });
        solver_task(hardware, python, requirements)
    };
    let found = |solution: &Solution| {
        let pytorch_url = resolver.registry.indexes().pytorch.as_ref();
        let asked_for = solution.pins.iter().filter(|pin| !pin.asked_as.is_empty());
        Replacement::Found {
            builds: asked_for.map(|pin| pin.build().clone()).collect(),
            pip_command: pip_command(check_context, solution, roots, pytorch_url),
        }
    };

    for pinned in [Pinned::All, Pinned::Framework] {
        if let Ok(solution) = resolver.solve(&mut task_with(pinned), &candidates)?
            && !keeps_release_with_advisory(check_context, &solution)
            && !breaks_partner_bound(&solution)
        {
            return Ok(found(&solution));
        }
    }
    let mut task = task_with(Pinned::None);
    let refusal = match resolver.solve(&mut task, &candidates)? {
        Ok(solution) => return Ok(found(&solution)),
        Err(refusal) => refusal,
    };
    let flags = flags_describing(hardware);
    let hints = find_hints(&resolver, &task, &candidates, &refusal, Some(&flags));
    Ok(Replacement::Impossible {
        reason: refusal.headline.clone(),
        hint: hints.first().map(ToString::to_string),
    })
}

fn requirement(context: &CheckContext, name: &PackageName, pinned: Pinned) -> Option<Requirement> {
    let is_pinned = match pinned {
        Pinned::All => true,
        Pinned::Framework => context.rules.is_primary_framework(name),
        Pinned::None => false,
    };
    match context.package(name) {
        Some(installed) if is_pinned && installed.has_version() => {
            format!("{name}=={}", installed.release()).parse().ok()
        }
        _ => name.as_str().parse().ok(),
    }
}

fn solver_task(
    hardware: &Hardware,
    python: PythonVersion,
    requirements: impl Iterator<Item = Requirement>,
) -> SolverTask {
    let target = Target {
        name: Target::LOCAL.into(),
        hardware: Hardware {
            glibc: hardware.glibc.min(Glibc::TAG_CEILING),
            ..hardware.clone()
        },
        python,
    };
    SolverTask {
        mode: SolveMode::WhatIf,
        ..SolverTask::new(target, Policy::default(), requirements)
    }
}

/// An installed release that the catalog warns of may be the very problem, so keeping it is no fix.
fn keeps_release_with_advisory(context: &CheckContext, solution: &Solution) -> bool {
    let mut with_advisory = solution
        .pins
        .iter()
        .filter(|pin| has_avoidable_advisory(context, pin));
    with_advisory.any(|pin| {
        let release = pin.build().version.clone().without_local();
        let mut installed = context.packages.iter();
        installed.any(|package| package.name == *pin.name() && package.release() == release)
    })
}

/// The solver only warns where pins break such a bound, and the pins here are the installed releases.
fn breaks_partner_bound(solution: &Solution) -> bool {
    let mut warnings = solution.warnings.iter();
    warnings.any(|warning| warning.code == WarningCode::CompanionMismatch)
}

/// An advisory that holds for every release is no reason to change the installed one.
fn has_avoidable_advisory(context: &CheckContext, pin: &Pin) -> bool {
    let advisories = context.rules.advisories.iter();
    let unavoidable: Vec<_> = advisories
        .filter(|advisory| advisory.is_unavoidable())
        .map(|advisory| advisory.warning(&pin.build().version))
        .collect();
    pin.advisories.iter().any(|own| !unavoidable.contains(own))
}

/// The flags for the command that a hint suggests.
fn flags_describing(hardware: &Hardware) -> TargetFlags {
    TargetFlags {
        gpus: hardware.gpus.iter().map(|gpu| gpu.name.clone()).collect(),
        driver: hardware.driver,
        ..TargetFlags::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::{Case, package};

    fn requirements(pinned: Pinned) -> [String; 2] {
        let case = Case::with([
            package("torch", "2.4.0+cpu"),
            package("torchvision", "0.18.0"),
        ]);
        ["torch", "torchvision"].map(|name| {
            let requirement = requirement(&case.context(), &name.parse().unwrap(), pinned);
            requirement.unwrap().to_string()
        })
    }

    #[test]
    fn a_pin_leaves_the_variant_open() {
        assert_eq!(
            requirements(Pinned::All),
            ["torch==2.4.0", "torchvision==0.18.0"]
        );
    }

    #[test]
    fn the_second_attempt_pins_only_the_framework() {
        assert_eq!(
            requirements(Pinned::Framework),
            ["torch==2.4.0", "torchvision"]
        );
    }
}
