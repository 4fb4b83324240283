//! What a machine is: by NVML, by procfs, from a pasted report, or as Slurm lists it. And its resource limits.

mod detect;
mod limits;
mod nvml;
mod paste;
mod report;
mod slurm;
mod visible;

use std::path::PathBuf;

pub use detect::{detect, glibc, kernel_module, platform};
pub use limits::Limits;
pub use report::{PastedReport, Symptom};
pub use slurm::{GpuType, Probe, list_types, probe};

use crate::catalog::GpuTable;
use crate::cuda::{Capability, Driver, Toolkit};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Glibc, Gpu, Platform};

/// What is known of a machine. `None` is what its source did not say.
#[derive(Debug, Clone, Default)]
pub struct Machine {
    /// In the order of the PCI bus, hidden ones too.
    pub devices: Vec<Device>,
    pub driver: Option<Driver>,
    /// The newest CUDA that the driver supports.
    pub cuda: Option<Toolkit>,
    pub platform: Option<Platform>,
    pub glibc: Option<Glibc>,
    /// The driver's library refuses to work with the loaded kernel module.
    pub driver_mismatch: bool,
    /// What is wrong with `CUDA_VISIBLE_DEVICES`.
    pub visibility_fault: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Device {
    pub name: Option<String>,
    pub capability: Option<Capability>,
    pub uuid: Option<String>,
    pub hidden: bool,
}

impl Device {
    pub fn named(name: &str, table: &GpuTable) -> Self {
        Self {
            name: Some(name.trim().to_owned()),
            capability: table.find(name).ok().map(|gpu| gpu.capability),
            ..Self::default()
        }
    }

    pub fn gpu(&self) -> Option<Gpu> {
        let capability = self.capability?;
        Some(
            self.name
                .clone()
                .map_or(Gpu::unnamed(capability), |name| Gpu { name, capability }),
        )
    }
}

impl From<Gpu> for Device {
    fn from(gpu: Gpu) -> Self {
        Self {
            name: Some(gpu.name),
            capability: Some(gpu.capability),
            ..Self::default()
        }
    }
}

impl Machine {
    pub fn visible(&self) -> impl Iterator<Item = &Device> {
        self.devices.iter().filter(|device| !device.hidden)
    }

    /// The visible GPUs whose capability is known, each kind once.
    pub fn gpus(&self) -> Vec<Gpu> {
        crate::model::distinct(self.visible().filter_map(Device::gpu))
    }

    pub fn has_visible_device(&self) -> bool {
        self.visible().next().is_some()
    }

    /// Like [`Self::gpus`], but a visible GPU whose capability is not known is an error.
    pub fn known_gpus(&self) -> Result<Vec<Gpu>> {
        let Some(unknown) = self.visible().find(|device| device.capability.is_none()) else {
            return Ok(self.gpus());
        };
        let name = unknown.name.as_deref().unwrap_or("a GPU");
        let message = format!("the compute capability of `{name}` is not known");
        Err(Error::input(ErrorCode::UnknownGpu, message)
            .hint("give the GPU's whole name or its capability: --gpu \"RTX 3090\", or --gpu 8.6"))
    }

    /// The driver, or where only its CUDA level is known, the oldest branch with that level.
    pub fn oldest_driver(&self) -> Option<Driver> {
        self.driver.or(self.cuda.map(Driver::for_level))
    }

    /// Sets the driver. Its branch says more than a reported level, which a container can raise.
    fn set_driver(&mut self, driver: Option<Driver>, reported: Option<Toolkit>) {
        let is_beyond_table = driver.is_some_and(|driver| {
            driver.is_jetson() || driver.level() == Driver::branch(u32::MAX).level()
        });
        let level = driver.map(Driver::level);
        self.cuda = if is_beyond_table {
            reported.max(level)
        } else {
            level.or(reported)
        };
        self.driver = driver;
    }
}

/// A path such as `/proc/…`, below `GPUENV_SYSROOT` if that is set.
pub fn system_path(path: &str) -> PathBuf {
    match std::env::var_os("GPUENV_SYSROOT").filter(|root| !root.is_empty()) {
        Some(root) => PathBuf::from(root).join(path.trim_start_matches('/')),
        None => path.into(),
    }
}

fn read(path: &std::path::Path) -> Option<String> {
    crate::text::read(path, 1 << 20).ok()
}
