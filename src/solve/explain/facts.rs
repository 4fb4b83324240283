//! The leaves of PubGrub's proof, merged by what they are about.

use std::collections::{BTreeMap, HashSet};

use pubgrub::{DerivationTree, External};

use crate::model::Rules;
use crate::solve::agreement::{self, Topic};
use crate::solve::candidates::CandidateSet;
use crate::solve::edge::Declaration;
use crate::solve::node::{ListName, Node};
use crate::solve::state::SolverState;
use crate::solve::unavailable::UnavailableReason;

pub type Proof = DerivationTree<Node, CandidateSet, UnavailableReason>;

/// Each map is in the order in which its lines are shown. Where a key holds words, facts that read
/// the same share a line, and the lines are in alphabetical order.
#[derive(Default)]
pub struct ProofFacts {
    pub dependencies: BTreeMap<DependencyLink, DependencyFact>,
    /// The builds that make each demand.
    pub demands: BTreeMap<DemandKey, CandidateSet>,
    pub unavailable: BTreeMap<UnavailableKey, UnavailableFact>,
    /// For each list, the candidates among which none could be chosen.
    pub exhausted: BTreeMap<ListName, CandidateSet>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct DependencyLink {
    /// `None` for the project.
    pub from: Option<ListName>,
    pub to: ListName,
}

/// What some builds of one package require of another.
#[derive(Default)]
pub struct DependencyFact {
    pub dependents: CandidateSet,
    /// The builds that at least one of the declarations allows.
    pub allowed: CandidateSet,
    /// By how they read.
    pub declarations: BTreeMap<String, Declaration>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct DemandKey {
    pub topic: Topic,
    pub name: ListName,
    /// `CUDA 12.6`.
    pub built_for: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct UnavailableKey {
    pub name: ListName,
    wording: String,
}

pub struct UnavailableFact {
    pub reason: UnavailableReason,
    pub builds: CandidateSet,
}

/// A leaf that says that some versions of one node depend on another.
struct DependencyLeaf<'a> {
    from: &'a Node,
    dependents: &'a CandidateSet,
    to: &'a Node,
    allowed: &'a CandidateSet,
}

impl ProofFacts {
    pub fn of(proof: &Proof, rules: &Rules, state: &SolverState) -> Self {
        let mut facts = Self::default();
        for leaf in leaves(proof) {
            match leaf {
                External::NoVersions(Node::Build(name, _), builds) => {
                    let exhausted = facts.exhausted.entry(name.clone()).or_default();
                    exhausted.add_all(builds);
                }
                External::Custom(
                    Node::Build(name, _) | Node::Metadata(name, _),
                    builds,
                    reason,
                ) => {
                    facts.add_unavailable(name, builds, reason);
                }
                External::FromDependencyOf(from, dependents, to, allowed) => {
                    let leaf = DependencyLeaf {
                        from,
                        dependents,
                        to,
                        allowed,
                    };
                    match to {
                        Node::Agreement(topic) => facts.add_demand(&leaf, *topic, rules),
                        _ => facts.add_dependency(&leaf, state),
                    }
                }
                _ => {}
            }
        }
        facts
    }

    /// Does the proof rest on one dependency alone, and on no agreement?
    pub fn is_simple(&self) -> bool {
        self.dependencies.len() == 1 && self.demands.is_empty()
    }

    fn add_unavailable(
        &mut self,
        name: &ListName,
        builds: &CandidateSet,
        reason: &UnavailableReason,
    ) {
        let key = UnavailableKey {
            name: name.clone(),
            wording: reason.to_string(),
        };
        let fact = self.unavailable.entry(key).or_insert(UnavailableFact {
            reason: reason.clone(),
            builds: CandidateSet::default(),
        });
        fact.builds.add_all(builds);
    }

    fn add_demand(&mut self, leaf: &DependencyLeaf, topic: Topic, rules: &Rules) {
        let Some(name) = leaf.from.name() else {
            return;
        };
        // That NumPy 2 breaks `numpy<2` goes without saying.
        if agreement::breaks_constraint(topic, leaf.allowed) {
            return;
        }
        let key = DemandKey {
            topic,
            name: name.clone(),
            built_for: agreement::describe(topic, leaf.allowed, rules),
        };
        let builds = self.demands.entry(key).or_default();
        builds.add_all(leaf.dependents);
    }

    /// Edges that nobody declared, such as the one from an extra to its package, are left out.
    fn add_dependency(&mut self, leaf: &DependencyLeaf, state: &SolverState) {
        let Some(to) = leaf.to.name() else {
            return;
        };
        let declarations: Vec<_> = leaf
            .dependents
            .indices()
            .flat_map(|index| state.edges(leaf.from, index))
            .filter(|edge| edge.to == *leaf.to && edge.allowed == *leaf.allowed)
            .filter_map(|edge| edge.declaration.as_ref())
            .collect();
        if declarations.is_empty() {
            return;
        }
        let link = DependencyLink {
            from: leaf.from.name().cloned(),
            to: to.clone(),
        };
        let fact = self.dependencies.entry(link).or_default();
        fact.dependents.add_all(leaf.dependents);
        fact.allowed.add_all(leaf.allowed);
        for declaration in declarations {
            fact.declarations
                .insert(declaration.to_string(), declaration.clone());
        }
    }
}

/// A subtree that the proof uses several times is walked once.
fn leaves(proof: &Proof) -> Vec<&External<Node, CandidateSet, UnavailableReason>> {
    let mut leaves = Vec::new();
    let mut pending = vec![proof];
    let mut seen = HashSet::new();
    while let Some(tree) = pending.pop() {
        match tree {
            Proof::External(leaf) => leaves.push(leaf),
            Proof::Derived(step) => {
                if step.shared_id.is_none_or(|id| seen.insert(id)) {
                    pending.extend([&*step.cause1, &*step.cause2]);
                }
            }
        }
    }
    leaves
}
