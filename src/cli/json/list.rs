//! The objects of `list` and `outdated`.

use serde::Serialize;

use super::lock::LockedPackage;
use super::tool::Tools;
use crate::commands::list::Listing;
use crate::commands::outdated::OutdatedOutcome;
use crate::model::{PackageName, Version};
use crate::resolver::{self, Suitability};

#[derive(Serialize)]
pub struct List<'a> {
    target: &'a str,
    packages: Vec<Package<'a>>,
    /// By another installer.
    added: Vec<Added<'a>>,
    /// Of all downloads.
    size: u64,
    #[serde(flatten)]
    tools: Tools<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Package<'a> {
    #[serde(flatten)]
    locked: LockedPackage<'a>,
    unpacked_size: Option<u64>,
}

#[derive(Serialize)]
struct Added<'a> {
    name: &'a PackageName,
    version: &'a str,
}

impl<'a> List<'a> {
    pub fn new(listing: &'a Listing) -> Self {
        let packages = listing.packages.iter().map(|package| Package {
            locked: LockedPackage::new(&package.locked),
            unpacked_size: package.unpacked_size,
        });
        let added = listing.added.iter().map(|package| Added {
            name: &package.name,
            version: &package.version,
        });
        Self {
            target: listing.target.name.as_str(),
            packages: packages.collect(),
            added: added.collect(),
            size: listing.target.download_size(),
            tools: Tools::new(&listing.target),
        }
    }
}

#[derive(Serialize)]
pub struct Outdated<'a> {
    target: &'a str,
    packages: Vec<Newer<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Newer<'a> {
    name: &'a PackageName,
    version: &'a Version,
    latest: &'a Version,
    /// Of the latest. `None` if it has not been measured.
    runs: Option<bool>,
    reason: Option<String>,
    newest_that_runs: Option<&'a Version>,
    upgrade: Option<&'a Version>,
}

impl<'a> Outdated<'a> {
    pub fn new(outcome: &'a OutdatedOutcome) -> Self {
        Self {
            target: outcome.target.name.as_str(),
            packages: outcome.packages.iter().map(Newer::new).collect(),
        }
    }
}

impl<'a> Newer<'a> {
    fn new(outdated: &'a resolver::Outdated) -> Self {
        let runs = match outdated.suitability {
            Suitability::Runs => Some(true),
            Suitability::NotMeasured => None,
            _ => Some(false),
        };
        Self {
            name: &outdated.package.name,
            version: &outdated.package.version,
            latest: &outdated.latest,
            runs,
            reason: (runs != Some(true)).then(|| outdated.suitability.to_string()),
            newest_that_runs: outdated.newest_suitable.as_ref(),
            upgrade: outdated.upgrade.as_ref(),
        }
    }
}
