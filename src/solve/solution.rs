//! PubGrub's answer, as builds.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use pubgrub::SelectedDependencies;

use super::edges::Edge;
use super::provider::{Node, Solver, Turn};
use super::{Candidate, Rejection};
use crate::model::{
    Build, ExtraOrGroup, File, IncompatibleBuild, PackageName, Role, Verdict, Warning, WarningCode,
    is_pinned,
};

#[derive(Debug, Clone)]
pub struct Solution {
    /// In order of name.
    pub pins: Vec<Pin>,
    pub warnings: Vec<Warning>,
    /// Whether a later patch release of this Python would allow a newer package.
    pub wants_patch: bool,
}

#[derive(Debug, Clone)]
pub struct Pin {
    pub candidate: Candidate,
    pub file: Arc<File>,
    pub dependencies: BTreeSet<PackageName>,
    /// The parts that need it. Empty if the project itself does.
    pub only: BTreeSet<ExtraOrGroup>,
    /// The names by which the manifest asks for it.
    pub asked_as: BTreeSet<PackageName>,
    /// A framework pins it with `==`, so it only ever warns.
    pub framework_pin: bool,
    /// It is a framework, goes with one, or leads to one.
    pub near_gpu: bool,
    /// Whether a later release has files for this Python.
    pub has_newer: bool,
    pub newer_is_incompatible: bool,
    /// The catalog's warnings about this build, as a family's member or from an advisory.
    pub advisories: Vec<Warning>,
    /// Why its family's build of this release cannot run, if it cannot.
    family_flaw: Option<Rejection>,
}

impl Pin {
    pub fn build(&self) -> &Build {
        &self.candidate.info.build
    }

    pub fn name(&self) -> &PackageName {
        &self.build().name
    }

    pub fn incompatibility(&self) -> Option<&IncompatibleBuild> {
        [&self.candidate.rejection, &self.family_flaw]
            .into_iter()
            .find_map(|flaw| match flaw {
                Some(Rejection::Incompatible(unfit)) => Some(unfit),
                _ => None,
            })
    }
}

impl Solution {
    pub fn get(&self, name: &PackageName) -> Option<&Pin> {
        self.pins.iter().find(|pin| pin.name() == name)
    }

    /// All that `pin` leads to, the nearest first.
    pub fn below<'a>(&'a self, pin: &'a Pin) -> Vec<&'a Pin> {
        let (mut found, mut next) = (vec![pin], 0);
        while let Some(&pin) = found.get(next) {
            let fresh: Vec<_> = pin
                .dependencies
                .iter()
                .filter(|name| !found.iter().any(|known| known.name() == *name))
                .filter_map(|name| self.get(name))
                .collect();
            found.extend(fresh);
            next += 1;
        }
        found.split_off(1)
    }

