//! What the indexes offer: each package's builds, and what can be learned of a file without
//! downloading it.
//!
//! The solver is not async, and wants many answers at once. So a `poll_*` method of [`Registry`]
//! starts a request in the background the first time that it is called, and is pending until the
//! answer is there. [`Registry::wait`] drives the network until one more answer has arrived.

mod cache;
mod digest;
mod index_reader;
mod known;
mod links;
mod lister;
mod listing;
mod locate;
mod metadata;
mod once_map;
mod page_check;
mod prebuilt;
mod pytorch;
mod pytorch_links;
mod queries;
mod v1;

pub use digest::FileDigest;
pub use lister::Scope;
pub use locate::{CachePolicy, LockedFile};
pub use metadata::Probe;
pub use queries::Registry;
