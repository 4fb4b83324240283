//! The manifest: its errors, the commands that write it, and `pyproject.toml` in its place.

mod editing;
mod errors;
mod pyproject;
