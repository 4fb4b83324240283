//! What NVIDIA's kernel module says of itself and its GPUs, in `/proc` and `/sys`.

use super::description::Device;
use super::system::{read_system_file, system_path};
use crate::cuda::Driver;
use crate::disk;
use crate::text::regex;

/// The version of the loaded kernel module.
pub fn kernel_module() -> Option<Driver> {
    if let Some(banner) = read_system_file(&system_path("/proc/driver/nvidia/version"))
        && let Some(version) = version_in_banner(&banner)
    {
        return Some(version);
    }
    let version = read_system_file(&system_path("/sys/module/nvidia/version"))?;
    version.parse().ok()
}

/// The version in `NVIDIA UNIX x86_64 Kernel Module  470.82.01`, which dmesg shows too.
pub fn version_in_banner(text: &str) -> Option<Driver> {
    let banner = regex!(concat!(
        r"(?i)NVIDIA UNIX[^\n]{0,30}?Kernel Module",
        r"(?: for \S+)?", // The open module names its architecture here.
        r"\s+(\d{3}\.[\d.]*\d)",
    ));
    banner.captures(text)?[1].parse().ok()
}

pub fn devices() -> Vec<Device> {
    disk::children(&system_path("/proc/driver/nvidia/gpus"))
        .iter()
        .filter_map(|folder| read_system_file(&folder.join("information")))
        .map(|information| parse_device(&information))
        .collect()
}

fn parse_device(information: &str) -> Device {
    Device {
        name: field(information, "Model:").filter(|name| name != "Unknown"),
        uuid: field(information, "GPU UUID:"),
        ..Device::default()
    }
}

/// The module writes question marks for a value that it has not yet read from the GPU.
fn field(information: &str, key: &str) -> Option<String> {
    let value = information
        .lines()
        .find_map(|line| line.strip_prefix(key))?;
    (!value.contains('?')).then(|| value.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_open_modules_banner_gives_its_version() {
        let banner = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.86.15  Release";
        assert_eq!(
            version_in_banner(banner),
            Some("570.86.15".parse().unwrap())
        );
    }

    #[test]
    fn a_device_has_its_model_and_uuid() {
        let device = parse_device("Model: \t Tesla K40m\nIRQ: 40\nGPU UUID: \t GPU-aa\n");
        assert_eq!(device.name.as_deref(), Some("Tesla K40m"));
        assert_eq!(device.uuid.as_deref(), Some("GPU-aa"));
    }

    #[test]
    fn placeholders_are_not_values() {
        let device = parse_device("Model: \t Unknown\nGPU UUID: \t GPU-????????\n");
        assert_eq!(device, Device::default());
    }
}
