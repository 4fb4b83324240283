//! Source packages: what their files tell, git checkouts, and PEP 517 hooks in an environment that is given.

mod cuda;
mod git;
mod hooks;
mod tree;

pub use cuda::CudaBuild;
pub use git::Repository;
pub use hooks::{Backend, Hook};
pub use tree::{Described, Tree};
