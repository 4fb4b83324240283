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

pub use assemble::{From, Package, assemble};
pub use generation::{Generation, Identity, State};
pub use home::Home;
pub use layout::record_paths;
