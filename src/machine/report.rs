//! What people paste: `nvidia-smi`, `collect_env`, `deviceQuery`, `lspci`, `sinfo` and error messages, alone or mixed.

use std::collections::{BTreeMap, BTreeSet};

use super::{Device, Machine, paste, slurm};
use crate::catalog::GpuTable;
use crate::cuda::{ArchSet, Driver, Toolkit};
use crate::model::{PackageName, Platform, PythonVersion, Version};
use crate::text::regex;

/// An error that a program reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symptom {
    /// CUDA's error number.
    Cuda(u16),
    /// "Driver/library version mismatch".
    NvmlMismatch,
    /// `nvidia-smi` could not reach a driver.
    NoDriver,
    NoCuda,
    NumpyAbi,
}

/// CUDA's words for its errors, and their numbers.
const ERRORS: &[(&str, u16)] = &[
    ("cuda error: out of memory", 2),
    ("cudaerrormemoryallocation", 2),
    ("cuda_error_out_of_memory", 2),
    ("cuda error: unknown error", 30),
    ("cuda unknown error", 30),
    ("driver version is insufficient", 35),
    ("driver on your system is too old", 35),
    ("no cuda-capable device", 100),
    ("no cuda gpus are available", 100),
    ("cuda_error_no_device", 100),
    ("no kernel image is available", 209),
    ("cuda_error_no_binary_for_gpu", 209),
    ("compiled with an unsupported toolchain", 222),
    ("cuda_error_unsupported_ptx_version", 222),
    ("system not yet initialized", 802),
    ("cuda_error_system_not_ready", 802),
    ("unsupported display driver", 803),
    ("cuda_error_system_driver_mismatch", 803),
    ("forward compatibility was attempted", 804),
    ("cuda_error_compat_not_supported_on_device", 804),
];

#[derive(Debug, Clone, Default)]
pub struct PastedReport {
    pub machine: Machine,
    pub python: Option<PythonVersion>,
    pub packages: BTreeMap<PackageName, Version>,
    /// What the text says of the host framework's build.
    pub framework_version: Option<Version>,
    pub framework_toolkit: Option<Toolkit>,
    pub framework_archs: Option<ArchSet>,
    pub symptoms: BTreeSet<Symptom>,
    /// The version of the driver's library, as far as the text gives it.
    pub library_version: Option<String>,
}

