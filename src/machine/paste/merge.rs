//! Combining what the readers find into one list of GPUs.

use std::cmp::Reverse;

use super::{csv, device_query, logs, lspci, smi, torch};
use crate::catalog::GpuTable;
use crate::machine::description::Device;

/// All outputs in one text describe one machine. The one with the most GPUs is taken, and the
/// others supply what it leaves unknown, as when the table of `nvidia-smi` cuts a name short.
pub fn devices(text: &str, table: &GpuTable) -> Vec<Device> {
    // The order breaks ties: the most exact source comes first.
    let mut sources = [
        device_query::devices(text, table),
        csv::devices(text, table),
        smi::query_devices(text, table),
        smi::listed_devices(text, table),
        smi::table_devices(text, table),
        lspci::devices(text, table),
        torch::devices(text),
        logs::devices(text),
    ];
    sources.sort_by_key(|devices| {
        let known = devices.iter().filter(|device| is_known(device)).count();
        Reverse((devices.len(), known))
    });
    let [mut devices, rest @ ..] = sources;
    for source in rest {
        complete(&mut devices, &source);
    }
    devices
}

fn is_known(device: &Device) -> bool {
    device.capability.is_some()
}

/// Replaces unknown devices by known ones of `source`, and adds the kinds that `devices` lacks.
fn complete(devices: &mut Vec<Device>, source: &[Device]) {
    for known in source.iter().filter(|device| is_known(device)) {
        let is_same_kind = |device: &Device| device.capability == known.capability;
        let is_new_kind = !devices.iter().any(is_same_kind);
        if is_new_kind && devices.iter().all(is_known) {
            devices.push(known.clone());
            continue;
        }
        let lists_same_gpus = source.len() == devices.len();
        let mut candidates = devices.iter_mut().filter(|device| {
            !is_known(device)
                && (lists_same_gpus || name_stem(known).starts_with(&name_stem(device)))
        });
        if source.iter().all(is_same_kind) {
            for unknown in candidates {
                *unknown = known.clone();
            }
        } else if is_new_kind && let Some(unknown) = candidates.next() {
            *unknown = known.clone();
        }
    }
}

/// A name in lower case, without the dots that show where it was cut.
fn name_stem(device: &Device) -> String {
    let name = device.name.as_deref().unwrap_or_default();
    name.trim_end_matches(['.', ' ']).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device(name: &str, capability: &str) -> Device {
        Device {
            name: Some(name.into()),
            capability: capability.parse().ok(),
            ..Device::default()
        }
    }

    fn cut() -> Device {
        device("NVIDIA GeForce ...", "")
    }

    fn rtx_3090() -> Device {
        device("NVIDIA GeForce RTX 3090", "8.6")
    }

    fn t4() -> Device {
        device("Tesla T4", "7.5")
    }

    #[test]
    fn a_whole_name_replaces_every_name_that_was_cut_from_it() {
        let mut devices = vec![cut(), cut()];
        complete(&mut devices, &[rtx_3090()]);
        assert_eq!(devices, [rtx_3090(), rtx_3090()]);
    }

    #[test]
    fn equally_long_lists_are_paired_in_order() {
        let mut devices = vec![cut(), cut()];
        complete(&mut devices, &[t4(), rtx_3090()]);
        assert_eq!(devices, [t4(), rtx_3090()]);
    }

    #[test]
    fn a_gpu_of_another_kind_is_added() {
        let mut devices = vec![rtx_3090()];
        complete(&mut devices, &[t4()]);
        assert_eq!(devices, [rtx_3090(), t4()]);
    }

    #[test]
    fn no_gpu_is_added_while_one_is_unknown() {
        let mut devices = vec![cut(), cut()];
        complete(&mut devices, &[t4()]);
        assert_eq!(devices, [cut(), cut()]);
    }
}
