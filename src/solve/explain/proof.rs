//! Takes PubGrub's proof apart.

use std::sync::Arc;

use pubgrub::{DerivationTree, External};

use crate::solve::candidates::CandidateSet;
use crate::solve::node::Node;
use crate::solve::unavailable::UnavailableReason;

pub type Proof = DerivationTree<Node, CandidateSet, UnavailableReason>;
pub type Leaf = External<Node, CandidateSet, UnavailableReason>;

/// Each leaf once, however often the proof uses it.
///
/// This consumes the proof step by step. It can be thousands of steps deep, and simply dropping it
/// would recurse.
pub fn into_leaves(proof: Proof) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    let mut pending = vec![proof];
    while let Some(tree) = pending.pop() {
        match tree {
            Proof::External(leaf) => leaves.push(leaf),
            // A shared subtree comes out of its last reference.
            Proof::Derived(step) => {
                let causes = [step.cause1, step.cause2];
                pending.extend(causes.into_iter().filter_map(Arc::into_inner));
            }
        }
    }
    leaves
}
