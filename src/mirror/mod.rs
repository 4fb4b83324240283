//! A static copy of all that a lock needs.

pub mod directory;
pub mod plan;
