//! `gpuenv.lock`: for each target, the exact files to install.
//!
//! A lock names a file by its index's name, its file name and its hash, and holds no index's URL.
//! It therefore works unchanged behind any mirror.
//!
//! Each target also records what the manifest [`Asked`] of it. Comparing that with the manifest
//! tells whether the lock is out of date, with no solve and no network. Whether it is right is
//! for `lock_check/` to say.
//!
//! The bytes of the file are decided in `v1/` and `v2.rs` alone. The types in the other files can
//! be renamed and rearranged without changing the format.

mod asked;
mod conflict;
mod damage;
mod input;
mod lockfile;
mod package;
mod target;
mod tool;
mod v1;
mod v2;

pub use asked::{Asked, AskedEntry};
pub(super) use conflict::first_marker;
pub use input::Input;
pub use lockfile::Lock;
pub use package::{LockedGpu, LockedPackage};
pub use target::{IncompatibleTarget, LockedTarget, MissingDependency};
pub use tool::{LockedTool, is_plain_name};
pub use v1::fingerprint::fingerprint;
