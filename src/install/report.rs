//! What an install did to one target's environment, or would do.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::cost::Cost;
use crate::model::{PackageName, Warning};
use crate::project::{LockedPackage, LockedTarget, LockedTool};
use crate::settings::LinkMode;

#[derive(Debug, Clone, Default)]
pub struct InstallReport {
    pub target: String,
    /// All that the environment has from the lock.
    pub packages: Vec<LockedPackage>,
    pub environment: PathBuf,
    pub changes: Vec<PackageChange>,
    /// What the user added with pip, and is still there.
    pub kept: Vec<KeptPackage>,
    /// The target whose environment it shares.
    pub shares: Option<String>,
    pub duration: Duration,
    /// How files got there. Empty if no generation was built.
    pub link_modes: Vec<LinkMode>,
    /// The compiler from conda-forge that a source package was built with, unasked.
    pub fetched_tools: Vec<LockedTool>,
    /// Only for a dry run.
    pub cost: Option<Cost>,
    pub warnings: Vec<Warning>,
}

impl InstallReport {
    /// Is every package new?
    pub fn is_first(&self) -> bool {
        self.changes.len() >= self.packages.len()
            && self.changes.iter().all(|change| change.old.is_none())
    }
}

pub struct InstalledTarget {
    /// The entry that has the selected extras and groups.
    pub target: LockedTarget,
    pub report: InstallReport,
}

/// A package's version before and after. The two are the same for one that is repaired or rebuilt.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct PackageChange {
    pub name: PackageName,
    pub old: Option<String>,
    pub new: Option<String>,
}

#[derive(Debug, Clone)]
pub struct KeptPackage {
    pub name: PackageName,
    pub version: String,
}

impl fmt::Display for KeptPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}
