//! Verified, unpacked wheels, addressed by hash, and the rest of the cache folder.
//!
//! A wheel is unpacked into a temporary folder while it downloads, and enters the store by `rename`
//! once its hash matches, so an entry is whole or absent. Environments hard-link its files, so an
//! edit in an environment changes the store too. Each entry therefore lists its files in a
//! `contents.json`, is checked against that list before it is used, and is thrown out if it fails.
//!
//! Several processes may share a store. A lease on each download keeps them from doing it twice.

mod archives;
mod busy;
mod cache;
mod contents;
mod download;
mod entry;
mod fetcher;
mod layout;
mod ownership;
mod pending;
mod prune;
mod request;
mod size;
#[cfg(test)]
mod tests;
mod unpack;
mod v1;
mod verify;
mod wheels;

pub use archives::StoredArchive;
pub use cache::Store;
pub use contents::{StoredMember, WheelContents};
pub use download::{download, hash_file};
pub use entry::StoreEntry;
pub use layout::CacheLayout;
pub use pending::Hashed;
pub use prune::{PruneScope, Pruned};
pub use request::DownloadRequest;
pub use size::CacheSize;
pub use verify::Verified;
pub use wheels::StoreLookup;
