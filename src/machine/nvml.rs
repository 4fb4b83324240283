//! Asking the driver, through its management library.

use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;

use super::description::{Device, MAX_DEVICES, cuda_level};
use super::system::system_path;
use crate::cuda::{Capability, Driver, Toolkit};

/// Where the library is when the loader does not know of it: under WSL2, and on a Jetson.
const FALLBACK_FOLDERS: [&str; 3] = [
    "/usr/lib/wsl/lib",
    "/usr/lib/aarch64-linux-gnu/nvidia",
    "/usr/lib/aarch64-linux-gnu/tegra",
];

/// What NVML knows. An old one lacks some calls, so each part may be missing alone.
#[derive(Default)]
pub struct NvmlAnswer {
    pub driver: Option<Driver>,
    pub cuda: Option<Toolkit>,
    pub devices: Option<Vec<Device>>,
    /// It refused to start, since the kernel module is of another version.
    pub driver_mismatch: bool,
}

pub fn query() -> NvmlAnswer {
    match open() {
        Ok(nvml) => NvmlAnswer {
            cuda: reported_level(&nvml),
            driver: driver(&nvml),
            devices: devices(&nvml),
            driver_mismatch: false,
        },
        Err(error) => NvmlAnswer {
            driver_mismatch: matches!(error, NvmlError::LibRmVersionMismatch),
            ..NvmlAnswer::default()
        },
    }
}

fn open() -> Result<Nvml, NvmlError> {
    let mut nvml = Nvml::init();
    for folder in FALLBACK_FOLDERS {
        let path = system_path(folder).join("libnvidia-ml.so.1");
        if matches!(nvml, Err(NvmlError::LibloadingError(_))) && path.exists() {
            nvml = Nvml::builder().lib_path(path.as_os_str()).init();
        }
    }
    nvml
}

fn reported_level(nvml: &Nvml) -> Option<Toolkit> {
    let number = nvml.sys_cuda_driver_version().ok()?;
    cuda_level(u32::try_from(number).ok()?)
}

fn driver(nvml: &Nvml) -> Option<Driver> {
    nvml.sys_driver_version().ok()?.parse().ok()
}

fn devices(nvml: &Nvml) -> Option<Vec<Device>> {
    let count = nvml.device_count().ok()?;
    let mut devices = Vec::new();
    for index in (0..count).take(MAX_DEVICES) {
        // The count includes devices that this job may not open.
        if let Ok(device) = nvml.device_by_index(index) {
            devices.push(Device {
                capability: capability(&device),
                name: device.name().ok(),
                uuid: device.uuid().ok(),
                hidden: false,
                driven: true,
            });
        }
    }
    Some(devices)
}

fn capability(device: &nvml_wrapper::Device) -> Option<Capability> {
    let reported = device.cuda_compute_capability().ok()?;
    let number = reported
        .major
        .checked_mul(10)?
        .checked_add(reported.minor)?;
    Capability::from_number(u32::try_from(number).ok()?)
}
