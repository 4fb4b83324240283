//! The GPUs that torch names when it warns that it does not support them.

use super::names::{NumberedDevice, each_once};
use crate::machine::description::Device;
use crate::text::regex;

pub fn devices(text: &str) -> Vec<Device> {
    let too_old = regex!(concat!(
        r"(?i)Found GPU ?(\d+) ([^\n]{1,60}?) ",
        r"which is of (?:cuda|compute) capability (?:\(CC\) )?(\d+\.\d)",
    ));
    let incompatible =
        regex!(r"(?i)([\w][\w -]{1,60}?) with CUDA capability (sm_\d+) is not compatible");
    let numbered = too_old
        .captures_iter(text)
        .map(|found| device(&found[1], &found[2], &found[3]));
    let unnumbered = incompatible
        .captures_iter(text)
        .map(|found| device("", found[1].trim(), &found[2]));
    let mut devices = each_once(numbered.chain(unnumbered));
    // One GPU may draw both warnings.
    devices.dedup();
    devices
}

fn device(number: &str, name: &str, capability: &str) -> NumberedDevice {
    NumberedDevice {
        number: number.to_owned(),
        device: Device {
            name: Some(name.to_owned()),
            capability: capability.parse().ok(),
            ..Device::default()
        },
    }
}
