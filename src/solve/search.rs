//! One run of PubGrub: propagate, pick a node, try its best version, and so on to the end.
//!
//! After a conflict, PubGrub jumps back, and must then make or derive again all that it jumped
//! over. With a conflict for each of many packages, that is quadratic. So once a solve has become
//! [wasteful](super::Effort), the run takes three shortcuts:
//!
//! - Decisions that were undone, and would come out the same, are postponed until nothing else is
//!   left. That upsets the order of decisions, so a last pass makes them all in the right order,
//!   with the conflicts already known.
//! - When conflicts have cost more than all the decisions that stand, it jumps back over every
//!   choice. What it derives then is never forgotten.
//! - A package whose version was ruled out has its next versions tried at once, even if nothing
//!   requires it at the moment. A long chain that fails at its end is thus given up link by link,
//!   and not walked again for each.

use indexmap::IndexSet;
use pubgrub::{
    Dependencies, DependencyProvider, Id, PackageResolutionStatistics, State, Term, VersionSet,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::CandidateSet;
use super::explain::Proof;
use super::node::{Node, Selection};
use super::provider::Provider;
use super::state::Interrupt;
use super::trail::{Decision, Trail};

/// Why a run ends without a solution.
pub enum Stop {
    NoSolution(Box<Proof>),
    Interrupted(Interrupt),
}

impl From<Interrupt> for Stop {
    fn from(interrupt: Interrupt) -> Self {
        Self::Interrupted(interrupt)
    }
}

pub fn run(provider: &Provider) -> Result<Selection, Stop> {
    let mut search = Search {
        provider,
        pubgrub: State::init(Node::Root, Node::ROOT_INDEX),
        added: FxHashSet::default(),
        trail: Trail::default(),
        postponed: FxHashMap::default(),
        conflict_steps: 0,
        pass: Pass::First,
    };
    search.decide_all()?;
    if !search.postponed.is_empty() {
        search.pass = Pass::Last;
        search.postponed.clear();
        search.undo_all_choices();
        search.decide_all()?;
    }
    Ok(search.selection())
}

#[derive(PartialEq, Eq)]
enum Pass {
    First,
    /// Nothing is postponed.
    Last,
}

struct Search<'p, 'a> {
    provider: &'p Provider<'a>,
    pubgrub: State<Provider<'a>>,
    /// The versions whose dependencies PubGrub has been told.
    added: FxHashSet<(Id<Node>, u32)>,
    trail: Trail,
    /// For each node whose decision was undone, the version that it had.
    postponed: FxHashMap<Id<Node>, u32>,
    /// The steps that conflicts have taken since every choice was last undone.
    conflict_steps: usize,
    pass: Pass,
}

impl Search<'_, '_> {
    fn decide_all(&mut self) -> Result<(), Stop> {
        let mut changed = self.pubgrub.root_package;
        loop {
            let undone = self.propagate(changed)?;
            if self.provider.effort().is_wasteful() {
                for decision in &undone {
                    self.try_alternatives(decision)?;
                }
            }
            let Some((node, allowed)) = self.pick() else {
                return Ok(());
            };
            self.try_best_version(node, allowed)?;
            changed = node;
        }
    }

    /// Derives what follows from a change to `node`. Returns the decisions that conflicts undid,
    /// the latest first.
    fn propagate(&mut self, node: Id<Node>) -> Result<Vec<Decision>, Stop> {
        let mut undone = Vec::new();
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            let involved = self.resolve_conflicts(node)?;
            if involved.is_empty() {
                continue;
            }
            undone.extend(self.undo_what_pubgrub_undid());
            if self.takes_shortcuts() && self.conflict_steps > self.trail.depth() {
                undone.extend(self.undo_all_choices());
            }
            // PubGrub looks again at only one of them. It would miss that all releases of a
            // required package pin another, and learn that anew from each that the pin holds back.
            if self.trail.is_forced() {
                self.conflict_steps = 0;
                pending.extend(involved);
            }
        }
        if !undone.is_empty() && self.takes_shortcuts() {
            let versions = undone.iter().map(|undone| (undone.node, undone.index));
            self.postponed.extend(versions);
        }
        Ok(undone)
    }

    /// PubGrub's own propagation. Returns the nodes that took part in conflicts.
    fn resolve_conflicts(&mut self, node: Id<Node>) -> Result<IndexSet<Id<Node>>, Stop> {
        let steps = self.pubgrub.unit_propagation(node);
        let steps = steps.map_err(|proof| Stop::NoSolution(Box::new(proof)))?;
        let mut involved = IndexSet::default();
        for (node, conflict) in steps {
            self.provider.record_step();
            self.conflict_steps += 1;
            involved.insert(node);
            involved.extend(self.pubgrub.conflict_packages(&conflict));
        }
        Ok(involved)
    }

    fn takes_shortcuts(&self) -> bool {
        self.pass == Pass::First && self.provider.effort().is_wasteful()
    }

    fn undo_what_pubgrub_undid(&mut self) -> Vec<Decision> {
        let standing = self.pubgrub.partial_solution.extract_solution().count();
        self.trail.undo_after(standing)
    }

    /// What the conflicts have shown is kept.
    fn undo_all_choices(&mut self) -> Vec<Decision> {
        if let Some(first) = self.trail.first_choice() {
            self.pubgrub.backtrack_package(first);
        }
        self.undo_what_pubgrub_undid()
    }

    /// The next node to decide, with the versions that are left to it.
    fn pick(&mut self) -> Option<(Id<Node>, CandidateSet)> {
        let nodes = &self.pubgrub.package_store;
        let statistics = PackageResolutionStatistics::default();
        let solution = &mut self.pubgrub.partial_solution;
        let (id, allowed) = solution.pick_highest_priority_pkg(|id, allowed| {
            let node = &nodes[id];
            if self.trail.is_forced() {
                self.provider.note_possible(node, allowed);
            }
            let key = self.provider.prioritize(node, allowed, &statistics);
            match self.postponed.get(&id) {
                Some(index) if allowed.contains(index) => key.postponed(),
                _ => key,
            }
        })?;
        Some((id, allowed.clone()))
    }

    fn try_best_version(&mut self, node: Id<Node>, allowed: CandidateSet) -> Result<(), Stop> {
        let Some(index) = self.choose(node, &allowed)? else {
            self.pubgrub.add_no_versions(node, allowed);
            return Ok(());
        };
        let is_decided = if self.added.insert((node, index)) {
            self.decide_new(node, index)?
        } else {
            self.decide_again(node, index)?
        };
        if is_decided {
            self.trail.push(Decision {
                node,
                index,
                allowed,
            });
        }
        Ok(())
    }

    fn choose(&mut self, id: Id<Node>, allowed: &CandidateSet) -> Result<Option<u32>, Interrupt> {
        self.provider.record_step();
        // Else each of a package's extras would try every release that the package cannot have.
        if let Some(of_base) = self.allowed_to_base(id) {
            let node = &self.pubgrub.package_store[id];
            let shared = allowed.intersection(&of_base);
            if let Some(index) = self.provider.choose_version(node, &shared)? {
                return Ok(Some(index));
            }
        }
        let node = &self.pubgrub.package_store[id];
        self.provider.choose_version(node, allowed)
    }

    /// For an extra, the versions that are left to its package.
    fn allowed_to_base(&mut self, id: Id<Node>) -> Option<CandidateSet> {
        let Node::Build(name, Some(_)) = &self.pubgrub.package_store[id] else {
            return None;
        };
        let base = Node::Build(name.clone(), None);
        let base = self.pubgrub.package_store.alloc(base);
        match self.term(base)? {
            Term::Positive(allowed) => Some(allowed.clone()),
            Term::Negative(_) => None,
        }
    }

    fn term(&self, node: Id<Node>) -> Option<&Term<CandidateSet>> {
        let solution = &self.pubgrub.partial_solution;
        solution.term_intersection_for_package(node)
    }

    /// Adds a version's dependencies, and decides on it unless they conflict.
    fn decide_new(&mut self, id: Id<Node>, index: u32) -> Result<bool, Interrupt> {
        let node = &self.pubgrub.package_store[id];
        let version = CandidateSet::singleton(index);
        match self.provider.get_dependencies(node, &index)? {
            Dependencies::Available(ranges) => {
                let pubgrub = &mut self.pubgrub;
                let conflict = pubgrub.add_package_version_dependencies(id, index, version, ranges);
                Ok(conflict.is_none())
            }
            Dependencies::Unavailable(reason) => {
                self.pubgrub.add_unavailable(id, version, reason);
                Ok(false)
            }
        }
    }

    /// A jump back forgets that a version is ruled out, even where the cause still stands. To
    /// derive that again is cheap, whereas to decide on the version would end in another jump.
    fn decide_again(&mut self, node: Id<Node>, index: u32) -> Result<bool, Stop> {
        let undone = self.propagate(node)?;
        let is_allowed = matches!(
            self.term(node),
            Some(Term::Positive(allowed)) if allowed.contains(&index)
        );
        if !undone.is_empty() || !is_allowed {
            return Ok(false);
        }
        self.pubgrub.partial_solution.add_decision(node, index);
        Ok(true)
    }

    /// If an undone decision's version is ruled out, and nothing requires its node at the moment,
    /// reads the versions that it would try next, up to the first that is not ruled out too.
    fn try_alternatives(&mut self, decision: &Decision) -> Result<(), Stop> {
        let node = decision.node;
        let mut latest = decision.index;
        while let Some(Term::Negative(ruled_out)) = self.term(node)
            && ruled_out.contains(&latest)
        {
            let left = decision.allowed.difference(ruled_out);
            if left.is_empty() {
                break;
            }
            let Some(index) = self.choose(node, &left)? else {
                self.pubgrub.add_no_versions(node, left);
                self.propagate(node)?;
                break;
            };
            if self.added.insert((node, index)) {
                self.add_dependencies(node, index)?;
            }
            self.propagate(node)?;
            latest = index;
        }
        Ok(())
    }

    /// Adds a version's dependencies, with no decision.
    fn add_dependencies(&mut self, id: Id<Node>, index: u32) -> Result<(), Interrupt> {
        let node = &self.pubgrub.package_store[id];
        let version = CandidateSet::singleton(index);
        match self.provider.get_dependencies(node, &index)? {
            Dependencies::Available(ranges) => {
                for (to, allowed) in ranges {
                    let to = self.pubgrub.package_store.alloc(to);
                    self.pubgrub
                        .add_dependency(id, version.clone(), (to, allowed));
                }
            }
            Dependencies::Unavailable(reason) => self.pubgrub.add_unavailable(id, version, reason),
        }
        Ok(())
    }

    fn selection(&self) -> Selection {
        let decisions = self.pubgrub.partial_solution.extract_solution();
        decisions
            .map(|(id, index)| (self.pubgrub.package_store[id].clone(), index))
            .collect()
    }
}
