//! Detecting this machine, from the best source that answers.
//!
//! 1. NVML comes first, since only it gives the capability itself and obeys a job's cgroup.
//! 2. procfs needs no library, and still names the GPUs when the driver's library and its kernel
//!    module differ.
//! 3. `nvidia-smi` may be a wrapper that reaches a library which the loader does not.
//! 4. The PCI bus needs no driver at all, and gives only a chip.

mod compat;

use super::description::{Device, Machine};
use super::{nvml, pci, procfs, smi, system, visible};
use crate::catalog::Catalog;
use crate::cuda::UnsupportedDriver;
use crate::error::Result;
use crate::settings::variables;

pub fn detect(catalog: &Catalog) -> Result<Machine> {
    let nvml = nvml::query();
    let nvml_listed_devices = nvml.devices.is_some();
    let mut machine = Machine {
        devices: nvml.devices.unwrap_or_else(procfs::devices),
        platform: Some(system::platform()),
        glibc: system::glibc(),
        driver_mismatch: nvml.driver_mismatch,
        ..Machine::default()
    };
    machine.set_driver(nvml.driver.or_else(procfs::kernel_module), nvml.cuda);

    if !nvml_listed_devices && (machine.devices.is_empty() || machine.driver.is_none()) {
        fill_from_smi(&mut machine, catalog)?;
    }
    fill_capabilities_by_name(&mut machine.devices, catalog)?;
    // When NVML lists no device, those on the bus belong to other jobs.
    let lacks_devices = !nvml_listed_devices && machine.devices.is_empty();
    let lacks_capability = machine
        .devices
        .iter()
        .any(|device| device.capability.is_none());
    if lacks_devices || lacks_capability {
        fill_from_bus(&mut machine.devices, pci::devices(catalog)?);
    }

    if let Some(list) = variables::cuda_visible_devices() {
        machine.visibility_fault = visible::apply(&list, &mut machine.devices);
        if !variables::cuda_numbers_by_pci_bus() {
            machine.likely_visible = visible::allow_for_cudas_order(&list, &mut machine.devices);
        }
    }
    if nvml_listed_devices && machine.devices.is_empty() {
        machine.devices = ignored_by_driver(&machine, pci::devices(catalog)?);
    }
    machine.set_compat(compat::usable_library(&machine, nvml.cuda));
    Ok(machine)
}

/// A GPU that the driver cannot run is no other job's, and explains why NVML lists none.
fn ignored_by_driver(machine: &Machine, mut on_bus: Vec<Device>) -> Vec<Device> {
    let reason = |device: &Device| UnsupportedDriver::check(machine.driver?, device.capability?);
    on_bus.retain(|device| reason(device).is_some());
    on_bus
}

fn fill_from_smi(machine: &mut Machine, catalog: &Catalog) -> Result<()> {
    let Some(reported) = smi::query(catalog)? else {
        return Ok(());
    };
    machine.set_driver(machine.driver.or(reported.driver), reported.cuda);
    machine.driver_mismatch |= reported.driver_mismatch;
    if machine.devices.is_empty() {
        machine.devices = reported.devices;
    }
    Ok(())
}

/// The catalog's table of GPUs is parsed only if a device needs it.
fn fill_capabilities_by_name(devices: &mut [Device], catalog: &Catalog) -> Result<()> {
    for device in devices {
        if device.capability.is_none() {
            let name = device.name.as_deref().unwrap_or_default();
            device.capability = catalog.gpus()?.find(name).ok().map(|gpu| gpu.capability);
        }
    }
    Ok(())
}

/// Both lists are in the order of the bus, so they can be paired if they are equally long.
fn fill_from_bus(devices: &mut Vec<Device>, on_bus: Vec<Device>) {
    if devices.is_empty() {
        *devices = on_bus;
    } else if devices.len() == on_bus.len() {
        for (device, chip) in devices.iter_mut().zip(on_bus) {
            device.capability = device.capability.or(chip.capability);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::Capability;
    use crate::model::Gpu;

    fn chip(major: u8) -> Device {
        Gpu::unnamed(Capability::new(major, 0)).into()
    }

    #[test]
    fn the_bus_supplies_only_the_capabilities_that_are_missing() {
        let mut devices = vec![chip(9), Device::default()];
        fill_from_bus(&mut devices, vec![chip(7), chip(8)]);
        let capabilities: Vec<_> = devices.iter().map(|device| device.capability).collect();
        assert_eq!(capabilities, [chip(9).capability, chip(8).capability]);
    }

    #[test]
    fn a_bus_with_more_devices_is_not_paired() {
        let mut devices = vec![Device::default()];
        fill_from_bus(&mut devices, vec![chip(7), chip(8)]);
        assert_eq!(devices, [Device::default()]);
    }
}
