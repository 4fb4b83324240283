//! What is known of a machine, whatever the source.

use std::fmt;

use crate::catalog::GpuTable;
use crate::cuda::{Capability, Driver, Toolkit};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Glibc, Gpu, Platform, UnsupportedGpu, distinct_gpus};

/// The most devices that are taken from one source, which may be corrupt or hostile.
pub(super) const MAX_DEVICES: usize = 256;

/// Words in the names of GPUs that are not sold for data centres.
const DESKTOP_WORDS: [&str; 14] = [
    "geforce", "titan", "quadro", "gtx", "rtx", "nvs", "cmp", "gb10", "t400", "t500", "t550",
    "t600", "t1000", "t1200",
];

/// A machine. `None` is what its source did not say.
#[derive(Debug, Clone, Default)]
pub struct Machine {
    /// In the order of the PCI bus, hidden ones too.
    pub devices: Vec<Device>,
    pub driver: Option<Driver>,
    /// The forward compatibility library that programs load in place of the driver's own.
    pub compat: Option<Driver>,
    /// The newest CUDA that the driver supports, with the help of that library.
    pub cuda: Option<Toolkit>,
    pub platform: Option<Platform>,
    pub glibc: Option<Glibc>,
    /// The driver's library refuses to work with the loaded kernel module.
    pub driver_mismatch: bool,
    pub visibility_fault: Option<VisibilityFault>,
    /// Where `CUDA_VISIBLE_DEVICES` may mean any of several unlike GPUs, all count as visible, and
    /// these are the ones that it most likely means. It is empty where there is no doubt.
    pub likely_visible: Vec<Gpu>,
}

impl Machine {
    pub fn visible(&self) -> impl Iterator<Item = &Device> {
        self.devices.iter().filter(|device| !device.hidden)
    }

    pub fn has_visible_device(&self) -> bool {
        self.visible().next().is_some()
    }

    /// The visible GPUs whose capability is known, each kind once.
    pub fn gpus(&self) -> Vec<Gpu> {
        distinct_gpus(self.visible().filter_map(Device::gpu))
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

    /// The driver that decides which builds run.
    pub fn effective_driver(&self) -> Option<Driver> {
        self.compat.or(self.driver)
    }

    /// That driver, or where only its CUDA level is known, the oldest branch with that level.
    pub fn oldest_driver(&self) -> Option<Driver> {
        self.effective_driver().or(self.cuda.map(Driver::for_level))
    }

    /// Does a driver of this branch itself list such a GPU here? That outweighs NVIDIA's table.
    pub fn is_seen_running(&self, gpu: Capability, driver: Driver) -> bool {
        let mut driven = self.devices.iter().filter(|device| device.driven);
        self.driver.is_some_and(|own| own.branch == driver.branch)
            && driven.any(|device| device.capability == Some(gpu))
    }

    /// The visible GPUs that by NVIDIA's table the driver cannot run.
    pub fn unsupported_gpus(&self) -> Vec<UnsupportedGpu> {
        let check = |gpu| UnsupportedGpu::check(gpu, self.driver?);
        self.gpus().into_iter().filter_map(check).collect()
    }

    pub(super) fn set_compat(&mut self, compat: Option<Driver>) {
        self.compat = compat;
        self.cuda = compat.map(Driver::level).or(self.cuda);
    }

    /// Sets the driver and its CUDA level.
    ///
    /// The level follows from the driver's branch, since a container can raise the reported one.
    /// The report counts only where the table of branches may fall short: on a Jetson, and from
    /// the newest level that the table has.
    pub(super) fn set_driver(&mut self, driver: Option<Driver>, reported_level: Option<Toolkit>) {
        let newest_known_level = Driver::branch(u32::MAX).level();
        self.driver = driver;
        self.cuda = match driver {
            None => reported_level,
            Some(driver) if driver.is_jetson() || driver.level() == newest_known_level => {
                reported_level.max(Some(driver.level()))
            }
            Some(driver) => Some(driver.level()),
        };
    }
}

/// One GPU of a machine.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Device {
    pub name: Option<String>,
    pub capability: Option<Capability>,
    pub uuid: Option<String>,
    /// Whether `CUDA_VISIBLE_DEVICES` leaves it out.
    pub hidden: bool,
    /// Whether the driver itself listed it, as it does only with a GPU that it runs.
    pub driven: bool,
}

