//! The manifest: what a project asks for, in `gpuenv.toml` or in `pyproject.toml`.
//!
//! Both become one [`Manifest`]. `gpuenv.toml` holds the keys of `schema.rs`. A `pyproject.toml`
//! holds the same keys under `[tool.gpuenv]`, and its standard tables, uv's and Poetry's add to them.

mod checks;
mod dependency_lists;
mod discovery;
mod editor;
mod entry;
mod file;
mod forks;
mod inclusion;
mod inputs;
mod layout;
mod merged;
mod poetry;
mod pyproject;
mod schema;
mod script;
mod uv_sources;
mod uv_table;

pub use editor::{DeclaredHardware, ManifestEditor};
pub use entry::DependencyEntry;
pub use merged::Manifest;
pub use pyproject::PyProject;
pub use schema::BuildSettings;
pub use script::script_block;
