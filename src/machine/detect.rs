//! This machine.
//!
//! NVML comes first, since only it gives the capability itself and obeys a job's cgroup. procfs needs no library, and
//! still names the GPUs when the library and the kernel module differ. `nvidia-smi` may be a wrapper that reaches a
//! library which the loader does not. The PCI bus needs no driver at all, and gives only a chip.

use std::process::Command;
use std::time::Duration;

use super::{Device, Machine, PastedReport, nvml, read, system_path, visible};
use crate::catalog::Catalog;
use crate::cuda::Driver;
use crate::error::Result;
use crate::model::{Glibc, Platform};
use crate::{disk, process};

pub fn platform() -> Platform {
    match (std::env::consts::OS, std::env::consts::ARCH) {
        ("macos", _) => Platform::MacosArm64,
        (_, "aarch64") => Platform::LinuxAarch64,
        _ => Platform::LinuxX86_64,
    }
}

#[cfg(target_env = "gnu")]
pub fn glibc() -> Option<Glibc> {
    // SAFETY: glibc returns a pointer to a constant string.
    unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) }
        .to_str()
        .ok()?
        .parse()
        .ok()
}

#[cfg(not(target_env = "gnu"))]
pub fn glibc() -> Option<Glibc> {
    None
}

/// The version of the loaded kernel module.
pub fn kernel_module() -> Option<Driver> {
    let from_proc = read(&system_path("/proc/driver/nvidia/version"))
        .and_then(|text| super::paste::kernel_module(&text));
    from_proc.or_else(|| {
        read(&system_path("/sys/module/nvidia/version"))?
            .parse()
            .ok()
    })
}

pub fn detect(catalog: &Catalog) -> Result<Machine> {
    let mut machine = Machine {
        platform: Some(platform()),
        glibc: glibc(),
        ..Machine::default()
    };
    let counted = nvml::ask(&mut machine);
    if machine.driver.is_none() {
        machine.set_driver(kernel_module(), machine.cuda);
    }
    if !counted {
        machine.devices = from_procfs();
    }
    if !counted
        && (machine.devices.is_empty() || machine.driver.is_none())
        && let Some(report) = from_smi(catalog)?
    {
        machine.set_driver(
            machine.driver.or(report.machine.driver),
            report.machine.cuda,
        );
        machine.driver_mismatch |= report.machine.driver_mismatch;
        if machine.devices.is_empty() {
            machine.devices = report.machine.devices;
        }
    }
    for device in machine
        .devices
        .iter_mut()
        .filter(|device| device.capability.is_none())
    {
        device.capability = catalog
            .gpus()?
            .find(device.name.as_deref().unwrap_or_default())
            .ok()
            .map(|gpu| gpu.capability);
    }
    if machine
        .devices
        .iter()
        .any(|device| device.capability.is_none())
        || (!counted && machine.devices.is_empty())
    {
        fill_from_pci(&mut machine.devices, catalog)?;
    }
    if let Some(list) = std::env::var_os("CUDA_VISIBLE_DEVICES") {
        machine.visibility_fault = visible::apply(&list.to_string_lossy(), &mut machine.devices);
    }
    Ok(machine)
}

fn from_procfs() -> Vec<Device> {
    let device = |folder: std::path::PathBuf| {
        let information = read(&folder.join("information"))?;
        let field = |key: &str| {
            information
                .lines()
                .find_map(|line| Some(line.strip_prefix(key)?.trim().to_owned()))
                .filter(|value| !value.contains('?'))
        };
        Some(Device {
            name: field("Model:").filter(|name| name != "Unknown"),
            uuid: field("GPU UUID:"),
            ..Device::default()
        })
    };
    disk::children(&system_path("/proc/driver/nvidia/gpus"))
        .into_iter()
        .filter_map(device)
        .collect()
}

fn from_smi(catalog: &Catalog) -> Result<Option<PastedReport>> {
    let folders = crate::settings::variables::search_path()
        .into_iter()
        .chain([system_path("/usr/lib/wsl/lib")]);
    let Some(program) = folders
        .map(|folder| folder.join("nvidia-smi"))
        .find(|path| disk::is_executable(path))
    else {
        return Ok(None);
    };
    let mut report = None;
    // Drivers before 510 do not know `compute_cap`, and the oldest know only the table.
    for fields in [
        Some("name,driver_version,compute_cap"),
        Some("name,driver_version"),
        None,
    ] {
        let arguments = fields
            .into_iter()
            .flat_map(|fields| [format!("--query-gpu={fields}"), "--format=csv".to_owned()]);
        let Ok(output) = process::run(
            Command::new(&program).args(arguments),
            Duration::from_secs(20),
        ) else {
            break;
        };
        let said = report.insert(PastedReport::parse(
            &format!("{}\n{}", output.stdout, output.stderr),
            catalog.gpus()?,
        ));
        if !said.machine.devices.is_empty() || output.status.is_none() {
            break;
        }
    }
    Ok(report)
}

fn fill_from_pci(devices: &mut Vec<Device>, catalog: &Catalog) -> Result<()> {
    let mut on_bus = Vec::new();
    for folder in disk::children(&system_path("/sys/bus/pci/devices")) {
        let number = |file: &str| {
            u32::from_str_radix(
                read(&folder.join(file))?.trim().trim_start_matches("0x"),
                16,
            )
            .ok()
        };
        // Class 3 is a display controller. A card's audio function has the same vendor.
        if number("vendor") == Some(0x10de) && number("class").is_some_and(|class| class >> 16 == 3)
        {
            let id = number("device").unwrap_or(0) as u16;
            on_bus.push(catalog.gpus()?.by_pci(id).map_or(
                Device {
                    name: Some(format!("NVIDIA device {id:04x}")),
                    ..Device::default()
                },
                Device::from,
            ));
        }
    }
    if devices.is_empty() {
        *devices = on_bus;
    } else if devices.len() == on_bus.len() {
        devices
            .iter_mut()
            .zip(on_bus)
            .for_each(|(device, chip)| device.capability = device.capability.or(chip.capability));
    }
    Ok(())
}
