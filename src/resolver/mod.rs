//! From a manifest to a lock.

pub mod candidates;
pub mod hints;
pub mod resolve;
pub mod session;
pub mod why;
