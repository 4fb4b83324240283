//! What the catalog knows of source builds, and of packages that compile CUDA code: `index/compiling.toml`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::requirement_limits::deserialize_requirements;
use super::{PackageName, Requirement, Version, VersionSpecifiers, specifiers};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct Compiling {
    /// Packages that call nvcc when they are used.
    pub at_run_time: BTreeSet<PackageName>,
    /// Build backends that only download a wheel.
    pub placeholder_backends: BTreeSet<String>,
    /// Releases that have CUDA sources, and compile them only if they are told to.
    #[serde(deserialize_with = "deserialize_requirements")]
    pub without_cuda: Vec<Requirement>,
    /// Packages that need the framework, and whose builds are known to have no kernels.
    pub without_kernels: BTreeSet<PackageName>,
    /// By the name of the module.
    pub undeclared_imports: BTreeMap<String, UndeclaredImport>,
    pub switches: BTreeMap<PackageName, CudaSwitch>,
}

impl Compiling {
    /// A checkout does not say its version, and is taken to be recent.
    pub fn is_built_without_cuda(&self, name: &PackageName, version: Option<&Version>) -> bool {
        let mut listed = self
            .without_cuda
            .iter()
            .filter(|listed| listed.name == *name);
        listed.any(|listed| {
            let releases = specifiers(listed);
            version.map_or(releases.is_empty(), |version| releases.contains(version))
        })
    }
}

/// A package that a build gets if its `setup.py` imports it.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct UndeclaredImport {
    pub package: PackageName,
    /// Whether an indented import counts too.
    #[serde(default)]
    pub in_blocks: bool,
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
