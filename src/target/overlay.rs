//! Laying the target flags over a machine.
//!
//! There is one rule, [`FlagOverlay::apply`]: a flag replaces what is known of the machine, and
//! what no flag names stays. The commands differ only in what they forget beforehand, and in what
//! they assume where nothing is known. Each has a method here that says how.

use super::flags::TargetFlags;
use crate::context::Context;
use crate::cuda::Driver;
use crate::error::{Error, ErrorCode, Result};
use crate::machine::{self, Device, Machine};
use crate::model::{Glibc, Gpu, Hardware, distinct_gpus};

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

    /// Do they name a GPU that `this_machine` is known not to have?
    pub fn names_other_gpus(&self, this_machine: &Machine) -> bool {
        // Its own GPU has to be named where it is not recognised.
        let Ok(own) = this_machine.known_gpus() else {
            return false;
        };
        let mut named = self.gpus.iter().flatten();
        named.any(|gpu| own.iter().all(|other| other.capability != gpu.capability))
    }

    fn apply(&self, mut machine: Machine) -> Machine {
        if let Some(gpus) = &self.gpus {
            machine = with_devices(machine, gpus);
        }
        if let Some(driver) = self.flags.driver {
            if machine.driver.is_none_or(|own| own.branch != driver.branch) {
                machine
                    .devices
                    .iter_mut()
                    .for_each(|device| device.driven = false);
            }
            machine.compat = None;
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

    /// The machine that `detect` shows and saves as a target, which lists each named kind of GPU
    /// once. One that is declared to have no GPU loses its driver too, and a Mac its glibc.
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
        let each_kind_once = Self {
            flags: self.flags,
            gpus: self.gpus.clone().map(distinct_gpus),
        };
        each_kind_once.apply(machine)
    }

    /// The machine that `doctor` examines. Named GPUs are those of another machine, which does not
    /// share this one's faults. A pasted report already describes that machine, so its driver
    /// mismatch is kept.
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

    /// What `check` judges a locked target for. Where no GPU is named or found, the question is
    /// about the target's own machine, as the flags change it.
    pub fn for_check(&self, this_machine: &Machine, own: &Hardware) -> Result<Hardware> {
        if !self.names_gpus() && !this_machine.has_visible_device() {
            return Ok(Hardware {
                gpus: own.gpus.clone(),
                driver: self.flags.driver.or(own.driver),
                platform: self.flags.platform.unwrap_or(own.platform),
                glibc: self.flags.glibc.unwrap_or(own.glibc),
            });
        }
        let machine = self.apply_for_builds(this_machine);
        machine.known_gpus()?;
        let mut hardware = hardware_of(&machine);
        // A GPU that is yet to be bought will come with a driver that runs it.
        let is_anothers = self.names_other_gpus(this_machine) && self.flags.driver.is_none();
        if hardware.is_cpu() || (is_anothers && !hardware.unsupported_gpus().is_empty()) {
            hardware.driver = None;
        }
        Ok(hardware)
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

/// What was seen of the machine's own GPUs holds only for named ones of the same capability.
fn with_devices(mut machine: Machine, gpus: &[Gpu]) -> Machine {
    let device = |gpu: &Gpu| Device {
        driven: machine
            .driver
            .is_some_and(|driver| machine.is_seen_running(gpu.capability, driver)),
        ..gpu.clone().into()
    };
    machine.devices = gpus.iter().map(device).collect();
    machine.likely_visible.clear();
    let keeps_compat = machine.devices.iter().all(|device| device.driven);
    if !keeps_compat && machine.compat.take().is_some() {
        machine.cuda = machine.driver.map(Driver::level);
    }
    machine
}

fn hardware_of(machine: &Machine) -> Hardware {
    Hardware {
        gpus: machine.gpus(),
        driver: machine.effective_driver(),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::VisibilityFault;
    use crate::model::Platform;
    use crate::target::testing::{context, detected, gpu, gpu_flags, hardware};

    fn overlay(flags: &TargetFlags) -> FlagOverlay<'_> {
        FlagOverlay::new(&context(), flags).unwrap()
    }

    fn cpu_flag() -> TargetFlags {
        TargetFlags {
            cpu: true,
            ..TargetFlags::default()
        }
    }

    fn other_linux_flag() -> TargetFlags {
        let platform = match machine::platform() {
            Platform::LinuxAarch64 => Platform::LinuxX86_64,
            _ => Platform::LinuxAarch64,
        };
        TargetFlags {
            platform: Some(platform),
            ..TargetFlags::default()
        }
    }

    fn with_unknown_gpu() -> Machine {
        let mut machine = detected(&["T4"]);
        machine.devices.push(Device::default());
        machine
    }

    fn with_faults() -> Machine {
        Machine {
            driver_mismatch: true,
            visibility_fault: Some(VisibilityFault::NoSuchDevice("9".into())),
            ..detected(&["T4"])
        }
    }

    #[test]
    fn a_flag_replaces_only_what_it_names() {
        let machine = overlay(&gpu_flags(&["A100"])).apply(detected(&["T4"]));
        assert_eq!(machine.gpus(), [gpu("A100")]);
        assert_eq!(machine.driver, detected(&["T4"]).driver);
    }

    #[test]
    fn a_named_driver_brings_its_cuda_level() {
        let flags = TargetFlags {
            driver: Some("470".parse().unwrap()),
            ..TargetFlags::default()
        };
        let machine = overlay(&flags).apply(detected(&["T4"]));
        assert_eq!(machine.cuda, Some("11.4".parse().unwrap()));
    }

    #[test]
    fn detect_lists_each_named_kind_of_gpu_once() {
        let machine = overlay(&gpu_flags(&["A100", "T4", "T4"])).for_detect(detected(&[]));
        assert_eq!(machine.devices, detected(&["T4", "A100"]).devices);
    }

    #[test]
    fn doctor_numbers_the_gpus_as_they_were_named() {
        let flags = gpu_flags(&["A100", "T4", "T4"]);
        let machine = overlay(&flags).for_doctor(detected(&[]), MachineSource::ThisMachine);
        assert_eq!(machine.devices, detected(&["A100", "T4", "T4"]).devices);
    }

    #[test]
    fn with_cpu_detect_forgets_the_driver_and_doctor_keeps_it() {
        let flags = cpu_flag();
        assert_eq!(overlay(&flags).for_detect(detected(&["T4"])).driver, None);
        let examined = overlay(&flags).for_doctor(detected(&["T4"]), MachineSource::ThisMachine);
        assert!(examined.driver.is_some());
    }

    #[test]
    fn detect_gives_a_mac_no_glibc() {
        let flags = TargetFlags {
            platform: Some(Platform::MacosArm64),
            ..TargetFlags::default()
        };
        assert_eq!(overlay(&flags).for_detect(detected(&[])).glibc, None);
    }

    #[test]
    fn for_another_linux_detect_keeps_the_glibc_and_inspect_takes_the_default() {
        let flags = other_linux_flag();
        assert_eq!(
            overlay(&flags).for_detect(detected(&["T4"])).glibc,
            Some(Glibc(39))
        );
        let hardware = overlay(&flags).for_inspect(&detected(&["T4"])).unwrap();
        assert_eq!(hardware.glibc, Glibc::DEFAULT);
    }

    #[test]
    fn doctor_does_not_blame_a_named_gpu_for_this_machines_faults() {
        let flags = gpu_flags(&["A100"]);
        let machine = overlay(&flags).for_doctor(with_faults(), MachineSource::ThisMachine);
        assert!(!machine.driver_mismatch);
        assert_eq!(machine.visibility_fault, None);
    }

    #[test]
    fn doctor_keeps_a_reports_driver_mismatch_for_a_named_gpu() {
        let flags = gpu_flags(&["A100"]);
        let machine = overlay(&flags).for_doctor(with_faults(), MachineSource::PastedReport);
        assert!(machine.driver_mismatch);
    }

    #[test]
    fn without_a_gpu_inspect_judges_only_when_cpu_was_asked_for() {
        assert_eq!(
            overlay(&TargetFlags::default()).for_inspect(&detected(&[])),
            None
        );
        assert!(overlay(&cpu_flag()).for_inspect(&detected(&[])).is_some());
    }

    #[test]
    fn an_unknown_gpu_is_left_out_by_inspect_and_stops_a_lock() {
        let flags = TargetFlags::default();
        let hardware = overlay(&flags).for_inspect(&with_unknown_gpu()).unwrap();
        assert_eq!(hardware.gpus, [gpu("T4")]);
        let error = overlay(&flags)
            .for_local_target(&with_unknown_gpu(), None)
            .unwrap_err();
        assert_eq!(error.code, ErrorCode::UnknownGpu);
    }

    #[test]
    fn a_mirror_takes_nothing_from_this_machine_but_its_platform() {
        let mirrored =
            FlagOverlay::with_gpus(&TargetFlags::default(), vec![gpu("T4")]).for_mirror();
        let expected = Hardware {
            driver: None,
            platform: machine::platform(),
            ..hardware(&["T4"])
        };
        assert_eq!(mirrored, expected);
    }

    #[test]
    fn on_a_login_node_the_lock_supplies_the_gpus_and_their_driver() {
        let remembered = hardware(&["K40"]);
        let local = overlay(&TargetFlags::default())
            .for_local_target(&detected(&[]), Some(remembered.clone()))
            .unwrap();
        assert_eq!(local.hardware.gpus, remembered.gpus);
        assert_eq!(local.hardware.driver, remembered.driver);
    }

    #[test]
    fn the_locks_driver_does_not_hold_for_other_gpus() {
        let error = overlay(&gpu_flags(&["A100"]))
            .for_local_target(&detected(&[]), Some(hardware(&["K40"])))
            .unwrap_err();
        assert_eq!(error.code, ErrorCode::NoDriver);
    }

    #[test]
    fn a_cpu_target_is_locked_without_a_driver() {
        let local = overlay(&cpu_flag())
            .for_local_target(&detected(&["T4"]), None)
            .unwrap();
        assert_eq!(local.hardware.driver, None);
    }

    #[test]
    fn a_linux_machine_without_a_gpu_leaves_the_gpus_unknown() {
        let local = overlay(&other_linux_flag())
            .for_local_target(&detected(&[]), None)
            .unwrap();
        assert!(!local.gpus_known);
    }
}