    pub(super) fn of(solver: &Solver, chosen: &SelectedDependencies<Node, u32>) -> Self {
        let state = solver.state.borrow();
        let edges = |node: &Node| {
            chosen
                .get(node)
                .and_then(|&place| state.edges.get(&(node.clone(), place)))
                .map_or(&[][..], Vec::as_slice)
        };
        // For a family, this is its member's build.
        let candidate = |node: &Node| Some(state.shelves.get(node.name()?)?.at(*chosen.get(node)?));
        let package =
            |node: &Node| candidate(node).map(|candidate| candidate.info.build.name.clone());
        let reach = |start: Vec<&Edge>| {
            let (mut seen, mut pending) = (HashSet::new(), start);
            while let Some(edge) = pending.pop() {
                if seen.insert(&edge.to) {
                    pending.extend(edges(&edge.to));
                }
            }
            seen.into_iter()
                .filter_map(package)
                .collect::<BTreeSet<_>>()
        };
        let root_of = |edge: &Edge| solver.task.roots.get(edge.root?);
        let parts: BTreeSet<_> = solver.task.roots.iter().map(|(part, _)| part).collect();
        let from = |part: &Option<ExtraOrGroup>| {
            edges(&Node::Root)
                .iter()
                .filter(|edge| root_of(edge).is_some_and(|root| root.0 == *part))
                .collect()
        };
        let reached: Vec<_> = parts
            .into_iter()
            .map(|part| (part, reach(from(part))))
            .collect();

        let nodes: BTreeSet<&Node> = chosen.iter().map(|(node, _)| node).collect();
        let mut pins: BTreeMap<PackageName, Pin> = BTreeMap::new();
        for &node in &nodes {
            let (Node::Choice(name, None), Some(candidate)) = (node, candidate(node)) else {
                continue;
            };
            let Some(file) = candidate.file.clone().filter(|_| !name.is_family) else {
                continue;
            };
            let needing: Vec<_> = reached
                .iter()
                .filter(|(_, names)| names.contains(&name.package))
                .map(|(part, _)| (*part).clone())
                .collect();
            if needing.is_empty() {
                continue;
            }
            let pin = Pin {
                candidate: candidate.clone(),
                file,
                dependencies: BTreeSet::new(),
                only: needing
                    .into_iter()
                    .collect::<Option<_>>()
                    .unwrap_or_default(),
                asked_as: BTreeSet::new(),
                framework_pin: false,
                near_gpu: solver.turn(name) != Turn::Other,
                has_newer: false,
                newer_is_incompatible: false,
                advisories: Vec::new(),
                family_flaw: None,
            };
            pins.insert(name.package.clone(), pin);
        }
        let (mut warnings, mut wants_patch) = (Vec::new(), false);
        for &node in &nodes {
            let parent = package(node);
            for (edge, child) in edges(node)
                .iter()
                .filter_map(|edge| Some((edge, package(&edge.to)?)))
            {
                let Some((asked, pin)) = edge.asked.as_ref().zip(pins.get_mut(&child)) else {
                    continue;
                };
                pin.asked_as
                    .extend(root_of(edge).map(|(_, root)| root.name.clone()));
                let by_framework = parent.as_ref().is_some_and(|parent| {
                    matches!(
                        solver.book.for_package(parent).role,
                        Some(Role::Framework | Role::Bundle)
                    )
                });
                pin.framework_pin |= by_framework
                    && !solver.book.for_package(&child).is(Role::Framework)
                    && asked.parse().is_ok_and(|it| is_pinned(&it));
                if let Some(pin) = parent
                    .as_ref()
                    .filter(|parent| **parent != child)
                    .and_then(|parent| pins.get_mut(parent))
                {
                    pin.dependencies.insert(child);
                }
            }
            let (Some(name), Some(candidate), Some(pin)) = (
                node.name(),
                candidate(node),
                parent.and_then(|name| pins.get_mut(&name)),
            ) else {
                continue;
            };
            let is_newer = |other: &Candidate| {
                other.release > candidate.release
                    && other.release.is_stable()
                    && matches!(other.rejection, None | Some(Rejection::Incompatible(_)))
            };
            for newer in state
                .shelves
                .get(name)
                .into_iter()
                .flat_map(|shelf| &shelf.candidates)
                .filter(|other| is_newer(other))
            {
                (pin.has_newer, pin.newer_is_incompatible) =
                    (true, pin.newer_is_incompatible || newer.rejection.is_some());
            }
            let newer = state
                .shelves
                .get(name)
                .into_iter()
                .flat_map(|shelf| &shelf.candidates)
                .filter(|other| other.release > candidate.release);
            wants_patch |= newer
                .filter_map(|other| other.rejection.as_ref())
                .any(|flaw| flaw.is_fixed_by_python_patch(solver.task.target.python));
            if let (Some((index, _)), Node::Choice(_, None)) = (candidate.member, node) {
                pin.family_flaw.clone_from(&candidate.rejection);
                let note = solver
                    .book
                    .families
                    .get(&name.package)
                    .and_then(|family| family.members.get(index)?.warning.as_ref());
                if let Some(note) = note {
                    let message = format!("{} {note}", pin.build());
                    let warning = Warning::new(WarningCode::Advisory, message);
                    pin.advisories.push(warning.clone());
                    warnings.push(warning);
                }
            }
        }
        let mut solution = Self {
            pins: pins.into_values().collect(),
            warnings,
            wants_patch,
        };
        solution.warn(solver);
        solution
    }

    fn warn(&mut self, solver: &Solver) {
        let hardware = &solver.task.target.hardware;
        for pin in &mut self.pins {
            let (build, verdict) = (&pin.candidate.info.build, &pin.candidate.verdict);
            // What is known of a pinned library depends on what this machine has installed, and a lock must not.
            let is_common_knowledge = !pin.framework_pin || pin.candidate.info.in_catalog;
            let warning = match verdict {
                _ if !is_common_knowledge => None,
                Verdict::Jit { .. } => Some(("jit", format!("{build} {verdict}"))),
                Verdict::Partial { .. } => Some(("partial", format!("{build} {verdict}"))),
                Verdict::No(_) => Some((
                    "partial",
                    format!(
                        "{build} {verdict}; its framework pins it, and what does not call it still runs"
                    ),
                )),
                _ => None,
            };
            self.warnings.extend(
                warning.map(|(code, message)| Warning::new(WarningCode::from_name(code), message)),
            );
            let advisories = solver.book.advisories_for(
                &build.name,
                &build.version,
                pin.candidate.info.facts.toolkit,
                hardware,
            );
            for advisory in advisories {
                let warning = advisory.warning(&build.version);
                pin.advisories.push(warning.clone());
                self.warnings.push(warning);
            }
            if pin.file.yanked {
                self.warnings.push(Warning::new(
                    WarningCode::Yanked,
                    format!("{build} has been yanked from its index"),
                ));
            }
        }
        for (name, stand_in) in &solver.replaced {
            self.warnings.push(Warning::new(
                WarningCode::StandIn,
                format!("{stand_in} is installed for {name} too, since they own the same files"),
            ));
        }
        for error in solver.state.borrow().unreadable.values() {
            self.warnings.push(Warning::new(
                WarningCode::Unreadable,
                format!(
                    "passed over {}",
                    error.message.lines().next().unwrap_or_default()
                ),
            ));
        }
    }
}
