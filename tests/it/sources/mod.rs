//! Packages that are not wheels on an index: source archives, git, folders and URLs.

mod archives;
mod cuda_extensions;
mod direct;
mod git;
mod workspace;
