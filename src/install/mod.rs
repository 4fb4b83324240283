//! From a lock to an environment.
//!
//! For each chosen target, `sync.rs` compares what the lock wants with the current generation. If
//! they differ, the [`Preparer`] gets the missing packages into the store, by a download or a
//! build, and checks that each runs on the target. A new generation is then linked together from
//! the store and from the old generation, and takes that one's place in a single step.

mod changes;
mod cost;
mod current;
mod digest;
mod direct_url;
mod generation;
mod locator;
mod options;
mod preparer;
mod report;
mod seed;
mod swap;
mod sync;
mod targets;
mod tools;
mod v1;
mod verify;
mod wanted;

pub use cost::Cost;
pub use digest::lock_digest;
pub use locator::Locator;
pub use options::{ExtraAndGroupFlags, InstallOptions};
pub use preparer::Preparer;
pub use report::{InstallReport, InstalledTarget, PackageChange};
pub use targets::{choose_targets, install_targets};
