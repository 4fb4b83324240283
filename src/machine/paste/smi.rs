//! The GPUs in the output of `nvidia-smi`: its table, its list (`-L`) and its query (`-q`).

use super::names::{NumberedDevice, each_once, looks_like_gpu_name};
use crate::catalog::GpuTable;
use crate::machine::description::{Device, MAX_DEVICES};
use crate::text::regex;

/// How far to look for the end of a name, in text that may have lost its line ends.
const MAX_LINE_BYTES: usize = 200;

/// What may follow a name in a list.
const LISTED_NAME_ENDS: &[&str] = &[
    "(UUID",
    "(uuid",
    "(...",
    " GPU 0",
    " GPU 1",
    " GPU 2",
    " GPU 3",
    " GPU 4",
    " GPU 5",
    " GPU 6",
    " GPU 7",
    " Nvidia driver",
    " MIG ",
    "\"",
];

/// The keys that may follow `Product Name` in a query.
const QUERIED_NAME_ENDS: &[&str] = &[" Product ", " Display "];

/// Rows such as `| 0 Tesla T4 Off | 00000000:00:04.0 Off |`. Those of the MIG and process tables
/// also start with a GPU's number, and have no name after it.
pub fn table_devices(text: &str, table: &GpuTable) -> Vec<Device> {
    let row = regex!(concat!(
        r"(?im)\| ?(\d+) ([a-z][^|\n]{1,60}?) ", // The number and the name.
        r"(?:(?:On|Off|WDDM|TCC|MCDM) ?(?:\||$)", // The mode, which ends the cell.
        r"|N/A ?\| ?(?:[0-9a-f]{4,8}:|N/A N/A))", // Or no mode, and the next cell.
    ));
    let found = row
        .captures_iter(text)
        .filter(|row| !row[2].to_uppercase().starts_with("N/A"))
        .map(|row| NumberedDevice {
            number: row[1].to_owned(),
            device: Device::named(&row[2], table).driven(),
        });
    each_once(found)
}

/// Lines such as `GPU 0: Tesla T4 (UUID: …)`, which `collect_env` prints too.
pub fn listed_devices(text: &str, table: &GpuTable) -> Vec<Device> {
    // "for GPU 0:" is part of an error message.
    let labels = regex!(r"(?i)(for )?\bGPU (\d+): ?")
        .captures_iter(text)
        .filter(|label| label.get(1).is_none());
    each_once(labels.filter_map(|label| {
        let rest = &text[label.get(0)?.end()..];
        Some(NumberedDevice {
            number: label[2].to_owned(),
            device: device_at_start(rest, LISTED_NAME_ENDS, table)?,
        })
    }))
}

/// Lines such as `Product Name : Tesla T4`.
pub fn query_devices(text: &str, table: &GpuTable) -> Vec<Device> {
    regex!(r"(?i)Product Name ?: ?")
        .find_iter(text)
        .filter_map(|label| device_at_start(&text[label.end()..], QUERIED_NAME_ENDS, table))
        .take(MAX_DEVICES)
        .collect()
}

/// The GPU whose name runs from the start of `text` to the first of `ends`, or to the line's end.
fn device_at_start(text: &str, ends: &[&str], table: &GpuTable) -> Option<Device> {
    let start = &text[..text.floor_char_boundary(MAX_LINE_BYTES)];
    let line = start.lines().next().unwrap_or_default();
    let end = ends.iter().filter_map(|end| line.find(end)).min();
    let name = line[..end.unwrap_or(line.len())].trim();
    let device = Device::named(name, table).driven();
    (device.capability.is_some() || looks_like_gpu_name(name)).then_some(device)
}
