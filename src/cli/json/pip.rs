//! The object of `pip install`.

use std::borrow::Cow;

use serde::Serialize;

use super::install::Change;
use super::lock::LockedPackage;
use super::warning::{Warning, warnings};
use crate::commands::pip::PipOutcome;
use crate::model::{PackageName, PythonVersion};

#[derive(Serialize)]
pub struct PipInstall<'a> {
    environment: Cow<'a, str>,
    python: PythonVersion,
    changes: Vec<Change<'a>>,
    /// Those that are installed anew.
    packages: Vec<LockedPackage<'a>>,
    kept: &'a [PackageName],
    warnings: Vec<Warning<'a>>,
}

impl<'a> PipInstall<'a> {
    pub fn new(outcome: &'a PipOutcome) -> Self {
        let report = &outcome.report;
        Self {
            environment: outcome.environment.to_string_lossy(),
            python: report.target.python,
            changes: report.changes.iter().map(Change::new).collect(),
            packages: report.packages.iter().map(LockedPackage::new).collect(),
            kept: &report.kept,
            warnings: warnings(&outcome.warnings.all),
        }
    }
}
