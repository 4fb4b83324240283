//! A small vocabulary for tests: wheels, an index that serves them, and a project that runs gpuenv.

mod archive;
mod conda;
mod http;
mod library;
mod project;
mod pytorch;
mod ran;
mod server;
mod source;
mod text;
mod tools;
mod wheel;

pub use archive::{claim_huge_members, sha256, tar_gz, zip};
pub use conda::{Tool, nvcc_family};
pub use http::Fault;
pub use library::Library;
pub use project::{NOBODY, Project};
pub use pytorch::{companion, torch, torch_history};
pub use ran::Ran;
pub use server::{Server, free_ports, index};
pub use source::{BUILD_SYSTEM, backend, commit, publish, source_tree};
pub use text::{report, windows_utf16};
pub use tools::{python_minor, require, require_root};
pub use wheel::Wheel;

pub const MIB: usize = 1 << 20;
