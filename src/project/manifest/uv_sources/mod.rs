//! uv's sources and indexes, in a project, its workspace and its path dependencies.
//!
//! They must be followed, since the same name on the default index may be other code.

mod follow;
mod indexes;
mod outside;
mod workspace;

pub use follow::{follow, follow_uv_toml};
