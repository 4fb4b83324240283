//! The GPUs in pasted text. Forums collapse spaces and even drop line ends, so nothing here reads by column.

use super::Device;
use crate::catalog::GpuTable;
use crate::cuda::Driver;
use crate::text::regex;

/// Undoes what forums, editors and JSON do to a terminal's output.
pub fn tidy(pasted: &str) -> String {
    let text = regex!(r"\x1b\[[0-9;]*[A-Za-z]").replace_all(pasted, "");
    let text = html_escape::decode_html_entities(&text)
        .replace("\\n", "\n")
        .replace("\\\"", "\"");
    let text = text
        .replace('±', "+-")
        .replace('…', "...")
        .replace(['“', '”'], "\"")
        .replace(['‘', '’'], "'")
        .replace("**", "");
    let text = text.replace(
        |c: char| c == '`' || (c != '\n' && (c.is_whitespace() || c.is_control())),
        " ",
    );
    let line = |line: &str| {
        line.trim_start_matches(['>', '#', ' '])
            .split(' ')
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
    };
    crate::text::join(text.lines().map(line), "\n")
}

/// The version in `/proc/driver/nvidia/version`, or in the same words in dmesg.
pub fn kernel_module(text: &str) -> Option<Driver> {
    regex!(r"(?i)NVIDIA UNIX[^\n]{0,30}?Kernel Module(?: for \S+)?\s+(\d{3}\.[\d.]*\d)")
        .captures(text)?[1]
        .parse()
        .ok()
}

/// All sources in one text describe one machine. The fullest is taken, and the others fill its gaps.
pub fn devices(text: &str, table: &GpuTable) -> Vec<Device> {
    let mut sources = [device_query, csv, query, listed, smi_table, lspci, warnings]
        .map(|read| read(text, table));
    sources.sort_by_key(|devices| {
        std::cmp::Reverse((
            devices.len(),
            devices
                .iter()
                .filter(|device| device.capability.is_some())
                .count(),
        ))
    });
    let mut sources = sources.into_iter();
    let mut devices = sources.next().unwrap_or_default();
    for others in sources {
        let stem = |device: &Device| {
            device
                .name
                .as_deref()
                .unwrap_or_default()
                .trim_end_matches(['.', ' '])
                .to_lowercase()
        };
        for other in others.iter().filter(|other| other.capability.is_some()) {
            let is_one_kind = others.iter().all(|it| it.capability == other.capability);
            let is_known = devices
                .iter()
                .any(|device| device.capability == other.capability);
            let is_meant = |device: &Device| {
                stem(other).starts_with(&stem(device)) || others.len() == devices.len()
            };
            let gaps: Vec<_> = (0..devices.len())
                .filter(|&at| devices[at].capability.is_none() && is_meant(&devices[at]))
                .collect();
            match gaps[..] {
                _ if is_one_kind && !gaps.is_empty() => {
                    gaps.iter().for_each(|&at| devices[at] = other.clone())
                }
                [at, ..] if !is_known => devices[at] = other.clone(),
                [] if !is_known && devices.iter().all(|device| device.capability.is_some()) => {
                    devices.push(other.clone())
                }
                _ => {}
            }
        }
    }
    devices
}

/// One for each number, since people paste a table twice.
fn by_number(found: impl Iterator<Item = (String, Device)>) -> Vec<Device> {
    let mut seen = std::collections::HashSet::new();
    found
        .filter(|(number, device)| seen.insert((number.clone(), device.name.clone())))
        .map(|(_, device)| device)
        .take(256)
        .collect()
}

/// `text` up to the first of `ends`, or the end of the line.
fn until<'a>(text: &'a str, ends: &[&str]) -> &'a str {
    let line = text
        .get(..text.floor_char_boundary(200))
        .unwrap_or(text)
        .lines()
        .next()
        .unwrap_or_default();
    ends.iter()
        .filter_map(|end| line.find(end))
        .min()
        .map_or(line, |end| &line[..end])
        .trim()
}

