//! Format 1 of `gpuenv.lock`.

pub mod fingerprint;
pub mod salvage;
pub mod spelling;
mod tables;
mod wire;

pub use tables::check_sizes;
pub use wire::{Lock, VERSION, stated_version};
