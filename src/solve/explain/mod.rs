//! Turns PubGrub's proof that there is no solution into a few lines that a user can act on.
//!
//! A proof is a tree of many steps. Its leaves are facts, such as "torchvision 0.19.1 needs
//! torch==2.4.1", and the steps only combine them. So the explanation gives the facts and none of
//! the steps:
//!
//! ```text
//! no build of torch runs on Tesla K40c (compute capability 3.5) with Python 3.8
//! the project           needs torch>=1.4
//! torch 1.4.0 to 2.4.1  have no kernels for 3.5 (the oldest they serve is 3.7)
//! ```
//!
//! [`proof`] gives the leaves, and [`facts`] merges them. [`select`] chooses the statements worth
//! making, with the help of [`rejections`], and [`subject`] names their builds by ranges of
//! releases. A statement stays data until [`statement`] puts it into words.

mod facts;
mod headline;
mod proof;
mod refusal;
mod rejections;
mod select;
mod statement;
mod subject;

pub(super) use facts::ProofFacts;
pub(super) use proof::Proof;
pub use refusal::Refusal;
pub(super) use select::refusal;
pub use statement::ExplanationLine;
