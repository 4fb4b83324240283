//! Which devices `CUDA_VISIBLE_DEVICES` leaves visible.

use std::cmp::Reverse;

use super::description::{Device, VisibilityFault};
use crate::model::{Gpu, distinct_gpus};

/// Ampere is the first generation whose GPUs can be split into MIG instances.
const FIRST_MIG_MAJOR: u8 = 8;

/// Hides the devices that `list` leaves out, and says what is wrong with it. An invalid entry ends
/// the list. Numbers are taken in the order of the PCI bus, as `nvidia-smi` shows it.
pub fn apply(list: &str, devices: &mut [Device]) -> Option<VisibilityFault> {
    let mut visible = Vec::new();
    let mut fault = None;
    for entry in list
        .split(',')
        .map(str::trim)
        .filter(|entry| !entry.is_empty())
    {
        let named = devices_named(entry, devices);
        if named.is_empty() {
            fault = Some(VisibilityFault::NoSuchDevice(entry.to_owned()));
            break;
        }
        if leading_number(entry).is_some_and(|number| visible.contains(&number)) {
            fault = Some(VisibilityFault::ListedTwice(entry.to_owned()));
            visible.clear();
            break;
        }
        visible.extend(named);
    }
    for (number, device) in devices.iter_mut().enumerate() {
        device.hidden = !visible.contains(&number);
    }
    fault
}

/// By default CUDA numbers the GPU that it takes for the fastest first, in an order that cannot be
/// asked for without starting it. So among unlike GPUs a number may mean any, and none is hidden.
///
/// Returns the GPUs that the numbers mean if the newest come first, or none if there is no doubt.
pub fn allow_for_cudas_order(list: &str, devices: &mut [Device]) -> Vec<Gpu> {
    let is_by_number = leading_number(list.trim()).is_some();
    let first = devices.first().map(|device| device.capability);
    let differ = devices
        .iter()
        .any(|device| Some(device.capability) != first);
    let hidden = devices.iter().filter(|device| device.hidden).count();
    if !is_by_number || !differ || hidden == 0 || hidden == devices.len() {
        return Vec::new();
    }
    let mut newest_first: Vec<_> = devices.iter().collect();
    newest_first.sort_by_key(|device| Reverse(device.capability));
    let meant = devices
        .iter()
        .zip(newest_first)
        .filter(|(number, _)| !number.hidden);
    let likely = distinct_gpus(meant.filter_map(|(_, device)| device.gpu()));
    for device in devices {
        device.hidden = false;
    }
    likely
}

/// The numbers of the devices that an entry may mean. What is unknown of a device matches anything.
fn devices_named(entry: &str, devices: &[Device]) -> Vec<usize> {
    let may_be_meant = |number: usize, device: &Device| match entry.strip_prefix("MIG-") {
        // `MIG-GPU-<uuid>/<instance>/<instance>`
        Some(parent) if parent.starts_with("GPU-") => {
            may_have_uuid(device, parent.split('/').next().unwrap_or_default())
        }
        // `MIG-<uuid>` does not name its parent, which is one of the GPUs that can be split.
        Some(_) => may_support_mig(device),
        None if entry.starts_with("GPU-") => may_have_uuid(device, entry),
        None => leading_number(entry) == Some(number),
    };
    (0..devices.len())
        .filter(|&number| may_be_meant(number, &devices[number]))
        .collect()
}

fn may_have_uuid(device: &Device, prefix: &str) -> bool {
    device
        .uuid
        .as_ref()
        .is_none_or(|uuid| uuid.starts_with(prefix))
}

fn may_support_mig(device: &Device) -> bool {
    device
        .capability
        .is_none_or(|capability| capability.major >= FIRST_MIG_MAJOR)
}

/// CUDA ignores whatever follows the digits, so `1gpu` is device 1.
fn leading_number(entry: &str) -> Option<usize> {
    let digits: String = entry.chars().take_while(char::is_ascii_digit).collect();
    digits.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `list` leaves visible of three devices, and its fault.
    fn outcome(list: &str) -> (Vec<usize>, Option<VisibilityFault>) {
        let mut devices = ["GPU-aa", "GPU-bb", "GPU-cc"].map(|uuid| Device {
            uuid: Some(uuid.into()),
            ..Device::default()
        });
        let fault = apply(list, &mut devices);
        let visible = (0..3).filter(|&number| !devices[number].hidden).collect();
        (visible, fault)
    }

    fn no_such_device(entry: &str) -> Option<VisibilityFault> {
        Some(VisibilityFault::NoSuchDevice(entry.into()))
    }

    #[test]
    fn an_empty_list_hides_every_device() {
        assert_eq!(outcome(""), (vec![], None));
    }

    #[test]
    fn numbers_may_come_in_any_order() {
        assert_eq!(outcome("2,0"), (vec![0, 2], None));
    }

    #[test]
    fn an_invalid_entry_ends_the_list() {
        assert_eq!(outcome("0,2,-1,1"), (vec![0, 2], no_such_device("-1")));
    }

    #[test]
    fn a_number_beyond_the_last_device_is_invalid() {
        assert_eq!(outcome("3"), (vec![], no_such_device("3")));
    }

    #[test]
    fn slurms_placeholder_is_invalid() {
        assert_eq!(
            outcome("NoDevFiles"),
            (vec![], no_such_device("NoDevFiles"))
        );
    }

    #[test]
    fn a_repeated_number_hides_every_device() {
        let fault = VisibilityFault::ListedTwice("0".into());
        assert_eq!(outcome("0,0"), (vec![], Some(fault)));
    }

    #[test]
    fn the_start_of_a_uuid_names_its_device() {
        assert_eq!(outcome("GPU-b"), (vec![1], None));
    }

    #[test]
    fn a_mig_instance_shows_the_parent_that_it_names() {
        assert_eq!(outcome("MIG-GPU-cc/7/0"), (vec![2], None));
    }

    #[test]
    fn a_mig_instance_without_a_parent_shows_all_that_may_be_split() {
        assert_eq!(outcome("MIG-1234"), (vec![0, 1, 2], None));
    }

    /// How many GPUs of these capabilities `list` hides, and the likeliest that it means.
    fn in_cudas_order(list: &str, capabilities: [&str; 2]) -> (usize, Vec<String>) {
        let mut devices =
            capabilities.map(|text| Device::from(Gpu::unnamed(text.parse().unwrap())));
        apply(list, &mut devices);
        let likely = allow_for_cudas_order(list, &mut devices);
        let hidden = devices.iter().filter(|device| device.hidden).count();
        (hidden, likely.into_iter().map(|gpu| gpu.name).collect())
    }

    #[test]
    fn among_unlike_gpus_a_number_hides_none_and_0_is_likely_the_newest() {
        assert_eq!(
            in_cudas_order("0", ["6.1", "12.0"]),
            (0, vec!["12.0".into()])
        );
    }

    #[test]
    fn there_is_no_doubt_among_like_gpus_or_when_all_or_none_are_named() {
        assert_eq!(in_cudas_order("0", ["8.0", "8.0"]), (1, vec![]));
        assert_eq!(in_cudas_order("1,0", ["6.1", "12.0"]), (0, vec![]));
        assert_eq!(in_cudas_order("2", ["6.1", "12.0"]), (2, vec![]));
    }
}
