//! The one place that reads environment variables and configuration files.

mod config;
mod expand;
mod other_tools;
pub mod variables;

pub use config::{LinkMode, ProjectIndexes, Settings, SettingsFlags, parse_url};
pub use expand::{expand, local_path, was_expanded};
