//! `doctor --imports`: importing the direct dependencies, and what the project's sources import.
//!
//! The sources are only read. Each top-level module is imported in a process of its own, so one
//! that crashes or hangs does not stop the others.

mod attempt;
mod dependencies;
mod failures;
mod plan;
mod run;

pub use run::{ImportTrial, run_import_trials};
