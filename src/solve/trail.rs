//! The decisions that stand, in the order made. PubGrub keeps them too, and does not show them.

use pubgrub::Id;

use super::candidates::CandidateSet;
use super::node::Node;

pub struct Decision {
    pub node: Id<Node>,
    pub index: u32,
    /// What there was to choose from.
    pub allowed: CandidateSet,
}

#[derive(Default)]
pub struct Trail {
    decisions: Vec<Decision>,
    /// How many of the first decisions had no alternative.
    forced: usize,
}

impl Trail {
    pub fn push(&mut self, decision: Decision) {
        if self.is_forced() && !decision.allowed.has_several() {
            self.forced += 1;
        }
        self.decisions.push(decision);
    }

    /// Keeps the first `count` decisions, and returns the others, the latest first.
    pub fn undo_after(&mut self, count: usize) -> Vec<Decision> {
        self.forced = self.forced.min(count);
        self.decisions.drain(count..).rev().collect()
    }

    pub fn depth(&self) -> usize {
        self.decisions.len()
    }

    /// Has there been no choice yet? Then what is derived holds for every solution.
    pub fn is_forced(&self) -> bool {
        self.forced == self.decisions.len()
    }

    /// The first node for which there was more than one version.
    pub fn first_choice(&self) -> Option<Id<Node>> {
        Some(self.decisions.get(self.forced)?.node)
    }
}
