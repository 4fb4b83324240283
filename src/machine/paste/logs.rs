//! The GPUs that TensorFlow, triton and other programs name in their logs.

use super::names::{NumberedDevice, each_once};
use crate::machine::description::Device;
use crate::text::regex;

pub fn devices(text: &str) -> Vec<Device> {
    let forms = [
        // TensorFlow, when it finds a device and when it has created one.
        regex!(
            r"pciBusID: (?<slot>\S+) name: (?<name>[^\n]{1,60}?) computeCapability: (?<capability>\d+\.\d)"
        ),
        regex!(
            r"name: (?<name>[^\n,]{1,60}), pci bus id: (?<slot>[^ ,]+), compute capability: (?<capability>\d+\.\d)"
        ),
        // triton
        regex!(
            r"Found (?<name>[^\n]{1,60}?) which is too old[^\n]{0,250}? is of CUDA capability (?<capability>\d+\.\d)"
        ),
        // llama.cpp
        regex!(
            r"Device (?<slot>\d+): (?<name>[^\n,]{1,60}), compute capability (?<capability>\d+\.\d)"
        ),
    ];
    let found = forms.into_iter().flat_map(|form| form.captures_iter(text));
    each_once(found.map(|found| {
        NumberedDevice {
            number: found
                .name("slot")
                .map_or("", |slot| slot.as_str())
                .to_owned(),
            device: Device {
                name: Some(found["name"].to_owned()),
                capability: found["capability"].parse().ok(),
                ..Device::default()
            },
        }
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_that_tensorflow_logs_twice_counts_once() {
        let found = devices(
            "pciBusID: 0000:02:00.0 name: Quadro M620 computeCapability: 5.0\n\
             (device: 0, name: Quadro M620, pci bus id: 0000:02:00.0, compute capability: 5.0)",
        );
        assert_eq!(found.len(), 1);
        assert_eq!(found[0].capability, "5.0".parse().ok());
    }
}
