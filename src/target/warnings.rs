//! Warnings about a machine that is about to become a target: what is unknown of it, or wrong.

use crate::context::Context;
use crate::machine::{Device, Machine};
use crate::model::{Warning, WarningCode};
use crate::settings::variables;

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
    if hides_some_of_unlike_gpus(machine) && selects_by_cudas_own_numbers() {
        warnings.push(Warning::new(
            WarningCode::DeviceOrder,
            "the GPUs differ, and CUDA numbers the fastest first; \
             gpuenv's numbers hold with CUDA_DEVICE_ORDER=PCI_BUS_ID",
        ));
    }
    warnings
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

fn hides_some_of_unlike_gpus(machine: &Machine) -> bool {
    let devices = &machine.devices;
    let differ = devices
        .windows(2)
        .any(|pair| pair[0].capability != pair[1].capability);
    differ && devices.iter().any(|device| device.hidden)
}

/// Does `CUDA_VISIBLE_DEVICES` hold numbers that CUDA may count otherwise than `nvidia-smi`?
fn selects_by_cudas_own_numbers() -> bool {
    let by_number = variables::cuda_visible_devices()
        .is_some_and(|list| list.starts_with(|c: char| c.is_ascii_digit()));
    by_number && !variables::cuda_numbers_by_pci_bus()
}
