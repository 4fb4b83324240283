//! The object of `install`.

use std::borrow::Cow;

use serde::Serialize;

use super::lock::LockedTarget;
use super::relax::Relaxed;
use super::warning::{Warning, warnings};
use crate::commands::install::InstallOutcome;
use crate::install::{self, InstalledTarget, PackageChange};
use crate::model::{self, PackageName};
use crate::settings::LinkMode;

#[derive(Serialize)]
pub struct Install<'a> {
    targets: Vec<Target<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    relaxed: Vec<Relaxed<'a>>,
    warnings: Vec<Warning<'a>>,
}

impl<'a> Install<'a> {
    pub fn new(outcome: &'a InstallOutcome, reported: &'a [model::Warning]) -> Self {
        Self {
            targets: outcome.targets.iter().map(Target::new).collect(),
            relaxed: outcome.relaxations.iter().map(Relaxed::new).collect(),
            warnings: warnings(reported),
        }
    }
}

#[derive(Serialize)]
struct Target<'a> {
    #[serde(flatten)]
    locked: LockedTarget<'a>,
    environment: Cow<'a, str>,
    changes: Vec<Change<'a>>,
    kept: Vec<String>,
    shares: Option<&'a str>,
    seconds: f32,
    linked_by: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost: Option<Cost<'a>>,
}

/// An array of a package's name, what it was and what it is.
#[derive(Serialize)]
pub struct Change<'a>(&'a PackageName, Option<&'a str>, Option<&'a str>);

impl<'a> Change<'a> {
    pub fn new(change: &'a PackageChange) -> Self {
        Self(&change.name, change.old.as_deref(), change.new.as_deref())
    }
}

impl<'a> Target<'a> {
    fn new(installed: &'a InstalledTarget) -> Self {
        let report = &installed.report;
        Self {
            locked: LockedTarget::new(&installed.target, &report.packages),
            environment: report.environment.to_string_lossy(),
            changes: report.changes.iter().map(Change::new).collect(),
            kept: report.kept.iter().map(ToString::to_string).collect(),
            shares: report.shares.as_deref(),
            seconds: report.duration.as_secs_f32(),
            linked_by: report
                .link_modes
                .iter()
                .copied()
                .map(link_mode_name)
                .collect(),
            cost: report.cost.as_ref().map(Cost::new),
        }
    }
}

/// The output in words uses these names too.
pub fn link_mode_name(mode: LinkMode) -> &'static str {
    match mode {
        LinkMode::Reflink => "reflink",
        LinkMode::Hardlink => "hard link",
        LinkMode::Copy => "copy",
    }
}

#[derive(Serialize)]
struct Cost<'a> {
    fetch_files: usize,
    fetch_bytes: u64,
    cache_files: u64,
    cache_bytes: u64,
    environment_files: u64,
    environment_bytes: u64,
    unknown: &'a [PackageName],
}

impl<'a> Cost<'a> {
    fn new(cost: &'a install::Cost) -> Self {
        Self {
            fetch_files: cost.fetch_files,
            fetch_bytes: cost.fetch_bytes,
            cache_files: cost.cache_files,
            cache_bytes: cost.cache_bytes,
            environment_files: cost.environment_files,
            environment_bytes: cost.environment_bytes,
            unknown: &cost.unknown,
        }
    }
}
