//! A machine and a cluster, as `detect` prints them.

use serde::Serialize;

use super::error::Error;
use super::warning::{Warning, warnings};
use crate::commands::detect_slurm::SlurmOutcome;
use crate::cuda::{Capability, Driver, Toolkit};
use crate::machine;
use crate::model::{self, Glibc, Platform};
use crate::target::ClusterNode;

#[derive(Default, Serialize)]
pub struct Machine {
    driver: Option<Driver>,
    /// The forward compatibility library, where one is in use.
    #[serde(rename = "compat-driver", skip_serializing_if = "Option::is_none")]
    compat: Option<Driver>,
    cuda: Option<Toolkit>,
    gpus: Vec<Gpu>,
    /// Those that `CUDA_VISIBLE_DEVICES` hides.
    hidden: Vec<Gpu>,
    platform: Option<Platform>,
    glibc: Option<Glibc>,
}

impl Machine {
    pub fn new(machine: &machine::Machine) -> Self {
        let mut object = Self {
            driver: machine.driver,
            compat: machine.compat,
            cuda: machine.cuda,
            platform: machine.platform,
            glibc: machine.glibc,
            ..Self::default()
        };
        for device in &machine.devices {
            let gpu = Gpu {
                name: device.name.clone(),
                capability: device.capability,
            };
            if device.hidden {
                object.hidden.push(gpu);
            } else {
                object.gpus.push(gpu);
            }
        }
        object
    }
}

#[derive(Serialize)]
struct Gpu {
    name: Option<String>,
    capability: Option<Capability>,
}

#[derive(Serialize)]
pub struct Detect<'a> {
    #[serde(flatten)]
    machine: Machine,
    warnings: Vec<Warning<'a>>,
}

impl<'a> Detect<'a> {
    pub fn new(machine: &machine::Machine, reported: &'a [model::Warning]) -> Self {
        Self {
            machine: Machine::new(machine),
            warnings: warnings(reported),
        }
    }
}

#[derive(Serialize)]
pub struct Cluster<'a> {
    /// The GPUs of all types, as if in one machine of which nothing else is known.
    #[serde(flatten)]
    machine: Machine,
    types: Vec<GpuType<'a>>,
    warnings: Vec<Warning<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
}

impl<'a> Cluster<'a> {
    pub fn new(nodes: &'a [ClusterNode], outcome: &'a SlurmOutcome) -> Self {
        let gpus = nodes
            .iter()
            .filter_map(|node| node.machine.as_ref().ok())
            .flat_map(machine::Machine::gpus)
            .map(|gpu| Gpu {
                name: Some(gpu.name),
                capability: Some(gpu.capability),
            });
        Self {
            machine: Machine {
                gpus: gpus.collect(),
                ..Machine::default()
            },
            types: nodes.iter().map(GpuType::new).collect(),
            warnings: warnings(&outcome.warnings),
            error: outcome.errors.first().map(Error::new),
        }
    }
}

#[derive(Serialize)]
struct GpuType<'a> {
    name: &'a str,
    /// Slurm's name for it.
    r#type: Option<&'a str>,
    /// The node feature that tells it from others.
    #[serde(skip_serializing_if = "Option::is_none")]
    constraint: Option<&'a str>,
    partitions: &'a [String],
    probed: bool,
    #[serde(flatten)]
    machine: Machine,
}

impl<'a> GpuType<'a> {
    fn new(node: &'a ClusterNode) -> Self {
        Self {
            name: &node.kind.label,
            r#type: node.kind.name.as_deref(),
            constraint: node.kind.feature.as_deref(),
            partitions: &node.kind.partitions,
            probed: node.probed && node.machine.is_ok(),
            machine: node.machine.as_ref().map(Machine::new).unwrap_or_default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::machine::Device;

    #[test]
    fn hidden_gpus_are_listed_apart_and_what_is_unknown_is_null() {
        let device = |name: &str, hidden| Device {
            name: Some(name.to_owned()),
            hidden,
            ..Device::default()
        };
        let machine = machine::Machine {
            devices: vec![device("a", true), device("b", false)],
            ..machine::Machine::default()
        };
        let expected = json!({
            "gpus": [{ "name": "b", "capability": null }],
            "hidden": [{ "name": "a", "capability": null }],
            "driver": null,
            "cuda": null,
            "platform": null,
            "glibc": null,
            "warnings": [],
        });
        assert_eq!(json!(Detect::new(&machine, &[])), expected);
    }
}
