//! What a pasted report says of a machine and its packages.
//!
//! It may be the output of `nvidia-smi`, `collect_env`, `deviceQuery`, `lspci` or `sinfo`, or an
//! error message, alone or mixed.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use ::regex::Regex;

use super::description::{Device, Machine, cuda_level};
use super::{paste, procfs, slurm};
use crate::catalog::GpuTable;
use crate::cuda::{ArchSet, Driver, Toolkit};
use crate::model::{Glibc, PackageName, Platform, PythonVersion, Version};
use crate::text::regex;

#[derive(Debug, Clone, Default)]
pub struct PastedReport {
    pub machine: Machine,
    pub python: Option<PythonVersion>,
    /// What `collect_env` lists.
    pub packages: BTreeMap<PackageName, Version>,
    /// Every word that has a version after it, whether or not it is a package's name.
    pub mentioned: BTreeMap<PackageName, Version>,
    /// The version of torch, the only framework whose reports are understood.
    pub framework_version: Option<Version>,
    /// The CUDA that torch was built with.
    pub framework_toolkit: Option<Toolkit>,
    /// The architectures that torch says it has kernels for.
    pub framework_archs: Option<ArchSet>,
    /// As it was pasted.
    pub text: String,
    /// The version of the driver's library, as far as the text gives it.
    pub library_version: Option<String>,
}

impl PastedReport {
    pub fn parse(pasted: &str, table: &GpuTable) -> Self {
        let text = paste::tidy(pasted);
        let python = python(&text);
        let mut report = Self {
            machine: Machine {
                devices: devices(&text, table),
                platform: platform(&text),
                glibc: glibc(&text, python),
                ..Machine::default()
            },
            python,
            packages: paste::listed_packages(&text),
            mentioned: paste::mentioned_packages(&text),
            text: pasted.to_owned(),
            ..Self::default()
        };
        report.read_driver(&text);
        report.read_framework(&text);
        report
    }

    /// Does it name a GPU or a driver?
    pub fn has_machine(&self) -> bool {
        !self.machine.devices.is_empty() || self.machine.cuda.is_some()
    }

    fn read_driver(&mut self, text: &str) {
        // `NVIDIA-SMI 530.46` is the tool's own version, which under WSL is not the driver's.
        // A version that was blanked out, as in `515.xx`, still gives a branch.
        let labelled = regex!(r"(?i)(?:Driver|KMD) Version ?: ?(\d{3}(?:\.\d+){0,2})");
        let stated: Option<Driver> = parse_first(labelled, text);
        let module = procfs::version_in_banner(text);
        let halves_differ = match (module, stated) {
            (Some(module), Some(stated)) => !module.at_least(stated) || !stated.at_least(module),
            _ => false,
        };
        self.machine.driver_mismatch =
            halves_differ || regex!(r"(?i)Driver/library version mismatch").is_match(text);
        self.library_version = parse_first(regex!(r"(?i)NVML library version: ([\d.]*\d)"), text);

        if self.machine.driver_mismatch && module.is_some() {
            // The kernel module is then the driver, and the stated version is its library's.
            self.machine.set_driver(module, None);
            if self.library_version.is_none() {
                self.library_version = stated.map(|version| version.to_string());
            }
        } else {
            let driver = stated.or(module).or_else(|| paste::csv_driver(text));
            self.machine.set_driver(driver, reported_level(text));
        }
    }

    fn read_framework(&mut self, text: &str) {
        let version = regex!(r"(?i)(?:PyTorch version ?: ?|Your installed torch==)(\d[\w.+]*\w)");
        self.framework_version = parse_first(version, text);
        self.framework_archs = framework_archs(text);
        let built_with = regex!(r"(?i)CUDA used to build PyTorch ?: ?(\d+\.\d+)");
        self.framework_toolkit = parse_first(built_with, text);
    }
}

/// The first group of the first match.
fn first<'t>(pattern: &Regex, text: &'t str) -> Option<&'t str> {
    Some(pattern.captures(text)?.get(1)?.as_str())
}

