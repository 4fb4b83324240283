//! Laying the target flags over a machine.
//!
//! There is one rule, [`FlagOverlay::apply`]: a flag replaces what is known of the machine, and
//! what no flag names stays. The commands differ only in what they forget beforehand, and in what
//! they assume where nothing is known. Each has a method here that says how.

use super::flags::TargetFlags;
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::machine::{self, Device, Machine};
use crate::model::{Glibc, Gpu, Hardware};

/// Target flags whose GPU names have been looked up.
pub struct FlagOverlay<'a> {
    flags: &'a TargetFlags,
    /// In the order of the flags, which stands for the GPUs' numbers.
    gpus: Option<Vec<Gpu>>,
}

/// Where the facts about a machine came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MachineSource {
    ThisMachine,
    PastedReport,
}

impl<'a> FlagOverlay<'a> {
    pub fn new(context: &Context, flags: &'a TargetFlags) -> Result<Self> {
        let gpus = flags.gpus_as_typed(context)?;
        Ok(Self { flags, gpus })
    }

    /// The flags with these GPUs, whatever `--gpu` and `--cpu` say.
    pub fn with_gpus(flags: &'a TargetFlags, gpus: Vec<Gpu>) -> Self {
        Self {
            flags,
            gpus: Some(gpus),
        }
    }

    /// Do the flags say which GPUs there are, or that there are none?
    pub fn names_gpus(&self) -> bool {
        self.gpus.is_some()
    }

    fn apply(&self, mut machine: Machine) -> Machine {
        if let Some(gpus) = &self.gpus {
            machine.devices = gpus.iter().cloned().map(Device::from).collect();
        }
        if let Some(driver) = self.flags.driver {
            machine.driver = Some(driver);
            machine.cuda = Some(driver.level());
        }
        machine.glibc = self.flags.glibc.or(machine.glibc);
        machine.platform = self.flags.platform.or(machine.platform);
        machine
    }

    /// When builds are chosen for another platform, this machine's glibc says nothing of it.
    fn apply_for_builds(&self, this_machine: &Machine) -> Machine {
        let mut machine = this_machine.clone();
        if Some(self.flags.platform()) != machine.platform {
            machine.glibc = None;
        }
        self.apply(machine)
    }

    /// The machine that `detect` shows and saves. One that is declared to have no GPU loses its
    /// driver too, and a Mac its glibc, so that neither is saved with it.
    pub fn for_detect(&self, mut machine: Machine) -> Machine {
        if self.gpus.as_ref().is_some_and(Vec::is_empty) {
            machine = Machine {
                platform: machine.platform,
                glibc: machine.glibc,
                ..Machine::default()
            };
            if !self.flags.platform().is_linux() {
                machine.glibc = None;
            }
        }
        self.apply(machine)
    }

    /// The machine that `doctor` examines. Named GPUs are those of another machine, which does not
    /// share this one's faults. A pasted report is of that other machine, so its driver's stay.
    pub fn for_doctor(&self, mut machine: Machine, source: MachineSource) -> Machine {
        if self.names_gpus() {
            machine.visibility_fault = None;
            if source == MachineSource::ThisMachine {
                machine.driver_mismatch = false;
            }
        }
        self.apply(machine)
    }

    /// What `inspect` and `matrix` judge builds for, if any GPU is known or `--cpu` was given. They
    /// also work without a verdict, so a GPU that is not recognised is left out, and is no error.
    pub fn for_inspect(&self, this_machine: &Machine) -> Option<Hardware> {
        let machine = self.apply_for_builds(this_machine);
        let hardware = hardware_of(&machine);
        (self.names_gpus() || !hardware.is_cpu()).then_some(hardware)
    }

    /// What a site's mirror is solved for. It serves other machines, so nothing is detected.
    pub fn for_mirror(&self) -> Hardware {
        hardware_of(&self.apply(Machine::default()))
    }

    /// What the target `local` is locked for. A lock must be right, so every GPU must be recognised
    /// and its driver known. A login node has no GPU, so there the lock's own `local` fills in.
    pub(super) fn for_local_target(
        &self,
        this_machine: &Machine,
        remembered: Option<Hardware>,
    ) -> Result<LocalHardware> {
        let machine = self.apply_for_builds(this_machine);
        let gpus = if self.names_gpus() || machine.has_visible_device() {
            Some(machine.known_gpus()?)
        } else {
            remembered.as_ref().map(|locked| locked.gpus.clone())
        };
        let gpus_known = gpus.is_some() || !self.flags.platform().is_linux();
        let mut hardware = Hardware {
            gpus: gpus.unwrap_or_default(),
            ..hardware_of(&machine)
        };
        if hardware.is_cpu() {
            hardware.driver = None;
        } else if hardware.driver.is_none() {
            let same_gpus = remembered.filter(|locked| locked.gpus == hardware.gpus);
            let driver = same_gpus.and_then(|locked| locked.driver);
            hardware.driver = Some(driver.ok_or_else(no_driver)?);
        }
        Ok(LocalHardware {
            hardware,
            gpus_known,
        })
    }
}

/// The hardware of the target `local`.
#[derive(Debug)]
pub(super) struct LocalHardware {
    pub hardware: Hardware,
    /// False when no flag, no detection and no lock says what GPUs there are.
    pub gpus_known: bool,
}

fn hardware_of(machine: &Machine) -> Hardware {
    Hardware {
        gpus: machine.gpus(),
        driver: machine.driver,
        platform: machine.platform.unwrap_or_else(machine::platform),
        glibc: machine.glibc.unwrap_or(Glibc::DEFAULT),
    }
}

fn no_driver() -> Error {
    Error::input(
        ErrorCode::NoDriver,
        "no NVIDIA driver could be detected, and which builds run depends on it",
    )
    .hint(
        "give the target's, as nvidia-smi there shows it: --driver 570.86.15, \
         or only the branch: --driver 570",
    )
}
