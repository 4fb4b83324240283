use serde::Deserialize;

use super::WarningCode;
use super::{Hardware, PackageName, Version, VersionSpecifiers, Warning};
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
    source: String,
}

impl Advisory {
    pub fn applies(
        &self,
        version: &Version,
        toolkit: Option<Toolkit>,
        hardware: &Hardware,
    ) -> bool {
        !hardware.is_cpu()
            && self.releases.contains(version)
            && (self.gpus.is_empty() || hardware.capabilities().any(|gpu| self.gpus.contains(&gpu)))
            && self
                .cuda_from
                .is_none_or(|from| toolkit.is_some_and(|toolkit| toolkit >= from))
            && self
                .cuda_below
                .is_none_or(|below| toolkit.is_some_and(|toolkit| toolkit < below))
            && self.driver_below.is_none_or(|below| {
                hardware
                    .driver
                    .is_some_and(|driver| !driver.at_least(below))
            })
    }

    pub fn warning(&self, version: &Version) -> Warning {
        Warning::new(
            WarningCode::Advisory,
            format!(
                "{} {version}: {} ({})",
                self.package, self.message, self.source
            ),
        )
    }
}
