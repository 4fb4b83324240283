//! Known faults of particular releases, and the machines on which they show.

use serde::Deserialize;
use uv_normalize::PackageName;
use uv_pep440::{Version, VersionSpecifiers};

use super::{Hardware, Warning, WarningCode};
use crate::cuda::{Capability, Driver, Toolkit};

/// A known fault that a wheel's bytes cannot show. Every condition that is given must hold.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Advisory {
    pub package: PackageName,
    #[serde(default = "VersionSpecifiers::empty")]
    releases: VersionSpecifiers,
    #[serde(default)]
    gpus: Vec<Capability>,
    cuda_from: Option<Toolkit>,
    cuda_below: Option<Toolkit>,
    driver_below: Option<Driver>,
    message: String,
    /// Where the fault was reported.
    source: String,
}

impl Advisory {
    /// Does the fault show in this build of the package, on this machine? A condition on a toolkit
    /// or a driver that is not known does not hold.
    pub fn applies(
        &self,
        version: &Version,
        toolkit: Option<Toolkit>,
        hardware: &Hardware,
    ) -> bool {
        !hardware.is_cpu()
            && self.releases.contains(version)
            && self.affects_gpus(hardware)
            && self.affects_toolkit(toolkit)
            && self.affects_driver(hardware.driver)
    }

    /// Does every build of the package have the fault, so that none can replace another?
    pub fn is_unavoidable(&self) -> bool {
        self.releases.is_empty() && self.cuda_from.is_none() && self.cuda_below.is_none()
    }

    pub fn warning(&self, version: &Version) -> Warning {
        let message = format!(
            "{} {version}: {} ({})",
            self.package, self.message, self.source
        );
        Warning::new(WarningCode::Advisory, message)
    }

    fn affects_gpus(&self, hardware: &Hardware) -> bool {
        self.gpus.is_empty() || hardware.capabilities().any(|gpu| self.gpus.contains(&gpu))
    }

    fn affects_toolkit(&self, toolkit: Option<Toolkit>) -> bool {
        let Some(toolkit) = toolkit else {
            return self.cuda_from.is_none() && self.cuda_below.is_none();
        };
        self.cuda_from.is_none_or(|from| toolkit >= from)
            && self.cuda_below.is_none_or(|below| toolkit < below)
    }

    fn affects_driver(&self, driver: Option<Driver>) -> bool {
        let Some(below) = self.driver_below else {
            return true;
        };
        driver.is_some_and(|driver| !driver.at_least(below))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::tests::hardware;

    fn advisory(conditions: &str) -> Advisory {
        let text = format!("package = 'a'\nmessage = 'hangs'\nsource = 'a report'\n{conditions}");
        toml::from_str(&text).unwrap()
    }

    fn applies(conditions: &str, toolkit: &str, hardware: &Hardware) -> bool {
        advisory(conditions).applies(&Version::new([1]), toolkit.parse().ok(), hardware)
    }

    #[test]
    fn no_advisory_applies_without_a_gpu() {
        assert!(!applies("", "", &hardware("", "")));
    }

    #[test]
    fn one_affected_gpu_is_enough() {
        assert!(applies("gpus = ['8.6']", "", &hardware("7.0 8.6", "")));
        assert!(!applies("gpus = ['8.6']", "", &hardware("7.0", "")));
    }

    #[test]
    fn a_range_of_toolkits_holds_its_start_and_not_its_end() {
        let range = "cuda-from = '11.1'\ncuda-below = '11.8'";
        let found = ["11.0", "11.1", "11.8"].map(|cuda| applies(range, cuda, &hardware("8.6", "")));
        assert_eq!(found, [false, true, false]);
    }

    #[test]
    fn a_condition_on_something_unknown_does_not_hold() {
        assert!(!applies("cuda-below = '12.0'", "", &hardware("8.6", "")));
        assert!(!applies("driver-below = 525", "", &hardware("8.6", "")));
    }

    #[test]
    fn a_fault_is_unavoidable_only_if_it_spares_no_build() {
        let is_unavoidable = |conditions: &str| advisory(conditions).is_unavoidable();
        let conditions = ["gpus = ['6.1']", "releases = '<2'", "cuda-below = '12.0'"];
        assert_eq!(conditions.map(is_unavoidable), [true, false, false]);
    }
}
