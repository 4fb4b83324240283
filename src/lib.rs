//! gpuenv resolves and installs GPU Python environments: what it locks runs on the target's GPUs.
//!
//! It is a command, and this library is its inside. `docs/architecture.md` is the map.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod archive;
mod build;
mod catalog;
mod cli;
mod commands;
mod context;
mod cuda;
mod disk;
mod dispatch;
mod doctor;
mod env;
mod error;
mod install;
mod lock_check;
mod machine;
mod mirror;
mod model;
mod net;
mod pip;
mod process;
mod progress;
mod project;
mod python;
mod registry;
mod resolver;
mod settings;
mod solve;
mod store;
mod target;
#[cfg(test)]
mod testing;
mod text;
mod tools;
mod wheel;
mod written_origins;

/// Runs the command line that this process was started with.
pub fn main() -> std::process::ExitCode {
    cli::main()
}

/// Feeds any bytes to the parsers of binary files.
#[cfg(fuzzing)]
pub fn fuzz(bytes: &[u8]) {
    wheel::read_anything(bytes);
}
