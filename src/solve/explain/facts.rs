//! The leaves of PubGrub's proof, merged by what they are about.

use std::collections::BTreeMap;

use pubgrub::{External, VersionSet};
use rustc_hash::FxHashMap;

use super::proof::{self, Proof};
use crate::model::partner::PartnerBound;
use crate::model::{PackageName, Rules};
use crate::solve::agreement::{self, Topic};
use crate::solve::candidates::CandidateSet;
use crate::solve::edge::{Declaration, Dependencies, Edge};
use crate::solve::list_name::ListName;
use crate::solve::node::Node;
use crate::solve::state::SolverState;
use crate::solve::unavailable::UnavailableReason;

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

impl DependencyFact {
    /// The names in those of its declarations that are constraints.
    pub fn constrained(&self) -> impl Iterator<Item = &PackageName> {
        self.declarations
            .values()
            .filter_map(|declaration| match declaration {
                Declaration::Constraint(constraint) => Some(&constraint.name),
                Declaration::Dependency(_) | Declaration::Library(..) | Declaration::Partner(_) => {
                    None
                }
            })
    }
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

/// A node, and the versions of it that some leaves depend on.
#[derive(PartialEq, Eq, Hash)]
struct Requested<'a> {
    node: &'a Node,
    allowed: &'a CandidateSet,
}

/// For one node: which of its versions make each request.
type Requests<'a> = FxHashMap<Requested<'a>, CandidateSet>;

impl ProofFacts {
    pub fn of(proof: Proof, rules: &Rules, state: &SolverState) -> Self {
        let leaves = proof::into_leaves(proof);
        let mut facts = Self::default();
        let mut requests: BTreeMap<&Node, Requests> = BTreeMap::new();
        for leaf in &leaves {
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
                External::FromDependencyOf(from, builds, Node::Agreement(topic), values) => {
                    facts.add_demand(from, builds, *topic, values, rules);
                }
                External::FromDependencyOf(from, builds, node, allowed) => {
                    let of_node = requests.entry(from).or_default();
                    let dependents = of_node.entry(Requested { node, allowed }).or_default();
                    dependents.add_all(builds);
                }
                _ => {}
            }
        }
        for (from, requests) in &requests {
            facts.add_dependencies(from, requests, state);
        }
        facts
    }

    /// The partner bounds that the proof rests on, each with the package that has it.
    pub fn partner_bounds(&self) -> Vec<(&PackageName, &PartnerBound)> {
        let mut bounds = Vec::new();
        for (link, fact) in &self.dependencies {
            for declaration in fact.declarations.values() {
                if let (Some(from), Declaration::Partner(bound)) = (&link.from, declaration) {
                    bounds.push((&from.package, &**bound));
                }
            }
        }
        bounds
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

    fn add_demand(
        &mut self,
        from: &Node,
        builds: &CandidateSet,
        topic: Topic,
        values: &CandidateSet,
        rules: &Rules,
    ) {
        let Some(name) = from.name() else {
            return;
        };
        // That NumPy 2 breaks `numpy<2` goes without saying.
        if agreement::breaks_constraint(topic, values) {
            return;
        }
        let key = DemandKey {
            topic,
            name: name.clone(),
            built_for: agreement::describe(topic, values, rules),
        };
        self.demands.entry(key).or_default().add_all(builds);
    }

    /// Finds the edges that the leaves stand for, looking at each version of `from` once.
    fn add_dependencies(&mut self, from: &Node, requests: &Requests, state: &SolverState) {
        let mut versions = CandidateSet::default();
        for dependents in requests.values() {
            versions.add_all(dependents);
        }
        for index in versions.indices() {
            let is_in_proof = |node, allowed| {
                let dependents = requests.get(&Requested { node, allowed });
                dependents.is_some_and(|dependents| dependents.contains(&index))
            };
            for edge in state.edges(from, index) {
                if is_in_proof(&edge.to, &edge.allowed) {
                    self.add_edge(from, index, edge);
                }
            }
            // PubGrub was given these two as one edge that allows nothing.
            let dependencies = state.dependencies(from, index);
            if *from != Node::Root
                && let Some(edges) = dependencies.and_then(Dependencies::contradiction)
            {
                for edge in edges {
                    self.add_edge(from, index, edge);
                }
            }
        }
    }

    /// Edges that nobody declared, such as the one from an extra to its package, are left out.
    fn add_edge(&mut self, from: &Node, index: u32, edge: &Edge) {
        let (Some(to), Some(declaration)) = (edge.to.name(), &edge.declaration) else {
            return;
        };
        let link = DependencyLink {
            from: from.name().cloned(),
            to: to.clone(),
        };
        let fact = self.dependencies.entry(link).or_default();
        fact.dependents.add_all(&CandidateSet::singleton(index));
        fact.allowed.add_all(&edge.allowed);
        fact.declarations
            .insert(declaration.to_string(), declaration.clone());
    }
}
