//! The objects of `init`, `add`, `remove` and `resolve`.

use std::borrow::Cow;

use serde::Serialize;

use super::lock::LockedTarget;
use super::relax::Relaxed;
use super::warning::{Warning, warnings};
use crate::commands::init::InitOutcome;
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
    warnings: Vec<Warning<'a>>,
}

impl<'a> Resolve<'a> {
    pub fn new(outcome: &'a ResolveOutcome) -> Self {
        let targets = outcome.resolved.lock.targets.iter();
        Self {
            targets: targets
                .map(|target| LockedTarget::new(target, &target.packages))
                .collect(),
            relaxed: outcome.relaxations.iter().map(Relaxed::new).collect(),
            warnings: warnings(&outcome.warnings),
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
