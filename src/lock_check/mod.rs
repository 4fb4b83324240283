//! Whether a lock can be believed.
//!
//! `target/spec.rs` tells whether a lock was solved for what the manifest asks. A merge or an edit
//! can leave one that passes that test, and that the resolver would never have written. So each
//! entry is also held against:
//!
//! | What | File | Needs |
//! |---|---|---|
//! | Itself | `integrity` | Nothing |
//! | The manifest's options, and the catalog | `restrictions` | Nothing |
//! | The manifest's requirements, and its packages' own | `requirements` | `metadata` |
//! | The manifest's indexes | `indexes` | Seldom, the indexes |
//! | The wheels that are about to be installed | `swap` | The store |
//!
//! [`LockChecker`] runs the first four, and a [`CheckRecord`] in the cache saves doing so twice.
//!
//! A check may miss a flaw for want of metadata, and must never find one in what the resolver
//! wrote. Where a lock does not show which of the solver's rules applied, it allows for each.

mod checker;
mod flaw;
mod history;
mod indexes;
mod integrity;
mod metadata;
mod record;
mod requirements;
mod resolution;
mod restrictions;
mod swap;
#[cfg(test)]
mod testing;

pub use checker::{CheckPurpose, Findings, LockChecker};
pub use flaw::{UPDATE_HINT, stale_lock};
pub use indexes::{IndexChange, searched_indexes, undeclared};
pub use integrity::{file_version, first_flaw};
pub use record::CheckRecord;
pub use swap::SwapCheck;
