//! Deprecated names.

use std::path::{Path, PathBuf};

use super::{ClusterNode, FlagOverlay, ReportPurpose, TargetFlags};
use crate::context::Context;
use crate::error::Result;
use crate::machine::{Machine, PastedReport, Probe};
use crate::model::Warning;
use crate::project::TargetName;

#[deprecated(note = "use target::ClusterNode")]
pub type Node = ClusterNode;

#[deprecated(note = "use target::read_report")]
pub fn read_report(context: &Context, path: &Path, for_doctor: bool) -> Result<PastedReport> {
    let purpose = if for_doctor {
        ReportPurpose::Doctor
    } else {
        ReportPurpose::Detect
    };
    super::read_report(context, path, purpose)
}

#[deprecated(note = "use target::FlagOverlay::new(context, flags)?.for_detect(machine)")]
pub fn amend(context: &Context, machine: Machine, flags: &TargetFlags) -> Result<Machine> {
    Ok(FlagOverlay::new(context, flags)?.for_detect(machine))
}

#[deprecated(note = "use target::machine_warnings")]
pub fn gaps(context: &Context, machine: &Machine) -> Result<Vec<Warning>> {
    Ok(super::machine_warnings(context, machine))
}

#[deprecated(note = "use target::cluster_nodes")]
pub fn cluster(
    context: &Context,
    partition: Option<&str>,
    probe: Option<&Probe>,
    flags: &TargetFlags,
) -> Result<Vec<ClusterNode>> {
    super::cluster_nodes(context, partition, probe, flags)
}

#[deprecated(note = "use target::save_targets")]
pub fn save(context: &Context, targets: &[(TargetName, &Machine)]) -> Result<PathBuf> {
    super::save_targets(context, targets)
}
