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

#[allow(deprecated)]
pub use assemble::assemble;
pub use assemble::{Assembled, PackageFiles, PreparedPackage, VenvSpec, assemble_venv};
pub use carry::{UserFiles, carry_over};
pub use generation::{Generation, GenerationState, PackageIdentity, PackageRecord, UserPackage};
pub use home::Environments;
pub use layout::record_paths;
