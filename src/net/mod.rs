//! HTTP and `file://`: retries, ranges, revalidation, credentials, proxies and the system's
//! certificates.
//!
//! One single-threaded runtime does all network I/O, driven by whichever thread is waiting on it.
//! [`Http`] sends single requests. Everything else is built on it:
//!
//! - [`PageCache`] fetches index pages, and revalidates its copies of them.
//! - [`fetch_version`] and [`fetch_range`] read parts of a file.
//! - [`fetch_bytes`] and [`download_to`] fetch a whole file over one connection.
//! - [`TransferGroup`] streams large files, over several connections if the link is slow.

mod auth;
mod client;
mod dns;
mod download;
mod errors;
mod fallback;
mod headers;
mod http;
mod local;
mod pages;
mod range;
mod redirect;
mod retry;
mod status;
mod transfer;
mod urls;

pub use auth::{Credentials, Login};
pub use client::{Client, TaskHandle};
pub use download::{ProgressCallback, download_to, fetch_bytes};
pub use http::{ClientOptions, Http};
pub use pages::{Freshness, Page, PageCache, PageRequest};
pub use range::{FilePart, fetch_range, fetch_version};
pub use transfer::{Transfer, TransferGroup};
pub use urls::{display_url, file_name, local_path};
