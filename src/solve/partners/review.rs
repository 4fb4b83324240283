//! Holds a finished solution against the bounds of its packages.

use rustc_hash::{FxHashMap, FxHashSet};

use super::enforcement::{Link, Partners};
use crate::model::partner::PartnerBound;
use crate::model::{Build, PackageName, Warning, WarningCode, is_pinned};
use crate::solve::edge::Declaration;
use crate::solve::node::Selection;
use crate::solve::problem::Problem;
use crate::solve::solution::Solution;
use crate::solve::state::SolverState;
use crate::solve::task::SolveMode;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Review {
    Accepted,
    /// More bounds are enforced, so the dependencies that were found before are out of date.
    SolveAgain,
}

/// A bound that a solution breaks.
struct Breach<'s> {
    build: &'s Build,
    bound: &'s PartnerBound,
    partner: &'s Build,
}

/// Gives each pin its bounds. If the solution stands, it gains a warning for each that it breaks.
pub fn review(
    partners: &mut Partners,
    problem: &Problem,
    state: &SolverState,
    selected: &Selection,
    solution: &mut Solution,
) -> Review {
    for pin in &mut solution.pins {
        pin.partner_bounds = partners.bounds_of(problem, &pin.candidate.info);
    }
    let breaches = breaches(solution);
    if breaches.is_empty() || problem.task.mode == SolveMode::AsDeclared {
        return Review::Accepted;
    }
    let pinned_by = pinned_by(state, selected);
    partners.forget_breaches();
    let mut has_more_to_keep = false;
    for breach in &breaches {
        // The package that pins both has chosen this pair, and is not to be held back over it.
        if let Some(first) = pinned_by.get(&breach.build.name)
            && let Some(second) = pinned_by.get(&breach.partner.name)
            && !first.is_disjoint(second)
        {
            partners.waive(Link::of(&breach.build.name, breach.bound));
        }
        has_more_to_keep |= partners.enforce(problem, breach.build, breach.bound, breach.partner);
    }
    if has_more_to_keep {
        return Review::SolveAgain;
    }
    let warnings: Vec<_> = breaches.iter().map(Breach::warning).collect();
    solution.warnings.extend(warnings);
    Review::Accepted
}

fn breaches(solution: &Solution) -> Vec<Breach<'_>> {
    let mut breaches = Vec::new();
    for pin in &solution.pins {
        for bound in &pin.partner_bounds {
            if let Some(partner) = solution.get(&bound.on)
                && !partner.build().is_provisional()
                && !bound.accepts(&partner.build().version)
            {
                breaches.push(Breach {
                    build: pin.build(),
                    bound,
                    partner: partner.build(),
                });
            }
        }
    }
    breaches
}

/// For each package, those that require it with `==`. The project is not among them.
fn pinned_by<'a>(
    state: &'a SolverState,
    selected: &'a Selection,
) -> FxHashMap<&'a PackageName, FxHashSet<&'a PackageName>> {
    let mut pinned_by: FxHashMap<_, FxHashSet<_>> = FxHashMap::default();
    for (node, &index) in selected {
        for edge in state.edges(node, index) {
            if let Some(Declaration::Dependency(requirement)) = &edge.declaration
                && is_pinned(requirement)
                && let Some(parent) = node.name()
            {
                let parents = pinned_by.entry(&requirement.name).or_default();
                parents.insert(&parent.package);
            }
        }
    }
    pinned_by
}

impl Breach<'_> {
    fn warning(&self) -> Warning {
        let Self {
            build,
            bound,
            partner,
        } = self;
        let message = format!(
            "{build} needs {bound}, and may not work with {partner}, which the project's \
             requirements leave it"
        );
        Warning::new(WarningCode::CompanionMismatch, message)
    }
}
