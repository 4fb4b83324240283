//! Reads a [`Solution`] out of the versions that PubGrub selected.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::{Candidate, CandidateList};
use super::edge::{Declaration, Edge};
use super::fetcher::Fetcher;
use super::list_name::ListName;
use super::node::{Node, Selection};
use super::priority::Priority;
use super::problem::Problem;
use super::solution::{Pin, Solution};
use super::state::SolverState;
use super::task::Root;
use super::warnings;
use crate::model::{ExtraName, ExtraOrGroup, Metadata, PackageName, PythonVersion, Warning};

type Pins = BTreeMap<PackageName, Pin>;

pub fn solution(
    problem: &Problem,
    fetcher: &Fetcher,
    state: &SolverState,
    selected: &Selection,
) -> Solution {
    let graph = Graph {
        problem,
        fetcher,
        state,
        selected,
    };
    // Sorted, since the order of the warnings must not be that of a hash table.
    let nodes: BTreeSet<&Node> = selected.keys().collect();
    let mut pins = graph.bare_pins(&nodes);
    let mut warnings = Vec::new();
    let mut wants_patch = false;
    for &node in &nodes {
        graph.link_dependencies(node, &mut pins);
        let (Node::Build(name, None), Some(candidate)) = (node, graph.candidate(node)) else {
            continue;
        };
        let Some(pin) = pins.get_mut(&candidate.info.build.name) else {
            continue;
        };
        let list = fetcher.lists.loaded(name);
        note_newer_releases(pin, candidate, list);
        wants_patch |= newer_needs_patch(candidate, list, problem.task.target.python);
        warnings.extend(graph.note_membership(pin, name, candidate));
    }
    for pin in pins.values_mut() {
        let advisories = warnings::advisories(problem, pin);
        warnings.extend(warnings::verdict(pin));
        warnings.extend_from_slice(&advisories);
        warnings.extend(warnings::yanked(pin));
        pin.advisories.extend(advisories);
    }
    warnings.extend(graph.stand_ins(&nodes));
    warnings.extend(graph.unknown_extras(&nodes));
    warnings.extend(state.unreadable.values().map(warnings::unreadable));
    Solution {
        pins: pins.into_values().collect(),
        warnings,
        wants_patch,
        has_plain_family: false,
        effort: state.effort,
    }
}

/// The selected version of each node, with its edges.
struct Graph<'a> {
    problem: &'a Problem<'a>,
    fetcher: &'a Fetcher<'a>,
    state: &'a SolverState,
    selected: &'a Selection,
}

/// For each package, the extras and groups that need it. None, if the project itself does.
type Owners<'a> = FxHashMap<&'a PackageName, BTreeSet<ExtraOrGroup>>;

impl<'a> Graph<'a> {
    fn edges(&self, node: &Node) -> impl Iterator<Item = &'a Edge> + use<'a> {
        let edges = match self.selected.get(node) {
            Some(&index) => self.state.edges(node, index),
            None => &[],
        };
        edges.iter().filter(|edge| edge.is_needed())
    }

