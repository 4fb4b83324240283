//! One file for each subcommand.

pub mod edit;
pub mod export;
pub mod inspect;
pub mod matrix;
pub mod run;
