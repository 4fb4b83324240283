//! Runs PubGrub, again if need be, until there is a solution or a refusal.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::candidates::CandidateList;
use super::effort::Effort;
use super::explain::{self, ProofFacts, Refusal};
use super::extract;
use super::fallback;
use super::fetcher::Fetcher;
use super::list_name::ListName;
use super::partners::{self, Review};
use super::problem::Problem;
use super::provider::Provider;
use super::search::{self, Stop};
use super::solution::Solution;
use super::source::CandidateSource;
use super::state::Interrupt;
use super::task::{SolveMode, SolverTask};
use crate::error::Result;
use crate::model::{PackageName, Rules};

/// How many solutions are set aside because a package was moved ahead too late to count. Each new
/// order can get another package stuck, so there must be an end.
const MAX_LATE_RESTARTS: usize = 4;

/// The answer to a task. A refusal is an answer too: it shows that there is no solution.
pub type Outcome = std::result::Result<Solution, Refusal>;

/// An error means that there is no answer, as when an index cannot be reached.
pub fn solve(task: &SolverTask, rules: &Rules, source: &dyn CandidateSource) -> Result<Outcome> {
    solve_after(Effort::default(), task, rules, source)
}

/// Solves as if `effort` had been spent already.
pub(super) fn solve_after(
    effort: Effort,
    task: &SolverTask,
    rules: &Rules,
    source: &dyn CandidateSource,
) -> Result<Outcome> {
    let problem = Problem::new(task, rules, source)?;
    let refusal = match solve_problem(effort, &problem)? {
        Ok(solution) => return Ok(Ok(solution)),
        Err(refusal) => refusal,
    };
    // A hint is to give the project its GPU, and not to do without.
    if task.mode == SolveMode::WhatIf {
        return Ok(Err(refusal));
    }
    let mut plain_families = BTreeSet::new();
    let mut dispensable = fallback::dispensable_families(&problem, &refusal);
    while !dispensable.is_empty() {
        plain_families.extend(dispensable);
        let mut problem = Problem::new(task, rules, source)?;
        problem.plain_families.clone_from(&plain_families);
        match solve_problem(effort, &problem)? {
            Ok(mut solution) => {
                fallback::note_plain_families(&problem, &refusal, &mut solution);
                return Ok(Ok(solution));
            }
            Err(next) => dispensable = fallback::dispensable_families(&problem, &next),
        }
    }
    Ok(Err(refusal))
}

fn solve_problem<'a>(effort: Effort, problem: &'a Problem<'a>) -> Result<Outcome> {
    let mut provider = Provider {
        problem,
        fetcher: RefCell::new(Fetcher::new(problem)?),
        state: RefCell::default(),
        partners: RefCell::default(),
    };
    provider.state.get_mut().effort = effort;
    let mut late_restarts = 0;
    loop {
        let result = search::run(&provider);
        let fetcher = provider.fetcher.get_mut();
        let state = provider.state.get_mut();
        let partners = provider.partners.get_mut();
        match result {
            Ok(_) if state.order_has_changed && late_restarts < MAX_LATE_RESTARTS => {
                late_restarts += 1;
            }
            Ok(selected) => {
                let mut solution = extract::solution(problem, fetcher, state, &selected);
                if problem.add_stand_ins(|name| solution.get(name).is_some()) {
                    // A stand-in takes over the `no-binary` of those that it replaces.
                    fetcher.lists.forget_all();
                } else if partners::review(partners, problem, state, &selected, &mut solution)
                    == Review::Accepted
                {
                    return Ok(Ok(solution));
                }
                state.forget_dependencies();
            }
            Err(Stop::NoSolution(proof)) => {
                let facts = ProofFacts::of(*proof, problem.rules, state);
                if !partners.waive_among(problem, &facts.partner_bounds()) {
                    let refusal = explain::refusal(problem, &fetcher.lists, state, &facts)?;
                    return Ok(Err(refusal));
                }
                // The lists also hold what was possible under the waived bounds.
                fetcher.lists.forget_all();
                state.forget_dependencies();
            }
            Err(Stop::Interrupted(Interrupt::Reordered)) => {}
            Err(Stop::Interrupted(Interrupt::Revised)) => state.forget_dependencies(),
            Err(Stop::Interrupted(Interrupt::Failed(error))) => return Err(error),
        }
        state.order_has_changed = false;
        state.effort.record_restart();
    }
}

/// A package's builds, each judged for the task.
pub fn candidate_list(
    task: &SolverTask,
    rules: &Rules,
    source: &dyn CandidateSource,
    name: &PackageName,
) -> Result<Rc<CandidateList>> {
    let problem = Problem::new(task, rules, source)?;
    Fetcher::new(&problem)?.list(&ListName::package(name))
}