fn parse_first<T: FromStr>(pattern: &Regex, text: &str) -> Option<T> {
    first(pattern, text)?.parse().ok()
}

/// The newest CUDA that the driver is said to support.
fn reported_level(text: &str) -> Option<Toolkit> {
    let device_query = || regex!(r"(?i)CUDA Driver Version(?: / Runtime Version| =) ?(\d+\.\d)");
    // Elsewhere than in the header of `nvidia-smi`, "CUDA Version" means a toolkit.
    let smi_header = || {
        regex!(concat!(
            r"(?i)(?:NVIDIA-SMI|NVSMI LOG|Driver Version|KMD Version)[^|]{0,200}?",
            r"CUDA (?:UMD )?Version ?: ?(\d+\.\d)",
        ))
    };
    let stated = first(device_query(), text).or_else(|| first(smi_header(), text));
    if let Some(level) = stated.and_then(|level| level.parse().ok()) {
        return Some(level);
    }
    let torch_error = regex!(r"(?i)too old \(found version (\d{4,5})\)");
    cuda_level(parse_first(torch_error, text)?)
}

/// The GPUs that the text names, or failing that, one for each of Slurm's GPU types in it.
fn devices(text: &str, table: &GpuTable) -> Vec<Device> {
    let devices = paste::devices(text, table);
    if !devices.is_empty() {
        return devices;
    }
    let types: BTreeSet<_> = text.lines().flat_map(slurm::types_in).collect();
    types
        .into_iter()
        .map(|name| name.map_or_else(Device::default, |name| Device::named(name, table)))
        .collect()
}

fn platform(text: &str) -> Option<Platform> {
    let architecture = regex!(concat!(
        r"(?i)(?:Linux-\S*|OS ?:[^\n]{0,60}\(|Arch=", // Python's, the system's and the CPU's.
        r"|UNIX |Module for )",                       // The kernel module's banner.
        r"(x86_64|aarch64)",
    ));
    parse_first(architecture, text)
}

fn glibc(text: &str, python: Option<PythonVersion>) -> Option<Glibc> {
    // Before Python 3.8, `collect_env` reports the oldest glibc that Python itself needs.
    if python.is_some_and(|python| python.minor < 8) {
        return None;
    }
    parse_first(regex!(r"(?i)Libc version ?: ?glibc-(2\.\d+)"), text)
}

/// The version that is stated, else that in a traceback's paths, else one that is mentioned.
fn python(text: &str) -> Option<PythonVersion> {
    let forms = [
        regex!(r"(?i)Python version ?: ?(3\.\d+)"),
        regex!(r"/python(3\.\d+)/(?:site|dist)-packages/"),
        regex!(r"(?i)\bPython:? (3\.\d+)"),
    ];
    forms.into_iter().find_map(|form| parse_first(form, text))
}

