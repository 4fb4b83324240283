//! The shape of `index/errors.toml`, whose comments explain each key.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::pattern::Pattern;
use crate::catalog::Catalog;
use crate::doctor::finding::{FindingCode, Severity};
use crate::error::Result;
use crate::model::PackageName;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct ErrorTable {
    pub(super) error_words: Vec<Pattern>,
    pub(super) not_errors: Vec<Pattern>,
    pub(super) numbered: Vec<Pattern>,
    modules: BTreeMap<String, PackageName>,
    pub(super) packages: BTreeMap<PackageName, PackageSigns>,
    pub(super) errors: Vec<KnownError>,
}

impl ErrorTable {
    pub fn read(catalog: &Catalog) -> Result<Self> {
        catalog.table("errors.toml")
    }

    /// The package that is known to provide a top-level module.
    pub fn provider(&self, module: &str) -> Option<&PackageName> {
        self.gpu_provider(module).or(self.modules.get(module))
    }

    pub(super) fn gpu_provider(&self, module: &str) -> Option<&PackageName> {
        let mut packages = self.packages.iter();
        let (name, _) =
            packages.find(|(_, signs)| signs.modules.iter().any(|own| own == module))?;
        Some(name)
    }

    /// Is this one of the GPU packages whose errors can be told apart?
    pub fn knows(&self, name: &PackageName) -> bool {
        self.packages.contains_key(name)
            || self
                .packages
                .values()
                .any(|signs| signs.also.contains(name))
    }
}

/// How a package shows in an error message.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct PackageSigns {
    pub also: Vec<PackageName>,
    pub modules: Vec<String>,
    pub signs: Vec<Pattern>,
    pub relays: Vec<String>,
}

/// Its `examples` and `summary` are for the docs, and are not read here.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct KnownError {
    pub code: FindingCode,
    pub severity: Option<Severity>,
    #[serde(default)]
    pub numbers: Vec<u16>,
    pub patterns: Vec<Pattern>,
    pub when: Option<Pattern>,
    pub only: Option<Circumstance>,
    #[serde(default)]
    pub vague: bool,
    pub package: Option<PackageName>,
    pub cause: String,
    pub fix: Option<String>,
    #[serde(default)]
    pub another_build: bool,
    pub administrator: Option<String>,
}

impl KnownError {
    pub fn severity(&self) -> Severity {
        self.severity.unwrap_or(Severity::Error)
    }
}

/// What must be so of the machine.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Circumstance {
    SeveralGpus,
    SmallMemoryLimit,
}
