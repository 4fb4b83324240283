//! conda-forge's packages: programs such as FFmpeg, and the compilers of a CUDA build.
//!
//! rattler parses the channel's records and solves them. They are fetched with gpuenv's own client,
//! so they get the credentials, retries and resumed downloads that wheels do. Each is unpacked once
//! into the cache, and a [`Prefix`] links a set of them together. No script of theirs is run.

mod cache;
mod channel;
mod compiler;
mod conda_map;
mod folders;
mod libstdcxx;
mod link;
mod nvcc;
mod prefix;
mod relocate;
mod repodata;
mod solve;
mod summary;
mod toolbox;
mod unpack;
mod variables;

pub use cache::verify_cache;
pub use channel::NOARCH;
pub use nvcc::{nvcc_version, sysroot_glibc, wanted_toolkit};
pub use prefix::{Prefix, PrefixSpec};
pub use summary::summary;
pub use toolbox::{ToolRequest, Toolbox};
pub use variables::{build_variables, compiler_variables, linker_flags};
