//! Flags, detection and the manifest become targets.

pub mod detect;
pub mod select;
pub mod spec;
