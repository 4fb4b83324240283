//! Building and swapping a virtual environment.
//!
//! An environment is a standard venv. It is built as a new *generation* at its final path, and goes live when a
//! symbolic link is renamed over the old one, so it is whole at every instant.

mod assemble;
mod carry;
mod clash;
mod generation;
mod home;
mod layout;
mod link;
mod scripts;
mod skeleton;

pub use assemble::{PackageFiles, PreparedPackage, assemble};
pub use generation::{Generation, GenerationState, PackageIdentity};
pub use home::Environments;
pub use layout::record_paths;
