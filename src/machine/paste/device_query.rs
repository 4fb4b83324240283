//! The GPUs in the output of `deviceQuery`, one of CUDA's sample programs.

use super::names::{NumberedDevice, each_once};
use crate::catalog::GpuTable;
use crate::cuda::Capability;
use crate::machine::description::{Device, MAX_DEVICES};
use crate::text::regex;

/// Each GPU has a section, under a heading such as `Device 0: "Tesla T4"`.
pub fn devices(text: &str, table: &GpuTable) -> Vec<Device> {
    let headings: Vec<_> = regex!(r#"(?i)Device (\d+): "([^"\n]{1,80})""#)
        .captures_iter(text)
        .take(MAX_DEVICES)
        .collect();
    let found = headings.iter().enumerate().map(|(index, heading)| {
        let next = headings.get(index + 1);
        let end = next.map_or(text.len(), |next| next.get_match().start());
        let section = &text[heading.get_match().end()..end];
        let mut device = Device::named(&heading[2], table).driven();
        device.capability = stated_capability(section).or(device.capability);
        NumberedDevice {
            number: heading[1].to_owned(),
            device,
        }
    });
    each_once(found)
}

fn stated_capability(section: &str) -> Option<Capability> {
    let line = regex!(r"(?i)Major/Minor version number ?: ?(\d+\.\d)").captures(section)?;
    line[1].parse().ok()
}
