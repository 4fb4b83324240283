//! What the solver notes as it goes, beside PubGrub's own state.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use pubgrub::VersionSet;

use super::candidates::CandidateSet;
use super::edge::Edge;
use super::node::{ListName, Node};
use super::priority::DecisionOrder;
use crate::error::Error;
use crate::model::PackageName;

/// All but the edges outlive a restart of PubGrub.
#[derive(Default)]
pub struct SolverState {
    pub order: DecisionOrder,
    /// For each list, the builds whose metadata has been asked for.
    pub tried: HashMap<ListName, BTreeSet<u32>>,
    /// For each list, the candidates that were still allowed when one was last chosen.
    pub last_allowed: HashMap<ListName, CandidateSet>,
    /// What was wrong with malformed metadata, by the name of its file.
    pub unreadable: BTreeMap<String, Error>,
    /// PubGrub keeps only their ranges. The solution and the refusal need the rest.
    edges: HashMap<(Node, u32), Vec<Edge>>,
    /// For each package, what each `==` pin of a framework on it allows.
    framework_pins: HashMap<PackageName, HashSet<CandidateSet>>,
}

impl SolverState {
    pub fn record_edges(&mut self, node: &Node, index: u32, edges: Vec<Edge>) {
        self.edges.insert((node.clone(), index), edges);
    }

    pub fn edges(&self, node: &Node, index: u32) -> &[Edge] {
        self.edges
            .get(&(node.clone(), index))
            .map_or(&[], Vec::as_slice)
    }

    pub fn forget_edges(&mut self) {
        self.edges.clear();
    }

    pub fn record_framework_pin(&mut self, name: &PackageName, allowed: &CandidateSet) {
        let pins = self.framework_pins.entry(name.clone()).or_default();
        pins.insert(allowed.clone());
    }

    pub fn is_within_framework_pin(&self, name: &PackageName, allowed: &CandidateSet) -> bool {
        self.framework_pins
            .get(name)
            .is_some_and(|pins| pins.iter().any(|pin| allowed.subset_of(pin)))
    }
}

/// Why a run of PubGrub ends without an answer.
#[derive(Debug, thiserror::Error)]
pub enum Interrupt {
    /// What PubGrub has derived rests on candidates or an order that no longer hold.
    #[error("the candidates or the order of decisions have changed")]
    Restart,
    #[error(transparent)]
    Failed(#[from] Error),
}
