//! One file for each subcommand.

pub mod edit;
pub mod export;
pub mod inspect;
pub mod install;
pub mod matrix;
pub mod resolve;
pub mod run;
pub mod why;