    /// For a family, this is its member's build.
    fn candidate(&self, node: &Node) -> Option<&'a Candidate> {
        let index = *self.selected.get(node)?;
        Some(self.fetcher.lists.loaded(node.name()?).at(index))
    }

    fn package(&self, node: &Node) -> Option<&'a PackageName> {
        Some(&self.candidate(node)?.info.build.name)
    }

    fn root(&self, edge: &Edge) -> Option<&'a Root> {
        self.problem.task.roots.get(edge.root?)
    }

    fn owners(&self) -> Owners<'a> {
        let mut starts: BTreeMap<_, Vec<&Node>> = BTreeMap::new();
        for edge in self.edges(&Node::Root) {
            if let Some(root) = self.root(edge) {
                let owner = root.owner.as_ref();
                starts.entry(owner).or_default().push(&edge.to);
            }
        }
        let of_project = starts.remove(&None).unwrap_or_default();
        let of_project = self.reached_from(of_project, &FxHashSet::default());
        let mut owners = Owners::default();
        for (owner, nodes) in starts {
            let reached = self.reached_from(nodes, &of_project);
            for name in reached.into_iter().filter_map(|node| self.package(node)) {
                owners.entry(name).or_default().extend(owner.cloned());
            }
        }
        for name in of_project.into_iter().filter_map(|node| self.package(node)) {
            owners.insert(name, BTreeSet::new());
        }
        owners
    }

    /// The nodes that `pending` lead to, short of those in `known`.
    fn reached_from(
        &self,
        mut pending: Vec<&'a Node>,
        known: &FxHashSet<&Node>,
    ) -> FxHashSet<&'a Node> {
        let mut seen = FxHashSet::default();
        while let Some(node) = pending.pop() {
            if !known.contains(node) && seen.insert(node) {
                pending.extend(self.edges(node).map(|edge| &edge.to));
            }
        }
        seen
    }

    /// A pin for each package that the project reaches, with nothing yet of how they relate.
    fn bare_pins(&self, nodes: &BTreeSet<&Node>) -> Pins {
        let mut owners = self.owners();
        let mut pins = Pins::new();
        for &node in nodes {
            if let Node::Build(name, None) = node
                && !name.is_family
                && let Some(candidate) = self.candidate(node)
                && let Some(only) = owners.remove(&name.package)
                && let Some(pin) = self.bare_pin(&name.package, candidate, only)
            {
                pins.insert(name.package.clone(), pin);
            }
        }
        pins
    }

    fn bare_pin(
        &self,
        name: &PackageName,
        candidate: &Candidate,
        only: BTreeSet<ExtraOrGroup>,
    ) -> Option<Pin> {
        let priority = self.fetcher.priority(name);
        Some(Pin {
            file: candidate.file.clone()?,
            candidate: candidate.clone(),
            dependencies: BTreeSet::new(),
            only,
            asked_as: BTreeSet::new(),
            framework_pin: false,
            near_gpu: priority != Priority::Ordinary,
            has_newer: false,
            newer_is_incompatible: false,
            advisories: Vec::new(),
            partner_bounds: Vec::new(),
            family_rejection: None,
        })
    }

    /// Notes each declared edge of `node` in the pins at both of its ends.
    fn link_dependencies(&self, node: &Node, pins: &mut Pins) {
        let parent = self.package(node);
        for edge in self.edges(node) {
            let (Some(declaration), Some(child)) = (&edge.declaration, self.package(&edge.to))
            else {
                continue;
            };
            let Some(child_pin) = pins.get_mut(child) else {
                continue;
            };
            if let Some(root) = self.root(edge) {
                child_pin.asked_as.insert(root.requirement.name.clone());
            }
            let Some(parent) = parent else {
                continue;
            };
            if let Declaration::Dependency(requirement) | Declaration::Library(requirement, _) =
                declaration
            {
                let rules = self.problem.rules;
                child_pin.framework_pin |= rules.is_framework_pin_on(parent, requirement, child);
            }
            if parent != child
                && let Some(parent_pin) = pins.get_mut(parent)
            {
                parent_pin.dependencies.insert(child.clone());
            }
        }
    }

    /// A warning for each package that is replaced. A family's name has its stand-in from the
    /// start, and counts only if something requires it.
    fn stand_ins(&self, nodes: &BTreeSet<&Node>) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for (replaced, stand_in) in self.problem.stand_ins() {
            let is_required = |edge: &Edge| matches!(&edge.declaration, Some(Declaration::Dependency(on)) if on.name == replaced);
            let mut edges = nodes.iter().flat_map(|node| self.edges(node));
            if !self.problem.is_replaced_by_choice(&replaced) || edges.any(is_required) {
                warnings.push(warnings::stand_in(&stand_in, &replaced));
            }
        }
        warnings
    }

    /// A warning for each extra that somebody asks for, and that the chosen build does not have.
    /// It names the first to ask. The extras that the catalog gives a family's member do not count.
    fn unknown_extras(&self, nodes: &BTreeSet<&Node>) -> Vec<Warning> {
        let mut warned = FxHashSet::default();
        let mut warnings = Vec::new();
        for &node in nodes {
            for edge in self.edges(node) {
                if edge.declaration.is_some()
                    && let Node::Build(_, Some(extra)) = &edge.to
                    && let Some(candidate) = self.candidate(&edge.to)
                    && let build = &candidate.info.build
                    && let Some(metadata) = self.metadata_without(&build.name, extra)
                    && warned.insert((&build.name, extra))
                {
                    let asker = self.package(node);
                    warnings.push(warnings::unknown_extra(build, metadata, extra, asker));
                }
            }
        }
        warnings
    }

    /// The metadata of a package's chosen build, if that does not have `extra`.
    fn metadata_without(&self, name: &PackageName, extra: &ExtraName) -> Option<&'a Metadata> {
        let node = Node::Build(ListName::package(name), Some(extra.clone()));
        let index = *self.selected.get(&node)?;
        Some(self.state.unknown_extras.get(&(node, index))?)
    }

    /// If `candidate` is a family's, notes in its member's pin what the family knows of it, and
    /// returns the member's warning.
    fn note_membership(
        &self,
        pin: &mut Pin,
        name: &ListName,
        candidate: &Candidate,
    ) -> Option<Warning> {
        let member = candidate.member(self.problem.rules, &name.package)?;
        pin.family_rejection.clone_from(&candidate.rejection);
        let warning = warnings::member(member, pin)?;
        pin.advisories.push(warning.clone());
        Some(warning)
    }
}

fn note_newer_releases(pin: &mut Pin, chosen: &Candidate, list: &CandidateList) {
    for other in &list.candidates {
        if other.release > chosen.release && other.release.is_stable() {
            let is_incompatible = other.incompatibility().is_some();
            pin.has_newer |= is_incompatible || other.rejection.is_none();
            pin.newer_is_incompatible |= is_incompatible;
        }
    }
}

fn newer_needs_patch(chosen: &Candidate, list: &CandidateList, python: PythonVersion) -> bool {
    list.candidates
        .iter()
        .filter(|other| other.release > chosen.release)
        .filter_map(|other| other.rejection.as_ref())
        .any(|rejection| rejection.is_fixed_by_python_patch(python))
}
