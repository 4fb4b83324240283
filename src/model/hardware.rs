//! A machine, as far as the choice of a build depends on it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Glibc, Platform};
use crate::cuda::{Capability, Driver, UnsupportedDriver};
use crate::text;

/// A model of GPU. Its serde keys are a wire form.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gpu {
    pub name: String,
    pub capability: Capability,
}

impl Gpu {
    /// A GPU of which only the capability is known. That serves as its name.
    pub fn unnamed(capability: Capability) -> Self {
        Self {
            name: capability.to_string(),
            capability,
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name == self.capability.to_string() {
            write!(f, "a GPU of compute capability {}", self.capability)
        } else {
            write!(f, "{} (compute capability {})", self.name, self.capability)
        }
    }
}

/// Each model of GPU once, in order of capability and then of name.
pub fn distinct_gpus(gpus: impl IntoIterator<Item = Gpu>) -> Vec<Gpu> {
    let mut gpus: Vec<_> = gpus.into_iter().collect();
    gpus.sort_by(|a, b| (a.capability, &a.name).cmp(&(b.capability, &b.name)));
    gpus.dedup();
    gpus
}

/// A GPU, and a driver that cannot run it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnsupportedGpu {
    pub gpu: Gpu,
    pub driver: Driver,
    pub reason: UnsupportedDriver,
}

impl UnsupportedGpu {
    pub fn check(gpu: Gpu, driver: Driver) -> Option<Self> {
        let reason = UnsupportedDriver::check(driver, gpu.capability)?;
        Some(Self {
            gpu,
            driver,
            reason,
        })
    }
}

impl fmt::Display for UnsupportedGpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let age = match self.reason {
            UnsupportedDriver::TooOld { .. } => "old",
            UnsupportedDriver::TooNew { .. } => "new",
        };
        let remedy = self.reason.remedy();
        write!(
            f,
            "driver {} is too {age} for {}, which needs {remedy}",
            self.driver, self.gpu
        )
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hardware {
    /// With none, CPU builds are chosen.
    pub gpus: Vec<Gpu>,
    /// `None` puts no limit on the CUDA version.
    pub driver: Option<Driver>,
    pub platform: Platform,
    pub glibc: Glibc,
}

impl Hardware {
    pub fn is_cpu(&self) -> bool {
        self.gpus.is_empty()
    }

    pub fn capabilities(&self) -> impl Iterator<Item = Capability> + '_ {
        self.gpus.iter().map(|gpu| gpu.capability)
    }

    /// The GPUs that the driver cannot run.
    pub fn unsupported_gpus(&self) -> Vec<UnsupportedGpu> {
        let check = |gpu: &Gpu| UnsupportedGpu::check(gpu.clone(), self.driver?);
        self.gpus.iter().filter_map(check).collect()
    }
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_cpu() {
            return write!(f, "{} without a GPU", self.platform);
        }
        f.write_str(&text::list(&self.gpus))?;
        if let Some(driver) = self.driver {
            write!(f, " with driver {driver}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu(name: &str, capability: &str) -> Gpu {
        Gpu {
            name: name.to_owned(),
            capability: capability.parse().unwrap(),
        }
    }

    #[test]
    fn each_model_is_listed_once_and_the_oldest_first() {
        assert_eq!(
            distinct_gpus([gpu("A100", "8.0"), gpu("V100", "7.0"), gpu("A100", "8.0")]),
            [gpu("V100", "7.0"), gpu("A100", "8.0")]
        );
    }

    #[test]
    fn an_unnamed_gpu_is_shown_by_its_capability_alone() {
        let gpu = Gpu::unnamed(Capability::new(8, 6));
        assert_eq!(gpu.to_string(), "a GPU of compute capability 8.6");
    }
}
