//! Runs PubGrub, again if need be, until there is a solution or a refusal.

use std::cell::RefCell;

use pubgrub::PubGrubError;

use super::explain::{self, Refusal};
use super::extract;
use super::fetcher::Fetcher;
use super::node::Node;
use super::problem::Problem;
use super::provider::Provider;
use super::solution::Solution;
use super::source::CandidateSource;
use super::state::Interrupt;
use super::task::SolverTask;
use crate::error::Result;
use crate::model::Rules;

/// The answer to a task. A refusal is an answer too: it shows that there is no solution.
pub type Outcome = std::result::Result<Solution, Refusal>;

/// An error means that there is no answer, as when an index cannot be reached.
pub fn solve(task: &SolverTask, rules: &Rules, source: &dyn CandidateSource) -> Result<Outcome> {
    let problem = Problem::new(task, rules, source)?;
    let mut provider = Provider {
        problem: &problem,
        fetcher: RefCell::new(Fetcher::new(&problem)?),
        state: RefCell::default(),
    };
    loop {
        let result = pubgrub::resolve(&provider, Node::Root, Node::ROOT_INDEX);
        let fetcher = provider.fetcher.get_mut();
        let state = provider.state.get_mut();
        match result {
            Ok(selected) => {
                let solution = extract::solution(&problem, fetcher, state, &selected);
                let must_repeat = problem.add_stand_ins(|name| solution.get(name).is_some());
                if !must_repeat {
                    return Ok(Ok(solution));
                }
            }
            Err(PubGrubError::NoSolution(proof)) => {
                let refusal = explain::refusal(&problem, &fetcher.lists, state, &proof)?;
                return Ok(Err(refusal));
            }
            Err(
                PubGrubError::ErrorRetrievingDependencies { source, .. }
                | PubGrubError::ErrorChoosingVersion { source, .. }
                | PubGrubError::ErrorInShouldCancel(source),
            ) => match source {
                Interrupt::Restart => {}
                Interrupt::Failed(error) => return Err(error),
            },
        }
        state.forget_edges();
    }
}
