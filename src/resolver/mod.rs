//! From a manifest to a lock: all that lies around the pure solver in `solve/`.
//!
//! 1. [`LockPlan`] compares the manifest with the old lock. A target that is up to date is kept,
//!    and costs no request.
//! 2. For each other target, `target.rs` tries Pythons until one has a solution.
//! 3. [`Resolver::solve`] runs the solver, which gets its builds and their metadata from
//!    `candidates.rs`. What is known of a build may be only *declared*, by its name or by a
//!    neighbouring release. If such a build is chosen, its wheel is scanned, and the solve is
//!    repeated with what was measured.
//! 4. `entries.rs` turns the solution into the lock's packages. If there is none, `hints/` looks
//!    for the smallest changes that would give one.

mod as_of;
mod budget;
mod build_environment;
mod candidates;
mod entries;
mod held_back;
mod hints;
mod index_builds;
mod installed;
mod library_warnings;
mod metadata;
mod options;
mod origins;
mod outdated;
mod plan;
mod prebuilt;
mod python;
mod python_ranking;
mod relax;
mod release_split;
mod scanner;
mod solve_loop;
mod sources;
mod target;
mod task;
mod unread;
mod why;

pub use build_environment::resolve_build_requirements;
pub use candidates::Candidates;
pub use entries::locked_packages;
pub use held_back::held_back_warnings;
pub use hints::{Hint, find_hints};
pub use installed::InstalledBuild;
pub use library_warnings::library_warnings;
pub use options::ResolveOptions;
pub use origins::Origins;
pub use outdated::{Outdated, Suitability, outdated};
pub use plan::{LockPlan, Resolved};
pub use relax::Relaxation;
pub use release_split::release_splits;
pub use scanner::{Coverage, ScanRecord, Scanner};
pub use solve_loop::Resolver;
pub use task::{locked_preferences, manifest_origins, manifest_task};
pub use why::{Explanation, explain};
