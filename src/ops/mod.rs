//! One file per use. This folder joins the rest.

mod builder;
mod candidates;
mod context;
mod cost;
mod cure;
mod mirror_tree;
mod pythons;
mod remedies;
mod select;
mod session;
mod sources;
mod stock;
mod sync;

pub mod detect;
pub mod diagnose;
pub mod edit;
pub mod export;
pub mod index_scan;
pub mod index_update;
pub mod inspect;
pub mod install;
pub mod matrix;
pub mod mirror;
pub mod resolve;
pub mod run;
pub mod why;
pub mod wishes;

pub use context::Context;