/// The architectures in torch's warning about an unsupported GPU. Older releases list them on one
/// line, and newer ones give each a line.
fn framework_archs(text: &str) -> Option<ArchSet> {
    let one_line = regex!(r"(?i)supports CUDA capabilities((?: (?:sm|compute)_\w+)+)");
    let listed = first(one_line, text).unwrap_or_default().to_lowercase();
    let mut names: Vec<_> = listed
        .split(' ')
        .filter(|name| name.starts_with("sm_"))
        .collect();
    for line in regex!(r"(?i)(\d+\.\d) which supports hardware CC").captures_iter(text) {
        let (_, [capability]) = line.extract();
        names.push(capability);
    }
    let archs: ArchSet = names.iter().filter_map(|name| name.parse().ok()).collect();
    (!archs.is_empty()).then_some(archs)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;
    use crate::catalog::Catalog;

    fn parse(text: &str) -> PastedReport {
        let catalog = Catalog::load(None, None).unwrap();
        PastedReport::parse(text, catalog.gpus().unwrap())
    }

    fn sample(name: &str) -> PastedReport {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/reports");
        parse(&fs::read_to_string(folder.join(name)).unwrap())
    }

    fn capabilities(report: &PastedReport) -> Vec<String> {
        let devices = report.machine.devices.iter();
        let known = devices.filter_map(|device| device.capability);
        known.map(|capability| capability.to_string()).collect()
    }

    fn parsed<T: FromStr>(text: &str) -> Option<T> {
        Some(text.parse().ok().expect("the expected value is valid"))
    }

    #[test]
    fn a_table_that_a_forum_has_mangled_is_read() {
        assert_eq!(capabilities(&sample("smi-390.txt")), ["6.1"]);
    }

    #[test]
    fn the_rows_of_mig_instances_and_processes_are_not_gpus() {
        assert_eq!(sample("smi-610-mig.txt").machine.devices.len(), 2);
    }

    #[test]
    fn a_name_that_is_cut_short_has_no_capability() {
        let devices = sample("smi-470-cut.txt").machine.devices;
        assert!(
            matches!(
                devices[..],
                [Device {
                    capability: None,
                    ..
                }]
            ),
            "{devices:?}"
        );
    }

    #[test]
    fn a_table_that_is_pasted_twice_counts_once() {
        let row = "| 0 Tesla T4 Off | 00000000:00:04.0 Off |\n";
        assert_eq!(capabilities(&parse(&row.repeat(2))), ["7.5"]);
    }

    #[test]
    fn a_query_gives_its_product() {
        assert_eq!(capabilities(&sample("smi-query-615.txt")), ["12.0"]);
    }

    #[test]
    fn device_query_gives_each_sections_capability() {
        assert_eq!(capabilities(&sample("device-query.txt")), ["3.5", "3.0"]);
    }

    #[test]
    fn lspci_gives_the_gpus_and_not_their_audio() {
        assert_eq!(capabilities(&sample("lspci.txt")), ["3.5", "3.0"]);
    }

    #[test]
    fn a_csv_row_needs_no_header() {
        let report = parse("470.82.01, A100-SXM4-40GB, 40536 MiB");
        assert_eq!(capabilities(&report), ["8.0"]);
    }

    #[test]
    fn prose_with_commas_is_no_csv_row() {
        assert!(!parse("I have 2 cards, Tesla T4, and they do not work").has_machine());
    }

    #[test]
    fn torchs_warning_gives_the_gpu() {
        let report = parse("Some New Card with CUDA capability sm_120 is not compatible");
        assert_eq!(capabilities(&report), ["12.0"]);
    }

    #[test]
    fn slurms_types_stand_in_when_no_gpu_is_named() {
        assert_eq!(
            capabilities(&parse("main* gpu:a100:4\nlong gpu:a100:8")),
            ["8.0"]
        );
    }

    #[test]
    fn collect_env_gives_the_drivers_level_and_not_the_toolkits() {
        assert_eq!(sample("collect-env.txt").machine.cuda, parsed("11.1"));
    }

    #[test]
    fn collect_env_gives_the_frameworks_build() {
        let report = sample("collect-env.txt");
        assert_eq!(report.framework_version, parsed("1.8.0+cu111"));
        assert_eq!(report.framework_toolkit, parsed("11.1"));
    }

    #[test]
    fn the_glibc_that_an_old_python_reports_is_ignored() {
        let glibc = |python| {
            let text = format!("Libc version: glibc-2.10\nPython version: {python}");
            parse(&text).machine.glibc
        };
        assert_eq!(glibc("3.7"), None);
        assert_eq!(glibc("3.8"), parsed("2.10"));
    }

    #[test]
    fn where_two_versions_differ_the_kernel_module_is_the_driver() {
        let report = parse("NVIDIA UNIX x86_64 Kernel Module 470.82\nDriver Version: 535.54");
        assert!(report.machine.driver_mismatch);
        assert_eq!(report.machine.driver, parsed("470.82"));
        assert_eq!(report.library_version.as_deref(), Some("535.54"));
    }
}
