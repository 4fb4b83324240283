//! Packages that are not wheels on an index: source archives, git, folders and URLs.

mod archives;
mod changes;
mod cuda_extensions;
mod direct;
mod git;
pub mod paused;
mod signals;
mod variables;
mod workspace;
