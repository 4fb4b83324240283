//! From a source package to its metadata and its wheel.
//!
//! [`SourceFetcher`] turns a URL, a git revision or a path into a [`SourceRevision`], and that into
//! a [`SourceTree`] on disk. [`SourceBuilder`] reads the tree's metadata where a standard makes it
//! trustworthy, and otherwise calls the package's build backend (PEP 517 and 660) in an isolated
//! environment. Both results are cached.
//!
//! That environment must itself be resolved and installed, and may hold source packages of its own.
//! This folder does neither: it asks a [`BuildContext`].

mod backend;
mod builder;
mod cache;
mod checkout;
mod context;
mod cuda;
mod egg_info;
mod environment;
mod failure;
mod fetcher;
mod folder_files;
mod folder_history;
mod folder_key;
mod folder_lease;
mod git;
mod isolated;
mod kernels;
mod local_file;
mod metadata;
mod nvcc;
mod package;
mod request;
mod revision;
mod switch;
mod toolchain;
mod tree;
mod v1;
mod variables;

pub use builder::{MetadataEffort, MetadataOutcome, MetadataRequest, SourceBuilder};
pub use cache::BuiltWheel;
pub use checkout::is_archive_of_commit;
pub use context::BuildContext;
pub use fetcher::SourceFetcher;
pub use local_file::has_file_changed;
pub use metadata::SourceMetadata;
pub use nvcc::{NvccSearch, find_nvcc};
pub use request::{BuildRequest, BuildStack};
pub use revision::{SourceKind, SourceRevision};
pub use tree::libraries_in;
