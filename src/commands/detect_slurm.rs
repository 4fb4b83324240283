//! `detect --slurm`: lists a cluster's GPU types, and saves a target for each.

use super::detect::{SaveOptions, SavedTargets, save_targets};
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::machine::{GpuType, ProbeOptions};
use crate::model::{Warning, WarningCode};
use crate::project::TargetName;
use crate::target::{self, ClusterNode, TargetFlags};

pub struct SlurmOptions {
    pub partition: Option<String>,
    /// As for `srun --constraint`.
    pub constraint: Option<String>,
    pub probe: Option<ProbeOptions>,
    pub flags: TargetFlags,
    pub save: Option<SaveOptions>,
}

/// What follows the list of GPU types.
#[derive(Default)]
pub struct SlurmOutcome {
    pub saved: Option<SavedTargets>,
    pub warnings: Vec<Warning>,
    /// The first of these decides the exit code.
    pub errors: Vec<Error>,
}

pub fn list(context: &Context, options: &SlurmOptions) -> Result<Vec<ClusterNode>> {
    target::cluster_nodes(
        context,
        options.partition.as_deref(),
        options.constraint.as_deref(),
        options.probe.as_ref(),
        &options.flags,
    )
}

/// Saves the types that are known, if that was asked for, and accounts for the others. It is a step
/// of its own, so that the list can be shown even if it cannot be saved.
pub fn finish(
    context: &Context,
    nodes: &[ClusterNode],
    options: &SlurmOptions,
) -> Result<SlurmOutcome> {
    let mut outcome = SlurmOutcome::default();
    if let Some(save) = &options.save {
        outcome.saved = save_known(context, nodes, save)?;
    }
    if let Some(saved) = &outcome.saved {
        outcome.warnings.clone_from(&saved.warnings);
    }

    // To list a type that is not known by name is no failure. To fail to probe or save one is.
    let errors = nodes.iter().filter_map(|node| node.machine.as_ref().err());
    if options.probe.is_some() || options.save.is_some() {
        outcome.errors.extend(errors.cloned());
    } else {
        outcome.warnings.extend(errors.map(as_warning));
    }
    Ok(outcome)
}

fn save_known(
    context: &Context,
    nodes: &[ClusterNode],
    options: &SaveOptions,
) -> Result<Option<SavedTargets>> {
    let mut targets = Vec::new();
    for node in nodes {
        if let Ok(machine) = &node.machine {
            targets.push((target_name(options.name.as_deref(), &node.kind)?, machine));
        }
    }
    if targets.is_empty() {
        return Ok(None);
    }
    save_targets(context, &targets).map(Some)
}

fn target_name(prefix: Option<&str>, gpu_type: &GpuType) -> Result<TargetName> {
    let name = match prefix {
        Some(prefix) => format!("{prefix}-{}", gpu_type.label),
        None => gpu_type.label.clone(),
    };
    name.parse().map_err(Error::usage)
}

/// `error` says why a type's name does not tell its GPU.
fn as_warning(error: &Error) -> Warning {
    let code = match error.code {
        ErrorCode::AmbiguousGpu => WarningCode::AmbiguousGpu,
        _ => WarningCode::UnknownGpu,
    };
    let hints = error.hints.join("; ");
    Warning::new(code, format!("{}; {hints}", error.message))
}
