//! NVIDIA's GPUs on the PCI bus, which can be seen without any driver.

use std::path::Path;

use super::description::Device;
use super::system::{read_system_file, system_path};
use crate::catalog::Catalog;
use crate::disk;
use crate::error::Result;

const NVIDIA_VENDOR_ID: u32 = 0x10de;
const DISPLAY_CONTROLLER_CLASS: u32 = 0x03;

pub fn devices(catalog: &Catalog) -> Result<Vec<Device>> {
    let mut devices = Vec::new();
    for folder in disk::children(&system_path("/sys/bus/pci/devices")) {
        if !is_nvidia_gpu(&folder) {
            continue;
        }
        let id = read_hex(&folder.join("device")).unwrap_or(0) as u16;
        devices.push(match catalog.gpus()?.by_pci(id) {
            Some(gpu) => gpu.into(),
            None => Device {
                name: Some(format!("NVIDIA device {id:04x}")),
                ..Device::default()
            },
        });
    }
    Ok(devices)
}

/// A card's audio function has the same vendor, so the class counts too. It is the highest of the
/// three bytes in `class`.
fn is_nvidia_gpu(folder: &Path) -> bool {
    read_hex(&folder.join("vendor")) == Some(NVIDIA_VENDOR_ID)
        && read_hex(&folder.join("class"))
            .is_some_and(|class| class >> 16 == DISPLAY_CONTROLLER_CLASS)
}

fn read_hex(path: &Path) -> Option<u32> {
    let text = read_system_file(path)?;
    u32::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}
