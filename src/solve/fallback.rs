//! The last resort of a solve: a family that only a dependency asks for becomes its plain package.
//!
//! It is not a candidate like the others, since the solver would then give up the GPU for any newer
//! release of that dependency.

use super::explain::Refusal;
use super::problem::Problem;
use super::solution::Solution;
use crate::model::{PackageName, Warning, WarningCode};

/// The families in a refusal's proof that the project could do without.
pub fn dispensable_families(problem: &Problem, refusal: &Refusal) -> Vec<PackageName> {
    let mut names = Vec::new();
    for (name, family) in &problem.rules.families {
        if family.transitive
            && family.runs_on_cpu
            && refusal.involved.contains(name)
            && !problem.is_direct_dependency(name)
            && !problem.plain_families.contains(name)
            && !problem.task.target.hardware.is_cpu()
        {
            names.push(name.clone());
        }
    }
    names
}

/// Notes in a solution which of its packages lack the GPU packages of their family, and why.
pub fn note_plain_families(problem: &Problem, refusal: &Refusal, solution: &mut Solution) {
    for name in &problem.plain_families {
        let Some(pin) = solution.get(name) else {
            continue;
        };
        let message = format!(
            "{} is locked without its GPU packages, since only another package needs it and with \
             them {}; add {name} to the dependencies to insist on them",
            pin.build(),
            refusal.headline
        );
        let warning = Warning::new(WarningCode::Partial, message);
        solution.warnings.push(warning);
        solution.has_plain_family = true;
    }
}