fn smi_table(text: &str, table: &GpuTable) -> Vec<Device> {
    // The rows of the MIG and process tables also start with a GPU's number, and have no name after it.
    let rows = regex!(r"(?im)\| ?(\d+) ([a-z][^|\n]{1,60}?) (?:(?:On|Off|WDDM|TCC|MCDM) ?(?:\||$)|N/A ?\| ?(?:[0-9a-f]{4,8}:|N/A N/A))").captures_iter(text);
    by_number(
        rows.filter(|row| !row[2].to_uppercase().starts_with("N/A"))
            .map(|row| (row[1].to_owned(), Device::named(&row[2], table))),
    )
}

/// `nvidia-smi -L` and `collect_env`.
fn listed(text: &str, table: &GpuTable) -> Vec<Device> {
    let found = regex!(r"(?i)(for )?\bGPU (\d+): ?")
        .captures_iter(text)
        .filter(|found| found.get(1).is_none())
        .filter_map(|found| {
            let name = until(
                &text[found.get(0)?.end()..],
                &[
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
                ],
            );
            let device = Device::named(name, table);
            (device.capability.is_some() || is_named_like_one(name))
                .then(|| (found[2].to_owned(), device))
        });
    by_number(found)
}

fn is_named_like_one(name: &str) -> bool {
    name.len() < 60 && regex!(r"(?i)^(nvidia|tesla|geforce|quadro|grid|titan) \S").is_match(name)
}

/// `nvidia-smi -q`.
fn query(text: &str, table: &GpuTable) -> Vec<Device> {
    let names = regex!(r"(?i)Product Name ?: ?")
        .find_iter(text)
        .map(|found| until(&text[found.end()..], &[" Product ", " Display "]));
    names
        .map(|name| Device::named(name, table))
        .filter(|device| {
            device.capability.is_some() || device.name.as_deref().is_some_and(is_named_like_one)
        })
        .take(256)
        .collect()
}

/// The rows of `--format=csv`, in any order of columns, with or without a header.
fn csv_rows(text: &str) -> impl Iterator<Item = Vec<&str>> {
    let rows = text
        .lines()
        .filter(|line| line.len() < 400 && !line.contains(['|', '=']))
        .map(|line| line.split(',').map(str::trim).collect::<Vec<_>>());
    let is_value = |field: &&str| {
        regex!(r"(?i)^(\[.*\]|[\d.:a-f]+( \S+)?|GPU-\S+|\w+)$").is_match(field)
            || is_named_like_one(field)
    };
    rows.filter(move |row| {
        row.len() > 1 && row.iter().filter(|field| !is_value(field)).count() <= 1
    })
}

pub fn csv_driver(text: &str) -> Option<Driver> {
    let has_header = text.to_lowercase().contains("driver_version");
    let rows =
        csv_rows(text).filter(|row| has_header || row.iter().any(|field| is_named_like_one(field)));
    rows.flatten()
        .filter(|field| regex!(r"^[3-9]\d\d\.\d{2,3}(\.\d+)?$").is_match(field))
        .find_map(|field| field.parse().ok())
}

fn csv(text: &str, table: &GpuTable) -> Vec<Device> {
    let lower = text.to_lowercase();
    let has_header = lower
        .lines()
        .any(|line| line.split(',').any(|field| field.trim() == "name"));
    let device = |row: Vec<&str>| {
        let has_driver = row
            .iter()
            .any(|field| field.contains('.') && field.parse::<Driver>().is_ok());
        let is_name = |field: &&&str| {
            is_named_like_one(field)
                && (has_header
                    || row
                        .iter()
                        .any(|other| other.starts_with(|c: char| c.is_ascii_digit())))
                || (has_header || has_driver)
                    && field.starts_with(char::is_alphabetic)
                    && field.len() < 40
                    && table.find(field).is_ok()
        };
        let mut device = Device::named(row.iter().find(is_name)?, table);
        let stated = row
            .iter()
            .filter(|field| regex!(r"^\d{1,2}\.\d$").is_match(field))
            .find_map(|field| field.parse().ok());
        device.capability = if lower.contains("compute_cap") {
            stated.or(device.capability)
        } else {
            device.capability.or(stated)
        };
        Some(device)
    };
    // With `name` alone, there is no comma.
    let lone = text
        .lines()
        .filter(|line| has_header && !line.contains(',') && is_named_like_one(line))
        .map(|line| Device::named(line, table));
    csv_rows(text)
        .filter_map(device)
        .chain(lone.filter(|device| device.capability.is_some()))
        .take(256)
        .collect()
}

