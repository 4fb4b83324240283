//! The output of each command, one file for each. `changes`, `error`, `machine`, `target` and `verdict` hold
//! what several of them print alike.
//!
//! A function returns an exit code where its result can be "no", as with `doctor`.

pub mod cache;
mod changes;
pub mod check;
pub mod completions;
pub mod detect;
pub mod doctor;
mod doctor_markdown;
mod doctor_package;
pub mod error;
pub mod export;
pub mod index;
pub mod init;
pub mod inspect;
pub mod install;
pub mod kernel;
pub mod list;
mod machine;
pub mod matrix;
pub mod mirror;
pub mod outdated;
pub mod pip;
pub mod python;
mod relax;
pub mod resolve;
mod target;
pub mod tree;
mod verdict;
pub mod why;
