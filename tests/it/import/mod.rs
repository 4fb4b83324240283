//! `init -r`: making a manifest from another tool's file.

mod conda;
mod indexes;
mod limits;
mod requirements;
