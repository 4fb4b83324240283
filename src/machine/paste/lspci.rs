//! The GPUs in the output of `lspci`.

use ::regex::Captures;

use super::names::{NumberedDevice, each_once};
use crate::catalog::GpuTable;
use crate::machine::description::Device;
use crate::text::regex;

/// Lines such as `01:00.0 3D controller: NVIDIA Corporation TU104GL [Tesla T4] (rev a1)`.
pub fn devices(text: &str, table: &GpuTable) -> Vec<Device> {
    let line = regex!(concat!(
        r"(?i)(?<slot>\S*) ?(?:VGA compatible|3D) controller(?: \[\w+\])?: NVIDIA Corporation ",
        r"(?<chip>\w+)(?: (?<id>\w{4})\b)?", // An unknown one is "Device 2204".
        r"(?: \[(?<product>[^\]:\n]+)\])?",
        r"(?: \[10de:(?<nn_id>\w{4})\])?", // With `lspci -nn`.
    ));
    each_once(line.captures_iter(text).map(|line| NumberedDevice {
        number: line["slot"].to_owned(),
        device: device(&line, table),
    }))
}

/// The chip says most about the capability, and the product's name least.
fn device(line: &Captures, table: &GpuTable) -> Device {
    let group = |name| line.name(name).map(|found| found.as_str());
    let chip = &line["chip"];
    let by_id = group("id")
        .or(group("nn_id"))
        .and_then(|id| u16::from_str_radix(id, 16).ok())
        .and_then(|id| table.by_pci(id))
        .map(Device::from)
        .unwrap_or_default();
    let by_product = group("product")
        .map(|product| Device::named(product, table))
        .unwrap_or_default();
    let name = by_product
        .name
        .or(by_id.name)
        .unwrap_or_else(|| match group("id") {
            Some(id) => format!("NVIDIA {chip} {id}"),
            None => format!("NVIDIA {chip}"),
        });
    Device {
        name: Some(name),
        capability: table
            .by_chip(chip)
            .or(by_id.capability)
            .or(by_product.capability),
        ..Device::default()
    }
}
