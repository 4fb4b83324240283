//! Building a virtual environment, and swapping it in.
//!
//! An environment is a standard venv. Each install builds a new *generation* of it at that
//! generation's final path, and the generation goes live when a symbolic link is renamed over the
//! old link. So the environment is complete at every instant, and a running job keeps its files.
//!
//! ```text
//! .gpuenv/<target>/current -> gen-2-…      what `.venv` and `run` use
//!                  previous -> gen-1-…
//!                  gen-2-…/bin/, lib/, pyvenv.cfg
//!                          gpuenv/state.json    written last
//!                          gpuenv/<package>/    the wheel's list of files
//! ```
//!
//! An install takes these steps:
//!
//! 1. [`Environments::new_generation_path`] names the folder.
//! 2. [`assemble_venv`] links the packages' files into it, and writes their scripts and `RECORD`s.
//! 3. [`carry_over`] brings along what the user added to the last generation.
//! 4. [`Generation::seal`] writes `state.json`.
//! 5. [`Environments::make_current`] swaps the link.

mod activation;
mod assemble;
mod batch;
mod carry;
mod clash;
mod environments;
mod finish;
mod generation;
mod layout;
mod link;
mod moved;
mod package;
mod populate;
mod record;
mod scripts;
mod shebang;
mod state;
#[cfg(test)]
mod testing;
mod v1;
mod venv;

pub use activation::refresh_activation;
pub use assemble::assemble_venv;
pub use carry::{UserFiles, carry_over};
pub use environments::Environments;
pub use generation::Generation;
pub use moved::Move;
pub use package::{PackageFiles, PreparedPackage};
pub use record::record_paths;
pub use state::{GenerationState, PackageIdentity};
pub use venv::VenvSpec;