impl PastedReport {
    pub fn parse(pasted: &str, table: &GpuTable) -> Self {
        let text = paste::tidy(pasted);
        let first = |regex: &::regex::Regex| regex.captures(&text).map(|found| found[1].to_owned());
        let mut report = Self {
            symptoms: Symptom::all_in(&text),
            ..Self::default()
        };

        // `NVIDIA-SMI 530.46` is the tool's number, which under WSL is not the driver's. `515.xx` still gives a branch.
        let stated = first(regex!(
            r"(?i)(?:Driver|KMD) Version ?: ?(\d{3}(?:\.\d+){0,2})"
        ))
        .and_then(|version| version.parse::<Driver>().ok());
        let driver = stated
            .or_else(|| paste::kernel_module(&text))
            .or_else(|| paste::csv_driver(&text));
        let level = first(regex!(r"(?i)CUDA Driver Version(?: / Runtime Version| =) ?(\d+\.\d)"))
            .or_else(|| first(regex!(r"(?i)(?:NVIDIA-SMI|NVSMI LOG|Driver Version|KMD Version)[^|]{0,200}?CUDA (?:UMD )?Version ?: ?(\d+\.\d)")))
            .and_then(|level| level.parse().ok());
        let found = first(regex!(r"(?i)too old \(found version (\d{4,5})\)"))
            .and_then(|number| number.parse::<u32>().ok());
        let machine = &mut report.machine;
        machine.set_driver(
            driver,
            level
                .or(found
                    .map(|number| Toolkit::new((number / 1000) as u8, (number % 1000 / 10) as u8))),
        );
        machine.devices = paste::devices(&text, table);
        if machine.devices.is_empty() {
            let types: BTreeSet<_> = text.lines().flat_map(slurm::types_in).collect();
            machine.devices = types
                .into_iter()
                .map(|name| name.map_or(Device::default(), |name| Device::named(name, table)))
                .collect();
        }
        let module = paste::kernel_module(&text);
        machine.driver_mismatch = report.symptoms.contains(&Symptom::NvmlMismatch)
            || module
                .zip(stated)
                .is_some_and(|(a, b)| !a.at_least(b) || !b.at_least(a));
        report.library_version = first(regex!(r"(?i)NVML library version: ([\d.]*\d)")).or(stated
            .filter(|_| machine.driver_mismatch && module.is_some())
            .map(|it| it.to_string()));
        if let Some(module) = module.filter(|_| machine.driver_mismatch) {
            machine.set_driver(Some(module), None);
        }

        report.python = first(regex!(r"(?i)Python version ?: ?(3\.\d+)"))
            .and_then(|version| version.parse().ok());
        // Before Python 3.8, `collect_env` reports the oldest glibc that Python itself needs.
        let is_reliable = report.python.is_none_or(|python| python.minor >= 8);
        machine.glibc = first(regex!(r"(?i)Libc version ?: ?glibc-(2\.\d+)"))
            .filter(|_| is_reliable)
            .and_then(|version| version.parse().ok());
        machine.platform = first(regex!(
            r"(?i)(?:Linux-\S*|OS ?:[^\n]{0,60}\(|Arch=|UNIX |Module for )(x86_64|aarch64)"
        ))
        .and_then(|machine| machine.parse::<Platform>().ok());

        for entry in regex!(r"(?i)\[pip3?\] ([\w.-]+)==([\w.+]+)").captures_iter(&text) {
            report
                .packages
                .extend(entry[1].parse().ok().zip(entry[2].parse().ok()));
        }
        report.framework_version = first(regex!(
            r"(?i)(?:PyTorch version ?: ?|Your installed torch==)(\d[\w.+]*\w)"
        ))
        .and_then(|version| version.parse().ok());
        let built_with = first(regex!(
            r"(?i)CUDA used to build PyTorch ?: ?(\d+\.\d+|None)"
        ));
        report.framework_toolkit = built_with.as_ref().and_then(|version| version.parse().ok());
        report.symptoms.extend(
            built_with
                .filter(|it| it.eq_ignore_ascii_case("none") && report.framework_version.is_some())
                .map(|_| Symptom::NoCuda),
        );
        let listed = first(regex!(
            r"(?i)supports CUDA capabilities((?: (?:sm|compute)_\w+)+)"
        ))
        .unwrap_or_default();
        let bulleted = regex!(r"(?i)(\d+\.\d) which supports hardware CC")
            .captures_iter(&text)
            .map(|found| found[1].to_owned());
        let archs = listed
            .to_lowercase()
            .split(' ')
            .filter(|arch| arch.starts_with("sm_"))
            .map(str::to_owned)
            .chain(bulleted)
            .filter_map(|arch| arch.parse().ok())
            .collect::<ArchSet>();
        report.framework_archs = Some(archs).filter(|archs| !archs.is_empty());
        report
    }

    pub fn has_machine(&self) -> bool {
        !self.machine.devices.is_empty() || self.machine.cuda.is_some()
    }
}

impl Symptom {
    pub fn all_in(text: &str) -> BTreeSet<Self> {
        let lower = text.to_lowercase();
        let numbered = regex!(r"(?:cudagetdevicecount\(\)[^\n]{0,150}?error|cuda runtime error \(|cudagetdevicecount returned) ?(\d{1,3})\b").captures_iter(&lower);
        let numbers = numbered.filter_map(|found| found[1].parse().ok()).chain(
            ERRORS
                .iter()
                .filter(|(words, _)| lower.contains(words))
                .map(|(_, number)| *number),
        );
        let others = [
            ("driver/library version mismatch", Self::NvmlMismatch),
            (
                "couldn't communicate with the nvidia driver",
                Self::NoDriver,
            ),
            ("found no nvidia driver", Self::NoDriver),
            ("gpu access blocked by the operating system", Self::NoDriver),
            ("not compiled with cuda enabled", Self::NoCuda),
            ("compiled using numpy 1.x", Self::NumpyAbi),
        ];
        // CUDA 10.1 renumbered "unknown error" from 30 to 999.
        let numbers = numbers.map(|number| Self::Cuda(if number == 999 { 30 } else { number }));
        numbers
            .chain(
                others
                    .into_iter()
                    .filter(|(words, _)| lower.contains(words))
                    .map(|(_, symptom)| symptom),
            )
            .collect()
    }
}
