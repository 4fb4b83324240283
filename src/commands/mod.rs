//! One thin file for each subcommand.
//!
//! Each takes a [`Context`](crate::context::Context) and its options, joins the other folders, and
//! returns data. None prints, and none knows how the command line is parsed. Where a result must be
//! shown even if a later step fails, the command comes as two functions.

pub mod add;
mod build_tools;
pub mod cache;
mod cached_environment;
pub mod check;
pub mod detect;
pub mod detect_slurm;
pub mod doctor;
mod edit;
mod existing_lock;
pub mod export;
mod ignored;
mod import_files;
pub mod index;
pub mod init;
mod init_date;
mod init_pins;
mod init_releases;
pub mod inspect;
pub mod install;
pub mod kernel;
pub mod list;
pub mod lock_diff;
pub mod matrix;
pub mod mirror;
mod no_gpu;
mod obstacles;
pub mod outdated;
pub mod pip;
pub mod python;
pub mod relax;
pub mod remove;
pub mod resolve;
pub mod run;
pub mod run_environment;
mod run_time_compilers;
mod run_variables;
#[cfg(test)]
pub mod testing;
pub mod tree;
mod typed_dependency;
pub mod warnings;
pub mod why;
pub mod why_tool;
