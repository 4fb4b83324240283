//! A Slurm cluster as machines, one for each type of GPU.

use super::flags::TargetFlags;
use super::overlay::FlagOverlay;
use crate::catalog::GpuTable;
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::machine::{self, GpuType, Machine, ProbeOptions};
use crate::text;

/// A node that stands for one GPU type of a cluster.
pub struct ClusterNode {
    pub kind: GpuType,
    /// An error here concerns this type alone.
    pub machine: Result<Machine>,
    /// Whether a node was asked, or the type's name was looked up.
    pub probed: bool,
}

/// Lists the cluster's GPU types. With `probe`, a short job asks one node of each about itself.
pub fn cluster_nodes(
    context: &Context,
    partition: Option<&str>,
    constraint: Option<&str>,
    probe: Option<&ProbeOptions>,
    flags: &TargetFlags,
) -> Result<Vec<ClusterNode>> {
    let table = context.catalog()?.gpus()?;
    let types = machine::list_types(partition, constraint, table)?;
    let machines = match probe {
        Some(probe) => {
            let labels = text::list(types.iter().map(|kind| &kind.label));
            let note = format!("Asking one node of each type through srun: {labels}");
            context.progress.note(&note);
            machine::probe(&types, probe)?
        }
        None => types.iter().map(|kind| look_up(kind, table)).collect(),
    };
    // Each type has GPUs of its own, so only the other flags apply to them all.
    let flags = TargetFlags {
        gpus: Vec::new(),
        cpu: false,
        ..flags.clone()
    };
    let overlay = FlagOverlay::new(context, &flags)?;
    let mut nodes = Vec::new();
    for (kind, machine) in types.into_iter().zip(machines) {
        nodes.push(ClusterNode {
            kind,
            machine: machine.map(|machine| overlay.for_detect(machine)),
            probed: probe.is_some(),
        });
    }
    Ok(nodes)
}

/// The machine that a type's feature or name, such as `a100`, tells of.
fn look_up(kind: &GpuType, table: &GpuTable) -> Result<Machine> {
    let found = match kind.feature.as_ref().or(kind.name.as_ref()) {
        Some(name) => table.find(name),
        None => {
            let partitions = text::list(&kind.partitions);
            let message = format!("the GPUs of partition {partitions} have no type");
            Err(Error::input(ErrorCode::UnknownGpu, message))
        }
    };
    let gpu = found.map_err(|error| Error {
        hints: vec!["add --probe, which asks a node of that type".into()],
        ..error
    })?;
    Ok(Machine {
        devices: vec![gpu.into()],
        ..Machine::default()
    })
}
