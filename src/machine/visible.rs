//! `CUDA_VISIBLE_DEVICES`.

use super::Device;

/// Hides the devices that `list` leaves out, and says what is wrong with it. An invalid entry ends the list.
///
/// Numbers are taken in the order of the PCI bus, as `nvidia-smi` shows it.
pub fn apply(list: &str, devices: &mut [Device]) -> Option<String> {
    let (mut shown, mut fault) = (Vec::new(), None);
    for entry in list
        .split(',')
        .map(str::trim)
        .filter(|entry| !entry.is_empty())
    {
        let with_uuid = |prefix: &str| {
            (0..devices.len())
                .filter(|&index| {
                    devices[index]
                        .uuid
                        .as_ref()
                        .is_none_or(|uuid| uuid.starts_with(prefix))
                })
                .collect::<Vec<_>>()
        };
        let digits: String = entry.chars().take_while(char::is_ascii_digit).collect();
        let named = match entry.strip_prefix("MIG-") {
            Some(parent) if parent.starts_with("GPU-") => {
                with_uuid(parent.split('/').next().unwrap_or_default())
            }
            // This form does not name its parent, which is one of the GPUs that can be split.
            Some(_) => (0..devices.len())
                .filter(|&index| devices[index].capability.is_none_or(|it| it.major >= 8))
                .collect(),
            None if entry.starts_with("GPU-") => with_uuid(entry),
            None => digits
                .parse()
                .ok()
                .filter(|&index| index < devices.len())
                .into_iter()
                .collect(),
        };
        if named.is_empty() {
            fault = Some(format!(
                "`{entry}` is no device of this machine, and CUDA ignores it and all after it"
            ));
            break;
        }
        if !digits.is_empty() && named.iter().all(|index| shown.contains(index)) {
            fault = Some(format!(
                "`{entry}` is listed twice, which hides every device"
            ));
            shown.clear();
            break;
        }
        shown.extend(named);
    }
    for (index, device) in devices.iter_mut().enumerate() {
        device.hidden = !shown.contains(&index);
    }
    fault
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_invalid_entry_ends_the_list() {
        for (list, visible, faulty) in [
            ("", "", false),
            ("2,0", "02", false),
            ("0,2,-1,1", "02", true),
            ("3", "", true),
            ("0,0", "", true),
            ("GPU-b", "1", false),
            ("MIG-GPU-cc/7/0", "2", false),
            ("MIG-1234", "012", false),
            ("NoDevFiles", "", true),
        ] {
            let mut devices = ["GPU-aa", "GPU-bb", "GPU-cc"].map(|uuid| Device {
                uuid: Some(uuid.into()),
                ..Device::default()
            });
            let fault = apply(list, &mut devices);
            let shown = crate::text::join((0..3).filter(|&index| !devices[index].hidden), "");
            assert_eq!(
                (shown.as_str(), fault.is_some()),
                (visible, faulty),
                "{list}"
            );
        }
    }
}
