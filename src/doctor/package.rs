//! A package that an environment has installed.

use std::fmt;
use std::path::PathBuf;

use crate::model::{BuildCheck, Facts, PackageName, Requirement, Rules, Version};
use crate::wheel::Binary;

#[derive(Debug, Clone)]
pub struct InstalledPackage {
    pub name: PackageName,
    pub version: Version,
    /// The tool that installed it, such as `pip` or `conda`.
    pub installer: Option<String>,
    /// The entry of `sys.path` that it lies in.
    pub site: PathBuf,
    pub files: Vec<PathBuf>,
    pub requires: Vec<Requirement>,
    /// Its shared libraries, each with its path from `site`.
    pub binaries: Vec<Binary>,
    pub facts: Facts,
    /// Why its metadata could not be read.
    pub metadata_error: Option<String>,
    /// Whether another copy comes earlier on the path.
    pub is_hidden: bool,
}

impl InstalledPackage {
    /// A package without files, such as one that a pasted report tells of.
    pub(super) fn new(name: PackageName, version: Version, facts: Facts) -> Self {
        Self {
            name,
            version,
            installer: None,
            site: PathBuf::new(),
            files: Vec::new(),
            requires: Vec::new(),
            binaries: Vec::new(),
            facts,
            metadata_error: None,
            is_hidden: false,
        }
    }

    pub(super) fn build_check<'a>(&'a self, rules: &'a Rules) -> BuildCheck<'a> {
        BuildCheck {
            facts: &self.facts,
            rules: rules.for_package(&self.name),
            version: &self.version,
        }
    }

    /// Its version without a local label: 2.4.0 for 2.4.0+cu121.
    pub(super) fn release(&self) -> Version {
        self.version.clone().without_local()
    }
}

/// `torch 2.4.0+cu121`, or `torch 2.4.0 (CUDA 12.1)` where the version has no label.
impl fmt::Display for InstalledPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)?;
        match self.facts.toolkit {
            Some(toolkit) if !self.version.is_local() => write!(f, " (CUDA {toolkit})"),
            _ => Ok(()),
        }
    }
}
