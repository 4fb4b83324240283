//! Answers PubGrub's three questions: which node is next, which version of it, and what that
//! version depends on.

use std::cell::RefCell;

use pubgrub::{DependencyProvider, PackageResolutionStatistics, VersionSet};

use super::backtracking;
use super::candidates::{CandidateList, CandidateSet, GpuFit};
use super::dependencies::DependencyFinder;
use super::edge::Dependencies;
use super::effort::Effort;
use super::fetcher::Fetcher;
use super::list_name::ListName;
use super::node::Node;
use super::partners::Partners;
use super::priority::{DecisionKey, Priority};
use super::problem::Problem;
use super::state::{Interrupt, SolverState};
use super::unavailable::UnavailableReason;
use crate::model::{PackageName, Version};

type Ranges = pubgrub::Dependencies<Node, CandidateSet, UnavailableReason>;

/// PubGrub's trait takes it by a shared reference, hence the cells.
pub struct Provider<'a> {
    pub problem: &'a Problem<'a>,
    pub fetcher: RefCell<Fetcher<'a>>,
    pub state: RefCell<SolverState>,
    pub partners: RefCell<Partners>,
}

impl Provider<'_> {
    pub fn effort(&self) -> Effort {
        self.state.borrow().effort
    }

    pub fn record_step(&self) {
        self.state.borrow_mut().effort.record_step();
    }

    /// Notes that every solution has one of `allowed` for `node`.
    pub fn note_possible(&self, node: &Node, allowed: &CandidateSet) {
        if let Node::Build(name, None) = node {
            self.fetcher.borrow_mut().lists.narrow(name, allowed);
        }
    }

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
            let shared = list.with_version(version).intersection(allowed);
            if let Some(index) = list.usable(&shared, fit).next() {
                return Some(index);
            }
        }
        list.usable(allowed, fit).next()
    }

    /// A library is never judged early, since a framework may yet pin it.
    fn nothing_runs(&self, name: &ListName, allowed: &CandidateSet) -> bool {
        let fetcher = self.fetcher.borrow();
        let list = fetcher.lists.loaded(name);
        !self.problem.rules.is_vendor(&name.package)
            && list.usable(allowed, GpuFit::Required).next().is_none()
            && list
                .within(allowed)
                .any(|candidate| candidate.incompatibility().is_some())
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
            Node::Build(name, None) if self.nothing_runs(name, allowed) => Priority::Hopeless,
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
            let tries = state.tries.entry(name.clone()).or_default();
            tries.last_allowed.clone_from(allowed);
        }
        let list = self.fetcher.borrow_mut().list(name)?;
        Ok(self.best_candidate(&name.package, &list, allowed))
    }

    fn get_dependencies(&self, node: &Node, &index: &u32) -> Result<Ranges, Interrupt> {
        let state = &mut *self.state.borrow_mut();
        if let Some(known) = state.dependencies(node, index) {
            return Ok(ranges(node, known));
        }
        let fetcher = &mut *self.fetcher.borrow_mut();
        let mut finder = DependencyFinder {
            problem: self.problem,
            fetcher,
            state,
            partners: &mut self.partners.borrow_mut(),
        };
        let dependencies = finder.find(node, index)?;
        backtracking::discount_if_hopeless(fetcher, state, node, index, &dependencies);
        let ranges = ranges(node, &dependencies);
        state.record_dependencies(node, index, dependencies);
        Ok(ranges)
    }
}

/// Dependencies in PubGrub's terms.
fn ranges(node: &Node, dependencies: &Dependencies) -> Ranges {
    let edges = match dependencies {
        Dependencies::Available(edges) => edges,
        Dependencies::Unavailable(reason) => return Ranges::Unavailable(reason.clone()),
    };
    // PubGrub would see the contradiction only after deciding on the build, and then undo all
    // other decisions too. An empty range rules the build out at once.
    if *node != Node::Root
        && let Some([edge, _]) = dependencies.contradiction()
    {
        let nothing = (edge.to.clone(), CandidateSet::empty());
        return Ranges::Available([nothing].into_iter().collect());
    }
    let ranges = edges
        .iter()
        .map(|edge| (edge.to.clone(), edge.allowed.clone()));
    Ranges::Available(ranges.collect())
}