impl Device {
    /// A device of this name, with the capability that the catalog has for it, if any.
    pub fn named(name: &str, table: &GpuTable) -> Self {
        Self {
            name: Some(name.trim().to_owned()),
            capability: table.find(name).ok().map(|gpu| gpu.capability),
            ..Self::default()
        }
    }

    /// The same device, as one that the driver has listed.
    pub(super) fn driven(self) -> Self {
        Self {
            driven: true,
            ..self
        }
    }

    /// Only such a GPU works with the forward compatibility library.
    pub fn is_for_data_centres(&self) -> bool {
        let Some(name) = self.name.as_deref().map(str::to_lowercase) else {
            return false;
        };
        name.contains("server edition")
            || !name.split(' ').any(|word| DESKTOP_WORDS.contains(&word))
    }

    /// The kind of GPU that it is, if its capability is known.
    pub fn gpu(&self) -> Option<Gpu> {
        let capability = self.capability?;
        Some(match self.name.clone() {
            Some(name) => Gpu { name, capability },
            None => Gpu::unnamed(capability),
        })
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

/// What is wrong with an entry of `CUDA_VISIBLE_DEVICES`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum VisibilityFault {
    NoSuchDevice(String),
    ListedTwice(String),
}

impl fmt::Display for VisibilityFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSuchDevice(entry) => write!(
                f,
                "`{entry}` is no device of this machine, and CUDA ignores it and all after it"
            ),
            Self::ListedTwice(entry) => {
                write!(f, "`{entry}` is listed twice, which hides every device")
            }
        }
    }
}

/// The CUDA level that the driver gives as one number: 12040 is 12.4.
pub(super) fn cuda_level(number: u32) -> Option<Toolkit> {
    let major = u8::try_from(number / 1000).ok()?;
    let minor = u8::try_from(number % 1000 / 10).ok()?;
    Some(Toolkit::new(major, minor))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn level(driver: Option<&str>, reported: Toolkit) -> Option<Toolkit> {
        let mut machine = Machine::default();
        machine.set_driver(driver.map(|driver| driver.parse().unwrap()), Some(reported));
        machine.cuda
    }

    #[test]
    fn the_branch_overrules_a_level_that_a_container_raised() {
        assert_eq!(
            level(Some("470.82"), Toolkit::new(12, 4)),
            Some(Toolkit::new(11, 4))
        );
    }

    #[test]
    fn a_driver_newer_than_the_table_keeps_its_reported_level() {
        assert_eq!(
            level(Some("990.10"), Toolkit::new(20, 1)),
            Some(Toolkit::new(20, 1))
        );
    }

    #[test]
    fn without_a_driver_the_reported_level_counts() {
        assert_eq!(level(None, Toolkit::new(12, 4)), Some(Toolkit::new(12, 4)));
    }

    fn with_unknown_gpu(hidden: bool) -> Machine {
        let device = Device {
            hidden,
            ..Device::default()
        };
        Machine {
            devices: vec![device],
            ..Machine::default()
        }
    }

    #[test]
    fn a_visible_gpu_of_unknown_capability_is_an_error() {
        let error = with_unknown_gpu(false).known_gpus().unwrap_err();
        assert_eq!(error.code, ErrorCode::UnknownGpu);
    }

    #[test]
    fn a_hidden_gpu_need_not_be_known() {
        assert_eq!(with_unknown_gpu(true).known_gpus().unwrap(), []);
    }

    #[test]
    fn a_gpus_name_tells_whether_it_is_for_data_centres() {
        for (name, expected) in [
            ("Tesla T4", true),
            ("NVIDIA RTX PRO 6000 Blackwell Server Edition", true),
            ("NVIDIA RTX A6000", false),
            ("NVIDIA T1000 8GB", false),
        ] {
            let device = Device {
                name: Some(name.into()),
                ..Device::default()
            };
            assert_eq!(device.is_for_data_centres(), expected, "{name}");
        }
    }
}
