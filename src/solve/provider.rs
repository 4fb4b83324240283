//! Answers PubGrub's three questions: which node is next, which version of it, and what that
//! version depends on.

use std::cell::RefCell;

use pubgrub::{DependencyProvider, PackageResolutionStatistics};

use super::candidates::{CandidateList, CandidateSet, GpuFit};
use super::dependencies::{Dependencies, DependencyFinder};
use super::fetcher::Fetcher;
use super::node::Node;
use super::priority::{DecisionKey, Priority};
use super::problem::Problem;
use super::state::{Interrupt, SolverState};
use super::unavailable::UnavailableReason;
use crate::model::{PackageName, Version};

/// PubGrub calls it through a shared reference, hence the cells.
pub struct Provider<'a> {
    pub problem: &'a Problem<'a>,
    pub fetcher: RefCell<Fetcher<'a>>,
    pub state: RefCell<SolverState>,
}

impl Provider<'_> {
    fn priority(&self, name: &PackageName) -> Priority {
        self.fetcher.borrow().priority(name)
    }

    fn best_candidate(
        &self,
        name: &PackageName,
        list: &CandidateList,
        allowed: &CandidateSet,
    ) -> Option<u32> {
        let fit = if self.state.borrow().is_within_framework_pin(name, allowed) {
            GpuFit::Waived
        } else {
            GpuFit::Required
        };
        if let Some(version) = self.shared_version(name) {
            let mut usable = list.usable(allowed, fit);
            if let Some(index) = usable.find(|&index| list.at(index).info.build.version == *version)
            {
                return Some(index);
            }
        }
        list.usable(allowed, fit).next()
    }

    /// The version that another target has, unless the hardware or this target's lock has a say.
    fn shared_version(&self, name: &PackageName) -> Option<&Version> {
        let preferences = &self.problem.task.preferences;
        let version = preferences.shared.get(name)?;
        let is_free = self.priority(name) == Priority::Ordinary
            && !self.problem.rules.is_vendor(name)
            && !preferences.locked.contains_key(name);
        is_free.then_some(version)
    }
}

impl DependencyProvider for Provider<'_> {
    type P = Node;
    type V = u32;
    type VS = CandidateSet;
    type M = UnavailableReason;
    type Err = Interrupt;
    type Priority = DecisionKey;

    fn prioritize(
        &self,
        node: &Node,
        allowed: &CandidateSet,
        _: &PackageResolutionStatistics,
    ) -> DecisionKey {
        let priority = match node {
            Node::Agreement(_) => Priority::Agreement,
            Node::Build(name, _) if allowed.has_several() => self.priority(&name.package),
            Node::Root | Node::Build(..) | Node::Metadata(..) => Priority::Forced,
        };
        self.state.borrow().order.key(node, priority)
    }

    fn choose_version(
        &self,
        node: &Node,
        allowed: &CandidateSet,
    ) -> Result<Option<u32>, Interrupt> {
        let Node::Build(name, extra) = node else {
            return Ok(allowed.indices().next());
        };
        if extra.is_none() {
            let mut state = self.state.borrow_mut();
            state.last_allowed.insert(name.clone(), allowed.clone());
        }
        let list = self.fetcher.borrow_mut().list(name)?;
        Ok(self.best_candidate(&name.package, &list, allowed))
    }

    fn get_dependencies(
        &self,
        node: &Node,
        &index: &u32,
    ) -> Result<pubgrub::Dependencies<Node, CandidateSet, UnavailableReason>, Interrupt> {
        let mut state = self.state.borrow_mut();
        let mut finder = DependencyFinder {
            problem: self.problem,
            fetcher: &mut self.fetcher.borrow_mut(),
            state: &mut state,
        };
        match finder.find(node, index)? {
            Dependencies::Unavailable(reason) => Ok(pubgrub::Dependencies::Unavailable(reason)),
            Dependencies::Available(edges) => {
                let ranges = edges
                    .iter()
                    .map(|edge| (edge.to.clone(), edge.allowed.clone()))
                    .collect();
                state.record_edges(node, index, edges);
                Ok(pubgrub::Dependencies::Available(ranges))
            }
        }
    }
}