fn device_query(text: &str, table: &GpuTable) -> Vec<Device> {
    let starts: Vec<_> = regex!(r#"(?i)Device (\d+): "([^"\n]{1,80})""#)
        .captures_iter(text)
        .take(256)
        .collect();
    by_number(starts.iter().enumerate().filter_map(|(index, start)| {
        let block = &text[start.get(0)?.end()
            ..starts
                .get(index + 1)
                .and_then(|next| next.get(0))
                .map_or(text.len(), |next| next.start())];
        let stated = regex!(r"(?i)Major/Minor version number ?: ?(\d+\.\d)")
            .captures(block)
            .and_then(|found| found[1].parse().ok());
        let named = Device::named(&start[2], table);
        Some((
            start[1].to_owned(),
            Device {
                capability: stated.or(named.capability),
                ..named
            },
        ))
    }))
}

fn lspci(text: &str, table: &GpuTable) -> Vec<Device> {
    let lines = regex!(
        r"(?i)(\S*) ?(?:VGA compatible|3D) controller(?: \[\w+\])?: NVIDIA Corporation (\w+)(?: (\w{4})\b)?(?: \[([^\]:\n]+)\])?(?: \[10de:(\w{4})\])?"
    );
    by_number(lines.captures_iter(text).map(|line| {
        let by_id = line
            .get(3)
            .or(line.get(5))
            .and_then(|id| table.by_pci(u16::from_str_radix(id.as_str(), 16).ok()?));
        let named = line.get(4).map(|name| Device::named(name.as_str(), table));
        let capability = table
            .by_chip(&line[2])
            .or(by_id.as_ref().map(|gpu| gpu.capability))
            .or(named.as_ref().and_then(|device| device.capability));
        let plain = format!(
            "NVIDIA {} {}",
            &line[2],
            line.get(3).map_or("", |id| id.as_str())
        );
        let name = named
            .and_then(|device| device.name)
            .or(by_id.map(|gpu| gpu.name))
            .unwrap_or(plain.trim().to_owned());
        (
            line[1].to_owned(),
            Device {
                name: Some(name),
                capability,
                ..Device::default()
            },
        )
    }))
}

/// torch's complaints about a GPU.
fn warnings(text: &str, _: &GpuTable) -> Vec<Device> {
    let found =
        regex!(r"(?i)Found GPU ?(\d+) ([^\n]{1,60}?) which is of (?:cuda|compute) capability (?:\(CC\) )?(\d+\.\d)")
            .captures_iter(text);
    let found = found.map(|found| {
        (
            found[1].to_owned(),
            found[2].to_owned(),
            found[3].to_owned(),
        )
    });
    let incompatible =
        regex!(r"(?i)([\w][\w -]{1,60}?) with CUDA capability (sm_\d+) is not compatible")
            .captures_iter(text);
    let incompatible = incompatible.map(|found| {
        (
            String::new(),
            found[1].trim().to_owned(),
            found[2].to_owned(),
        )
    });
    let mut devices = by_number(found.chain(incompatible).map(|(number, name, capability)| {
        (
            number,
            Device {
                name: Some(name),
                capability: capability.parse().ok(),
                ..Device::default()
            },
        )
    }));
    devices.dedup();
    devices
}
