//! The objects of `init`, `add`, `remove` and `resolve`.

use std::borrow::Cow;

use serde::Serialize;

use super::install::Install;
use super::lock::LockedTarget;
use super::relax::Relaxed;
use super::warning::{Warning, warnings};
use crate::commands::init::InitOutcome;
use crate::commands::install::InstallOutcome;
use crate::commands::resolve::ResolveOutcome;
use crate::model;

#[derive(Serialize)]
pub struct Init<'a> {
    manifest: Cow<'a, str>,
    notes: &'a [String],
}

impl<'a> Init<'a> {
    pub fn new(outcome: &'a InitOutcome) -> Self {
        Self {
            manifest: outcome.manifest.to_string_lossy(),
            notes: &outcome.notes,
        }
    }
}

/// `add` and `remove` print this too.
#[derive(Serialize)]
pub struct Resolve<'a> {
    targets: Vec<LockedTarget<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    relaxed: Vec<Relaxed<'a>>,
    /// With `auto-install`, what `install` would have printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    installed: Option<Install<'a>>,
    warnings: Vec<Warning<'a>>,
}

impl<'a> Resolve<'a> {
    pub fn new(outcome: &'a ResolveOutcome, installed: Option<&'a InstallOutcome>) -> Self {
        let targets = outcome.resolved.lock.targets.iter();
        Self {
            targets: targets
                .map(|target| LockedTarget::new(target, &target.packages))
                .collect(),
            relaxed: outcome.relaxations.iter().map(Relaxed::new).collect(),
            installed: installed.map(|one| Install::new(one, &one.warnings.all)),
            warnings: warnings(&outcome.warnings.all),
        }
    }
}

#[derive(Serialize)]
pub struct RemovedTarget<'a> {
    removed: &'a str,
    warnings: Vec<Warning<'a>>,
}

impl<'a> RemovedTarget<'a> {
    pub fn new(removed: &'a str, reported: &'a [model::Warning]) -> Self {
        Self {
            removed,
            warnings: warnings(reported),
        }
    }
}
