//! Source packages: what their files tell, git checkouts, and PEP 517 hooks in an environment that is given.

pub mod builder;
mod cuda;
mod git;
mod hooks;
pub mod sources;
mod tree;

pub use cuda::CudaBuild;
pub use git::Repository;
pub use hooks::{Backend, Hook};
pub use tree::{SourceMetadata, SourceTree};
