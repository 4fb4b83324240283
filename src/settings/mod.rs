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
mod netrc;
mod not_followed;
mod other_setting;
mod other_tools;
mod pip_conf;
mod place;
mod project_indexes;
mod pytorch_urls;
mod urls;
mod uv_config;
pub mod variables;

pub use expand::{expand_secret, local_path, note_url_variables, was_expanded};
pub use index_entry::{IndexEntries, IndexEntry};
pub use index_url::CredentialVariables;
pub use link_mode::LinkMode;
pub use merged::{Settings, SettingsFlags};
pub use netrc::read_netrc;
pub use other_tools::is_public_index;
pub use place::Place;
pub use project_indexes::ProjectIndexes;
pub use pytorch_urls::{PYTORCH_URL, PytorchUrls};
pub use urls::parse_url;
pub use uv_config::{UV_TOML, UvConfig, UvIndex, UvIndexKeys};
