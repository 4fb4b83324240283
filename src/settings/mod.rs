//! The one place that reads environment variables and configuration files.
//!
//! A flag beats a variable, which beats the manifest, then the user's `gpuenv/config.toml`, then
//! uv's and pip's index settings.

#![allow(
    clippy::disallowed_methods,
    reason = "this is where variables are read"
)]

mod config_file;
mod expand;
mod index_entry;
mod index_url;
mod indexes;
mod link_mode;
mod merged;
mod other_tools;
mod pytorch_urls;
mod urls;
pub mod variables;

pub use expand::*;
pub use index_entry::{IndexEntries, IndexEntry};
pub use index_url::CredentialVariables;
pub use indexes::ProjectIndexes;
pub use link_mode::LinkMode;
pub use merged::{Settings, SettingsFlags};
pub use pytorch_urls::{PYTORCH_URL, PytorchUrls};
pub use urls::parse_url;
