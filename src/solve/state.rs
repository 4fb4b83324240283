//! What the solver notes as it goes, beside PubGrub's own state.

use std::collections::BTreeMap;
use std::sync::Arc;

use pubgrub::VersionSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::CandidateSet;
use super::edge::{Dependencies, Edge};
use super::effort::Effort;
use super::list_name::ListName;
use super::node::Node;
use super::priority::DecisionOrder;
use crate::error::Error;
use crate::model::{Metadata, PackageName};

/// It outlives a restart of PubGrub.
#[derive(Default)]
pub struct SolverState {
    pub order: DecisionOrder,
    /// Whether a package has been moved ahead since PubGrub last started.
    pub order_has_changed: bool,
    pub effort: Effort,
    pub tries: FxHashMap<ListName, Tries>,
    /// What was wrong with malformed metadata, by the name of its file.
    pub unreadable: BTreeMap<String, Error>,
    /// The metadata of each version of an extra's node, if it does not know that extra.
    pub unknown_extras: FxHashMap<(Node, u32), Arc<Metadata>>,
    /// PubGrub keeps only their ranges. The solution and the refusal need the rest.
    dependencies: FxHashMap<(Node, u32), Dependencies>,
    /// For each package, what each `==` pin of a framework on it allows.
    framework_pins: FxHashMap<PackageName, FxHashSet<CandidateSet>>,
}

/// What one list has tried.
#[derive(Default)]
pub struct Tries {
    /// The builds whose metadata the solver has asked for.
    pub builds: FxHashSet<u32>,
    /// Those among them that another order of decisions might allow.
    pub hopeful: Vec<u32>,
    pub is_promoted: bool,
    /// The builds whose metadata was requested ahead of their turn.
    pub prefetched: FxHashSet<u32>,
    /// The candidates that were still allowed when one was last chosen.
    pub last_allowed: CandidateSet,
}

impl SolverState {
    pub fn record_dependencies(&mut self, node: &Node, index: u32, dependencies: Dependencies) {
        self.effort.record_progress();
        self.dependencies
            .insert((node.clone(), index), dependencies);
    }

    pub fn dependencies(&self, node: &Node, index: u32) -> Option<&Dependencies> {
        self.dependencies.get(&(node.clone(), index))
    }

    pub fn edges(&self, node: &Node, index: u32) -> &[Edge] {
        match self.dependencies(node, index) {
            Some(Dependencies::Available(edges)) => edges,
            Some(Dependencies::Unavailable(_)) | None => &[],
        }
    }

    /// Forgets all that holds indices into lists, which may have changed.
    pub fn forget_dependencies(&mut self) {
        self.dependencies.clear();
        self.unknown_extras.clear();
        for tries in self.tries.values_mut() {
            tries.last_allowed = CandidateSet::default();
        }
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
    #[error("the order of decisions has changed")]
    Reordered,
    /// What PubGrub has derived rests on candidates that no longer hold.
    #[error("the candidates have changed")]
    Revised,
    #[error(transparent)]
    Failed(#[from] Error),
}
