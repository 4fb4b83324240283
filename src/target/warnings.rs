//! Warnings about a machine that is about to become a target: what is unknown of it, or wrong.

use super::flags::TargetFlags;
use super::spec::TargetSpec;
use crate::context::Context;
use crate::error::Result;
use crate::machine::{Device, Machine};
use crate::model::{Warning, WarningCode};
use crate::project::Manifest;

/// What a machine's description leaves open, and how to supply it.
pub fn detection_warnings(context: &Context, machine: &Machine) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for device in machine.visible() {
        if device.capability.is_none() {
            let warning = unknown_gpu(context, device);
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
    }
    if machine.driver_mismatch {
        warnings.push(Warning::new(
            WarningCode::DriverLibraryMismatch,
            "the driver's library and its kernel module differ; \
             `gpuenv doctor` has the words to send to an administrator",
        ));
    }
    if let Some(fault) = &machine.visibility_fault {
        let message = format!("CUDA_VISIBLE_DEVICES: {fault}");
        warnings.push(Warning::new(WarningCode::DeviceHidden, message));
    }
    warnings.extend(device_order_warning(machine));
    for unsupported in machine.unsupported_gpus() {
        warnings.push(Warning::new(
            WarningCode::DriverUnsupported,
            unsupported.to_string(),
        ));
    }
    warnings
}

/// Says why GPUs that `CUDA_VISIBLE_DEVICES` seems to hide are counted.
pub fn device_order_warning(machine: &Machine) -> Option<Warning> {
    let message = "the GPUs differ, and CUDA numbers the fastest first, so CUDA_VISIBLE_DEVICES \
        may mean any of them and all count; to choose, give a UUID or set CUDA_DEVICE_ORDER=PCI_BUS_ID";
    let is_in_doubt = !machine.likely_visible.is_empty();
    is_in_doubt.then(|| Warning::new(WarningCode::DeviceOrder, message))
}

/// Gives that reason before this machine is solved for, since no build may serve all its GPUs.
pub fn explain_device_order(
    context: &Context,
    manifest: &Manifest,
    spec: &TargetSpec,
    flags: &TargetFlags,
) -> Result<()> {
    let is_detected = manifest.declared(spec.name.as_str()).is_none() && flags.gpus.is_empty();
    if is_detected
        && spec.hardware.gpus.len() > 1
        && let Some(warning) = device_order_warning(context.machine()?)
    {
        context.progress.note(&format!("Note: {}", warning.message));
    }
    Ok(())
}

fn unknown_gpu(context: &Context, device: &Device) -> Warning {
    let cause = lookup_failure(context, device).unwrap_or_else(|| "a GPU has no name".to_owned());
    Warning::new(
        WarningCode::UnknownGpu,
        format!("{cause}; name it with --gpu, such as --gpu \"RTX 3090\" or --gpu 8.6"),
    )
}

/// Why the catalog does not know the device's name.
fn lookup_failure(context: &Context, device: &Device) -> Option<String> {
    let name = device.name.as_deref()?;
    let table = context.catalog().ok()?.gpus().ok()?;
    Some(table.find(name).err()?.message)
}
