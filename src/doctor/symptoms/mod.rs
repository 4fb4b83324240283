//! What an error message means, and which package it is from, by the catalog's `errors.toml`.

mod blame;
mod explain;
mod pattern;
mod recognise;
mod table;

pub use explain::{ErrorText, Recognition};
pub use table::ErrorTable;
