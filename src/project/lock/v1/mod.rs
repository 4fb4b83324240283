//! Format 1 of `gpuenv.lock`.

pub mod fingerprint;
mod parse;
pub mod salvage;
pub mod spelling;
mod tables;
mod wire;

pub use parse::{parse, stated_version};
pub use tables::check_sizes;
pub use wire::{Lock, VERSION};
