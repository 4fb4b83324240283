//! A small vocabulary for tests: wheels, an index that serves them, and a project that runs gpuenv.

mod project;
mod pytorch;
mod server;
mod wheel;

pub use project::{Project, Ran, python_minor, skipped, which};
pub use pytorch::{companion, torch, torch_history};
pub use server::{Fault, Server};
pub use wheel::{Library, Wheel, sha256, tar_gz, zip};
