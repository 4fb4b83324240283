//! The output of `nvidia-smi --format=csv`, with its columns in any order, and its header or none.

use super::names::looks_like_gpu_name;
use crate::catalog::GpuTable;
use crate::cuda::{Capability, Driver};
use crate::machine::description::{Device, MAX_DEVICES};
use crate::text::regex;

const MAX_ROW_BYTES: usize = 400;
const MAX_UNBRANDED_NAME_BYTES: usize = 40;

/// The columns that the text names, in a header or in the command that was pasted with it.
struct Columns {
    has_name: bool,
    has_capability: bool,
}

/// Where the names stand, so that a row is not lost for a name that nothing here recognises.
#[derive(Clone, Copy)]
struct NameColumn {
    index: usize,
    width: usize,
}

impl NameColumn {
    fn of(name: &str, row: &[&str]) -> Option<Self> {
        let index = row.iter().position(|field| *field == name)?;
        Some(Self {
            index,
            width: row.len(),
        })
    }

    /// Prose may have as many commas, so another field must be one of `nvidia-smi`'s values.
    fn name_in<'t>(self, row: &[&'t str]) -> Option<&'t str> {
        let name = *row.get(self.index)?;
        let value = regex!(r"^(?:[\d.:A-F]*\d(?: MiB| W| %)?|GPU-\S+)$");
        let is_row = row.len() == self.width && row.iter().any(|field| value.is_match(field));
        let is_name =
            name.starts_with(char::is_alphabetic) && name.len() < MAX_UNBRANDED_NAME_BYTES;
        (is_row && is_name).then_some(name)
    }
}

pub fn driver(text: &str) -> Option<Driver> {
    let has_driver_column = text.to_lowercase().contains("driver_version");
    rows(text)
        .filter(|row| has_driver_column || row.iter().any(|field| looks_like_gpu_name(field)))
        .flatten()
        .filter(|field| regex!(r"^[3-9]\d\d\.\d{2,3}(\.\d+)?$").is_match(field))
        .find_map(|field| field.parse().ok())
}

pub fn devices(text: &str, table: &GpuTable) -> Vec<Device> {
    let lowercase = text.to_lowercase();
    let header = lowercase.lines().find_map(|line| {
        let row: Vec<_> = line.split(',').map(str::trim).collect();
        NameColumn::of("name", &row)
    });
    let columns = Columns {
        has_name: header.is_some(),
        has_capability: lowercase.contains("compute_cap"),
    };
    let of_known_row =
        || rows(text).find_map(|row| NameColumn::of(name_in_row(&row, &columns, table)?, &row));
    let name_column = header.or_else(of_known_row);
    let in_rows = rows(text).filter_map(|row| {
        let name = name_in_row(&row, &columns, table).or_else(|| name_column?.name_in(&row))?;
        Some(device_in_row(name, &row, &columns, table))
    });
    let alone = names_alone(text, &columns, table);
    in_rows
        .chain(alone)
        .map(Device::driven)
        .take(MAX_DEVICES)
        .collect()
}

/// When `name` is the only column, there is no comma. A name that the catalog lacks could be prose,
/// so it counts only in the unbroken list under the header.
fn names_alone(text: &str, columns: &Columns, table: &GpuTable) -> Vec<Device> {
    let mut devices = Vec::new();
    let mut is_in_list = false;
    for line in text.lines().filter(|_| columns.has_name) {
        let is_name = !line.contains(',') && looks_like_gpu_name(line);
        if is_name {
            let device = Device::named(line, table);
            if is_in_list || device.capability.is_some() {
                devices.push(device);
            }
        }
        is_in_list = line.trim().eq_ignore_ascii_case("name") || (is_in_list && is_name);
    }
    devices
}

/// The lines that are rows, and not prose with commas in it. One field may be anything.
fn rows(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.lines()
        .filter(|line| line.len() < MAX_ROW_BYTES && !line.contains(['|', '=']))
        .map(|line| line.split(',').map(str::trim).collect::<Vec<_>>())
        .filter(|row| row.len() > 1 && row.iter().filter(|field| !is_value(field)).count() <= 1)
}

fn is_value(field: &str) -> bool {
    let value = regex!(concat!(
        r"(?i)^(\[.*\]",       // [N/A]
        r"|[\d.:a-f]+( \S+)?", // 15360 MiB, or 00000000:00:04.0
        r"|GPU-\S+|\w+)$",     // A UUID, or one word.
    ));
    value.is_match(field) || looks_like_gpu_name(field)
}

fn device_in_row(name: &str, row: &[&str], columns: &Columns, table: &GpuTable) -> Device {
    let mut device = Device::named(name, table);
    let stated: Option<Capability> = row
        .iter()
        .filter(|field| regex!(r"^\d{1,2}\.\d$").is_match(field))
        .find_map(|field| field.parse().ok());
    // Unless the column is named, `8.6` may be some other number.
    device.capability = if columns.has_capability {
        stated.or(device.capability)
    } else {
        device.capability.or(stated)
    };
    device
}

/// Without a header, something else must show that the row is from `nvidia-smi`: any number for a
/// name with a brand, and a driver's version for a bare one such as `A100-SXM4-40GB`.
fn name_in_row<'t>(row: &[&'t str], columns: &Columns, table: &GpuTable) -> Option<&'t str> {
    let is_number = |field: &&str| field.starts_with(|c: char| c.is_ascii_digit());
    let is_driver = |field: &&str| field.contains('.') && field.parse::<Driver>().is_ok();
    let accepts_branded = columns.has_name || row.iter().any(is_number);
    let accepts_bare = columns.has_name || row.iter().any(is_driver);
    row.iter().copied().find(|field| {
        (accepts_branded && looks_like_gpu_name(field))
            || (accepts_bare && is_in_catalog(field, table))
    })
}

fn is_in_catalog(field: &str, table: &GpuTable) -> bool {
    // The table would also take a capability, such as `8.6`, for a name.
    field.starts_with(char::is_alphabetic)
        && field.len() < MAX_UNBRANDED_NAME_BYTES
        && table.find(field).is_ok()
}
