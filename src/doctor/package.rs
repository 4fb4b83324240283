//! A package that an environment has installed.

use std::fmt;
use std::path::PathBuf;

use super::origin::InstalledFrom;
use crate::model::{BuildCheck, Facts, PackageName, Requirement, Rules, Version, unknown_version};
use crate::text::shell_quote;
use crate::wheel::Binary;

#[derive(Debug, Clone)]
pub struct InstalledPackage {
    pub name: PackageName,
    pub version: Version,
    /// The tool that installed it, such as `pip` or `conda`.
    pub installer: Option<String>,
    /// `None` if it came from an index.
    pub origin: Option<InstalledFrom>,
    /// Its `.dist-info` or `.egg-info`.
    pub metadata: PathBuf,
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
            origin: None,
            metadata: PathBuf::new(),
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

    pub fn is_condas(&self) -> bool {
        self.installer.as_deref() == Some("conda")
    }

    pub fn links_framework(&self, rules: &Rules) -> bool {
        !rules.is_primary_framework(&self.name) && rules.links_framework(&self.facts)
    }

    /// Is it the user's own code, for which no index has a replacement? A wheel of a package that the
    /// catalog knows is that package, wherever it was downloaded.
    pub fn is_users_own(&self, rules: &Rules) -> bool {
        match self.origin {
            None => false,
            Some(InstalledFrom::Wheel(_)) => rules.for_package(&self.name).role.is_none(),
            Some(_) => true,
        }
    }

    /// A pasted report may show a package, and not its version.
    pub(super) fn has_version(&self) -> bool {
        self.version != unknown_version()
    }

    /// Does it require `name`, other than under an extra?
    pub(super) fn always_requires(&self, name: &PackageName) -> bool {
        self.requires.iter().any(|requirement| {
            requirement.name == *name && requirement.marker.top_level_extra().is_none()
        })
    }

    /// What gives this very package to `pip install`, quoted for the shell.
    pub(super) fn pip_argument(&self) -> String {
        match &self.origin {
            Some(origin) => origin.pip_argument(),
            None => shell_quote(&format!("{}=={}", self.name, self.version)),
        }
    }

    /// Its version without a local label: 2.4.0 for 2.4.0+cu121.
    pub fn release(&self) -> Version {
        self.version.clone().without_local()
    }
}

/// `torch 2.4.0+cu121`, or `torch 2.4.0 (CUDA 12.1)` where the version has no label.
impl fmt::Display for InstalledPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.has_version() {
            write!(f, "{} {}", self.name, self.version)?;
        } else {
            write!(f, "the installed {}", self.name)?;
        }
        match self.facts.toolkit {
            Some(toolkit) if !self.version.is_local() => write!(f, " (CUDA {toolkit})"),
            _ => Ok(()),
        }
    }
}
