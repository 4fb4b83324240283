//! What the catalog knows of packages that compile CUDA code: `index/compiling.toml`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{PackageName, Version, VersionSpecifiers};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct Compiling {
    /// Packages that call nvcc when they are used.
    pub at_run_time: BTreeSet<PackageName>,
    pub switches: BTreeMap<PackageName, CudaSwitch>,
}

/// How to make a package build for CUDA, where it builds for CPUs unless it is told.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct CudaSwitch {
    /// Every entry must name it, and only people read it.
    #[serde(rename = "evidence")]
    _evidence: IgnoredAny,
    /// The stems of the CUDA libraries that it links, where no framework brings them.
    #[serde(default)]
    pub libraries: Vec<String>,
    /// The newest releases' first.
    settings: Vec<SwitchSetting>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SwitchSetting {
    #[serde(default = "VersionSpecifiers::empty")]
    releases: VersionSpecifiers,
    /// Variables that are set unless the user has set them.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Variables that hold arguments. These go before the user's own.
    #[serde(default)]
    pub flags: BTreeMap<String, String>,
}

impl CudaSwitch {
    /// A checkout does not say its version, and is taken to be recent.
    pub fn setting_for(&self, version: Option<&Version>) -> Option<&SwitchSetting> {
        let mut settings = self.settings.iter();
        settings.find(|setting| version.is_none_or(|version| setting.releases.contains(version)))
    }
}
