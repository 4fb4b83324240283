//! Building a virtual environment, and swapping it in.
//!
//! An environment is a standard venv. Each install builds a new *generation* of it at that
//! generation's final path, and the generation goes live when a symbolic link is renamed over the
//! old link. So the environment is complete at every instant, and a running job keeps its files.
//!
//! ```text
//! .gpuenv/<target>/current -> gen-3-…      what `.venv` and `run` use
//!                  previous -> gen-2-…
//!                  gen-1-… -> current      retired
//!                  gen-3-…/bin/, lib/, pyvenv.cfg
//!                          gpuenv/state.json    written last
//!                          gpuenv/<package>/    the wheel's list of files
//!         _tools/<hash>/                   conda-forge's packages, which a generation's setup names
//!         _kept/<target>-1/                the user's files that no environment holds
//! ```
//!
//! An install takes these steps:
//!
//! 1. [`Environments::start_generation`] makes the folder.
//! 2. [`assemble_venv`] links the packages' files into it, and writes their scripts and `RECORD`s,
//!    and the hook that loads their CUDA libraries.
//! 3. [`carry_over`] brings along what the user added to the last generation.
//! 4. [`Generation::seal`] writes `state.json`.
//! 5. [`Environments::make_current`] swaps the link.
//! 6. [`Handover::finish`] sets aside what could not be brought along.
//! 7. [`Retirer::tidy`] removes the generations that nothing uses.
//!
//! A file is the user's unless `made.rs` proves that gpuenv made it.

mod activation;
mod assemble;
mod batch;
mod cached;
mod carry;
mod check;
mod clash;
mod config;
mod copies;
mod environments;
mod finish;
mod generation;
mod git_exclude;
mod handover;
mod inventory;
mod kept;
mod layout;
mod link;
mod made;
mod moved;
mod old;
mod package;
mod populate;
mod prefixes;
mod preload;
mod record;
mod relocation;
mod retire;
mod scripts;
mod setup;
mod shebang;
mod shell;
mod shell_variables;
mod state;
#[cfg(test)]
mod testing;
mod transfer;
mod trash;
mod unused;
mod user_package;
mod users;
mod v1;
mod v2;
mod venv;
mod venv_link;
mod walk;

pub use activation::Activation;
pub use assemble::{StagingSpec, assemble_venv, stage_packages};
pub use cached::{lease_cached, prune_cached};
pub use carry::{UserFiles, carry_nothing, carry_over};
pub use check::check_packages;
pub use config::names_gpuenv;
pub use copies::{adopt_copies, has_copies};
pub use environments::Environments;
pub use generation::Generation;
pub use handover::Handover;
pub use layout::site_packages;
pub use moved::Move;
pub use old::OldGeneration;
pub use package::{PackageFiles, PreparedPackage};
pub use prefixes::prefix_path;
pub use preload::{
    HookFile, InstalledWheel, has_hook, is_package_hook, package_hook, preloaded_libraries,
    write_hook,
};
pub use record::{egg_info_paths, record_paths};
pub use retire::Retirer;
pub use setup::Setup;
pub use state::{GenerationState, PackageIdentity};
pub use user_package::UserPackage;
pub use venv::VenvSpec;
pub use venv_link::{link_venv, predecessor};
