//! Flags, detection and the manifest become targets.
//!
//! The manifest's `[targets]` and the target `local` give the [`TargetSpec`]s that a lock must
//! serve. `local` is this machine with the [`TargetFlags`] laid over it by [`FlagOverlay`]. A
//! `TargetChange` says why a lock no longer serves a spec, and [`select()`] picks the locked
//! target that runs here. The other files turn a pasted report or a Slurm cluster into machines,
//! and save those as targets.

mod built;
mod change;
mod check;
mod cluster;
mod driver;
mod flags;
mod overlay;
mod report;
mod save;
mod select;
mod spec;
#[cfg(test)]
mod testing;
mod warnings;

pub use built::{BuiltCode, this_machine};
pub use check::{Problem, TargetCheck, check_target};
pub use cluster::{ClusterNode, cluster_nodes};
pub use driver::{check_driver, driver_warnings};
pub use flags::{FlagsOf, TargetFlags};
pub use overlay::{FlagOverlay, MachineSource};
pub use report::{ReportPurpose, read_report};
pub use save::save_targets;
pub use select::{installed_obstacle, select, select_installed, select_only_or_suitable};
pub use spec::{LocalTarget, TargetSpec, target_specs};
pub use warnings::{detection_warnings, device_order_warning, explain_device_order};
