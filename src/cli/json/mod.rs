//! The objects that `--json` prints.
//!
//! Scripts depend on these keys, so they are spelled out here, apart from the types that the rest
//! of gpuenv works with: renaming a field there cannot change the output. Values with a text form
//! of their own, such as versions, drivers and platforms, appear as that text.
//!
//! Keys are printed in alphabetical order, whatever the order of the fields. An `Option` is printed
//! as `null`, unless its field says to skip it.

mod check;
mod detect;
mod doctor;
mod error;
mod inspect;
mod install;
mod list;
mod lock;
mod maintenance;
mod matrix;
mod pip;
mod project;
mod relax;
mod text;
mod tool;
mod tree;
mod warning;
mod why;

pub use check::Check;
pub use detect::{Cluster, Detect};
pub use doctor::Doctor;
pub use error::Failure;
pub use inspect::Inspect;
pub use install::{Install, link_mode_name};
pub use list::{List, Outdated};
pub use maintenance::{
    CacheDir, CachePrune, CacheSize, CacheVerify, IndexConda, IndexScan, IndexUpdate, Kernel,
    Mirror, Pythons,
};
pub use matrix::Matrix;
pub use pip::PipInstall;
pub use project::{Init, RemovedTarget, Resolve};
pub use text::Text;
pub use tree::Tree;
pub use warning::warnings;
pub use why::Why;
