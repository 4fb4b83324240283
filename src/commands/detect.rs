//! `detect`: describes this machine or a pasted report, and saves it as a target.

use std::path::PathBuf;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::machine::Machine;
use crate::model::{Glibc, Warning, WarningCode};
use crate::project::TargetName;
use crate::target::{self, FlagOverlay, ReportPurpose, TargetFlags};

pub struct DetectOptions {
    /// A pasted report to read in place of detection; `-` is standard input.
    pub report: Option<PathBuf>,
    pub flags: TargetFlags,
    pub save: Option<SaveOptions>,
}

pub struct SaveOptions {
    /// The target's name. For a cluster, a prefix to the name of each GPU type.
    pub name: Option<String>,
}

pub struct Detection {
    pub machine: Machine,
    /// What the description leaves open.
    pub warnings: Vec<Warning>,
}

pub struct SavedTargets {
    pub manifest: PathBuf,
    pub names: Vec<TargetName>,
    pub warnings: Vec<Warning>,
}

pub fn detect(context: &Context, options: &DetectOptions) -> Result<Detection> {
    let overlay = FlagOverlay::new(context, &options.flags)?;
    let mut found = match &options.report {
        Some(path) => target::read_report(context, path, ReportPurpose::Detect)?.machine,
        None => context.machine()?.clone(),
    };
    if options.save.is_some() && options.report.is_none() && overlay.names_other_gpus(&found) {
        found.glibc = None;
    }
    let machine = overlay.for_detect(found);
    let warnings = target::detection_warnings(context, &machine);
    Ok(Detection { machine, warnings })
}

/// Saves the machine as a target, if that was asked for. It is a step of its own, so that the
/// machine can be shown even if it cannot be saved.
pub fn save(
    context: &Context,
    machine: &Machine,
    options: &DetectOptions,
) -> Result<Option<SavedTargets>> {
    let Some(save) = &options.save else {
        return Ok(None);
    };
    let Some(name) = &save.name else {
        return Err(Error::usage(
            "--save needs a name for the target, such as --save workstation",
        ));
    };
    let name = name.parse().map_err(Error::usage)?;
    let saved = save_targets(context, &[(name, machine)])?;
    if machine.glibc.is_none() && !options.flags.gpus.is_empty() {
        context.progress.note(&format!(
            "That machine's glibc is not known, and a target without one takes {}. \
             --glibc sets it, as `ldd --version` there shows it",
            Glibc::DEFAULT
        ));
    }
    Ok(Some(saved))
}

pub(super) fn save_targets(
    context: &Context,
    targets: &[(TargetName, &Machine)],
) -> Result<SavedTargets> {
    let manifest = target::save_targets(context, targets)?;
    let mut warnings = Vec::new();
    if targets.iter().any(|(_, machine)| lacks_driver(machine)) {
        warnings.push(Warning::new(
            WarningCode::NoDriver,
            "the driver is not known: add `driver` to the saved target, or save it again with \
             --driver (on a cluster, with --probe)",
        ));
    }
    Ok(SavedTargets {
        manifest,
        names: targets.iter().map(|(name, _)| name.clone()).collect(),
        warnings,
    })
}

fn lacks_driver(machine: &Machine) -> bool {
    !machine.devices.is_empty() && machine.oldest_driver().is_none()
}
