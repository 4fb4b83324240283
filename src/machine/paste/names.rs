//! What the readers share: telling a GPU's name from other text, and counting each GPU once.

use std::collections::HashSet;

use crate::machine::description::{Device, MAX_DEVICES};
use crate::text::regex;

const MAX_NAME_BYTES: usize = 60;

/// Does the text start with one of NVIDIA's brands? The catalog need not know the product.
pub fn looks_like_gpu_name(text: &str) -> bool {
    text.len() < MAX_NAME_BYTES
        && regex!(r"(?i)^(nvidia|tesla|geforce|quadro|grid|titan) \S").is_match(text)
}

/// A GPU, with what tells it from others of its name: its number, or its slot on the bus.
pub struct NumberedDevice {
    pub number: String,
    pub device: Device,
}

/// Each GPU once, since people paste a table twice.
pub fn each_once(found: impl Iterator<Item = NumberedDevice>) -> Vec<Device> {
    let mut seen = HashSet::new();
    let mut devices = Vec::new();
    for NumberedDevice { number, device } in found {
        if seen.insert((number, device.name.clone())) {
            devices.push(device);
        }
        if devices.len() == MAX_DEVICES {
            break;
        }
    }
    devices
}
