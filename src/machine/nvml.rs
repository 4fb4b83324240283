//! Asking the driver, through its management library.

use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;

use super::{Device, Machine, system_path};
use crate::cuda::{Capability, Toolkit};

/// Where the library is when the loader does not know of it: under WSL2, and on a Jetson.
const ELSEWHERE: &[&str] = &[
    "/usr/lib/wsl/lib",
    "/usr/lib/aarch64-linux-gnu/nvidia",
    "/usr/lib/aarch64-linux-gnu/tegra",
];

/// Fills in what NVML knows. An old one lacks some calls, so each may fail alone. True if it counted the devices.
pub fn ask(machine: &mut Machine) -> bool {
    let paths = ELSEWHERE
        .iter()
        .map(|folder| system_path(folder).join("libnvidia-ml.so.1"))
        .filter(|path| path.exists());
    let nvml = paths.fold(Nvml::init(), |found, path| match found {
        Err(NvmlError::LibloadingError(_)) => Nvml::builder().lib_path(path.as_os_str()).init(),
        found => found,
    });
    machine.driver_mismatch = matches!(nvml, Err(NvmlError::LibRmVersionMismatch));
    let Ok(nvml) = nvml else { return false };
    let level = nvml.sys_cuda_driver_version().ok().and_then(|level| {
        Some(Toolkit::new(
            u8::try_from(level / 1000).ok()?,
            u8::try_from(level % 1000 / 10).ok()?,
        ))
    });
    machine.set_driver(
        nvml.sys_driver_version()
            .ok()
            .and_then(|version| version.parse().ok()),
        level,
    );
    let Ok(count) = nvml.device_count() else {
        return false;
    };
    // The count includes devices that this job may not open.
    for device in (0..count.min(256)).filter_map(|index| nvml.device_by_index(index).ok()) {
        let capability = device.cuda_compute_capability().ok().and_then(|it| {
            Capability::from_number(
                u32::try_from(it.major.checked_mul(10)?.checked_add(it.minor)?).ok()?,
            )
        });
        machine.devices.push(Device {
            name: device.name().ok(),
            capability,
            uuid: device.uuid().ok(),
            hidden: false,
        });
    }
    true
}
