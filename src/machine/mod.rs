//! What a machine has: its GPUs, its driver, its C library and its resource limits.
//!
//! A [`Machine`] comes from one of three places. [`detect()`] examines this one. [`PastedReport`]
//! reads what someone copied from a terminal on another. [`list_types`] and [`probe()`] ask a Slurm
//! cluster about its nodes.

mod description;
mod detect;
mod limits;
mod nvml;
mod paste;
mod pci;
mod probe;
mod procfs;
mod report;
mod slurm;
mod smi;
mod system;
mod visible;

pub use description::{Device, Machine};
pub use detect::detect;
pub use limits::{LimitSource, Limits};
pub use paste::tidy;
pub use probe::{ProbeOptions, probe};
pub use procfs::kernel_module;
pub use report::PastedReport;
pub use slurm::{GpuType, list_types};
pub use system::{glibc, platform, system_path};
#[cfg(test)]
pub use {description::VisibilityFault, limits::Limit};
