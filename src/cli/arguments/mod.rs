//! The command line, its help, and how its arguments become the options of `commands`.
//!
//! The doc comment of an argument or a subcommand is its help text.

mod environment;
mod foreign;
mod machine;
mod maintenance;
mod pip;
mod project;
mod query;
mod root;
mod target;
#[cfg(test)]
mod tests;

pub use environment::{InstallArgs, RunArgs};
pub use foreign::foreign_command;
pub use machine::{DetectArgs, DoctorArgs};
pub use maintenance::{CacheCommand, IndexCommand, PythonCommand};
pub use pip::PipCommand;
pub use project::RemoveArgs;
pub use root::{Cli, Command, GlobalArgs};
