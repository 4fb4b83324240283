//! Why an environment does not run, whoever built it. One file per check.
//!
//! The checks read files and import nothing, so they work when the import crashes or hangs. A false alarm is as bad as
//! a miss: what is harmless, or cannot be known, is at most a note.

mod anonymize;
mod clash;
mod code_summary;
mod companions;
mod devices;
pub mod diagnose;
mod environment;
mod finding;
mod fix;
mod kernels;
mod libraries;
mod limits;
mod loader;
mod shadowed_packages;
mod symbols;
mod symptoms;
mod trial;

use serde::Serialize;

pub use anonymize::anonymize;
pub use code_summary::CodeSummary;
pub use diagnose::{
    Diagnosis, DoctorOptions, PackageSummary, diagnose, find_environment, machine_warnings,
    shadowed_library_warnings,
};
pub use environment::{Environment, EnvironmentKind, InstalledPackage};
pub use finding::{FindingCode, Severity};
pub use trial::{Trial, trials};

use crate::machine::{Limits, Machine, Symptom};
use crate::model::{BuildCheck, Hardware, PackageName, Role, Rules, is_pinned};

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub code: FindingCode,
    pub severity: Severity,
    pub message: String,
    pub fix: String,
    /// The package of which another build is the cure. The solver is asked for one.
    #[serde(skip)]
    pub replace: Option<PackageName>,
}

impl Finding {
    fn new(
        severity: Severity,
        code: FindingCode,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            code,
            severity,
            message: message.into(),
            fix: fix.into(),
            replace: None,
        }
    }

    fn error(code: FindingCode, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message, fix)
    }

    fn replacing(
        severity: Severity,
        code: FindingCode,
        message: impl Into<String>,
        package: &InstalledPackage,
    ) -> Self {
        Self {
            replace: Some(package.name.clone()),
            ..Self::new(severity, code, message, "")
        }
    }
}

pub struct CheckContext<'a> {
    pub book: &'a Rules,
    /// `None` for a pasted report, and for the quick checks.
    pub environment: Option<&'a Environment>,
    pub packages: &'a [InstalledPackage],
    pub machine: &'a Machine,
    /// What the builds are judged for. `None` when no GPU is known.
    pub hardware: Option<&'a Hardware>,
    /// Whether `machine` is this one, and not a description.
    pub is_here: bool,
    pub limits: Limits,
    pub symptoms: &'a [Symptom],
    /// The version of the driver's library, where a report gives it.
    pub library_version: Option<&'a str>,
}

impl CheckContext<'_> {
    /// Every finding, the gravest first.
    pub fn examine(&self) -> Vec<Finding> {
        let checks = [
            devices::check,
            kernels::check,
            companions::check,
            symbols::check,
            shadowed_packages::check,
            clash::check,
            libraries::check,
            limits::check,
        ];
        let mut findings: Vec<_> = checks.iter().flat_map(|check| check(self)).collect();
        self.explain(self.symptoms, "the report shows", &mut findings);
        findings.sort_by_key(|finding| finding.severity);
        findings
    }

    fn host(&self) -> Option<&InstalledPackage> {
        self.packages
            .iter()
            .find(|package| self.book.is_primary_framework(&package.name))
    }

    fn judge<'p>(&'p self, package: &'p InstalledPackage) -> BuildCheck<'p> {
        BuildCheck {
            facts: &package.facts,
            rules: self.book.for_package(&package.name),
            version: &package.version,
        }
    }

    /// Is there anything that would use a GPU? With no list of packages, the caller knows that there is.
    fn uses_cuda(&self) -> bool {
        self.environment.is_none()
            || self
                .packages
                .iter()
                .any(|package| package.facts.uses_cuda() && !self.book.is_vendor(&package.name))
    }

    /// A library that a framework pins is that framework's business.
    fn is_framework_pin(&self, name: &PackageName) -> bool {
        let pinners = self.packages.iter().filter(|package| {
            matches!(
                self.book.for_package(&package.name).role,
                Some(Role::Framework | Role::Bundle)
            )
        });
        !self.book.for_package(name).is(Role::Framework)
            && pinners
                .flat_map(|package| &package.requires)
                .any(|it| it.name == *name && is_pinned(it))
    }
}

/// A message for the people who have root.
fn ask_administrator(words: &str) -> String {
    format!("only an administrator can cure this. Send them:\n\"{words}\"")
}
