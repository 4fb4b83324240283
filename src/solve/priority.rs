//! The order in which packages are decided.
//!
//! A package that is decided earlier gets its newest release, and those after it must fit.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::node::Node;
use super::prefetch::Prefetcher;
use crate::model::{PackageName, Role, Rules};

/// The greatest priority, which is the last variant, is decided first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// An agreed value follows from the builds, and must not steer their choice.
    Agreement,
    /// A package that has nothing to do with the GPU, or one of NVIDIA's libraries.
    Ordinary,
    Companion,
    Framework,
    PrimaryFramework,
    /// It may cap the framework's version. Were torch decided first, its newest release would drag
    /// vllm down to 0.2.2, which has no cap.
    LeadsToFramework,
    /// There is nothing to choose between.
    Forced,
    /// None of the builds that are left runs. Any other decision would be undone, and may cost a
    /// download or a build on the way.
    Hopeless,
}

impl Priority {
    /// The priority of a package that has several candidates left.
    pub fn of(name: &PackageName, rules: &Rules, prefetcher: &Prefetcher) -> Self {
        if rules.is_primary_framework(name) {
            return Self::PrimaryFramework;
        }
        if rules.families.contains_key(name) {
            return Self::Framework;
        }
        match rules.for_package(name).role {
            Some(Role::Framework) => Self::Framework,
            Some(Role::Companion) => Self::Companion,
            Some(Role::Extension) => Self::LeadsToFramework,
            None if rules.partners.has_cap(name) => Self::LeadsToFramework,
            None if prefetcher.leads_to_framework(name) => Self::LeadsToFramework,
            None | Some(Role::Library | Role::Bundle) => Self::Ordinary,
        }
    }
}

/// PubGrub decides the node with the greatest key next. The fields stand in order of weight.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct DecisionKey {
    turn: Turn,
    priority: Priority,
    position: Reverse<i64>,
    /// So that no tie is left to the order of a hash table.
    node: Node,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Turn {
    /// Once nothing else is left.
    Postponed,
    Due,
}

impl DecisionKey {
    pub fn postponed(self) -> Self {
        Self {
            turn: Turn::Postponed,
            ..self
        }
    }
}

/// Among packages of one priority, the one that was required first is decided first.
#[derive(Default)]
pub struct DecisionOrder {
    /// From 0 up, in the order met. Packages that were moved to the front count from -1 down.
    positions: FxHashMap<PackageName, i64>,
    front: i64,
}

impl DecisionOrder {
    pub fn meet(&mut self, name: &PackageName) {
        let next = self.positions.len() as i64;
        self.positions.entry(name.clone()).or_insert(next);
    }

    pub fn has_met(&self, name: &PackageName) -> bool {
        self.positions.contains_key(name)
    }

    pub fn move_to_front(&mut self, name: &PackageName) {
        self.front -= 1;
        self.positions.insert(name.clone(), self.front);
    }

    pub fn key(&self, node: &Node, priority: Priority) -> DecisionKey {
        let position = node
            .name()
            .and_then(|name| self.positions.get(&name.package));
        let turn = match priority {
            Priority::Agreement => Turn::Postponed,
            _ => Turn::Due,
        };
        DecisionKey {
            turn,
            priority,
            position: Reverse(position.copied().unwrap_or(i64::MAX)),
            node: node.clone(),
        }
    }
}
