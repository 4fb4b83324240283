//! The object of `doctor`.

use std::borrow::Cow;

use serde::Serialize;

use super::detect::Machine;
use super::inspect::CodeSummary;
use crate::doctor::{self, Diagnosis};
use crate::model::{PackageName, PythonVersion, VerdictKind};

#[derive(Serialize)]
pub struct Doctor<'a> {
    environment: Option<Environment<'a>>,
    python: Option<PythonVersion>,
    machine: Machine,
    packages: Vec<Package<'a>>,
    findings: Vec<Finding<'a>>,
    trials: Vec<Trial<'a>>,
    imports: Vec<Import<'a>>,
    #[serde(rename = "newest-releases")]
    newest_releases: Vec<NewestRelease<'a>>,
    /// The Markdown of `--report`.
    report: Option<&'a str>,
}

impl<'a> Doctor<'a> {
    pub fn new(diagnosis: &'a Diagnosis, report: Option<&'a str>) -> Self {
        Self {
            environment: diagnosis.environment.as_ref().map(Environment::new),
            python: diagnosis.python,
            machine: Machine::new(&diagnosis.machine),
            packages: diagnosis.packages.iter().map(Package::new).collect(),
            findings: diagnosis.findings.iter().map(Finding::new).collect(),
            trials: diagnosis.trials.iter().map(Trial::new).collect(),
            imports: diagnosis.imports.iter().map(Import::new).collect(),
            newest_releases: diagnosis
                .newest_releases
                .iter()
                .map(NewestRelease::new)
                .collect(),
            report,
        }
    }
}

#[derive(Serialize)]
struct Environment<'a> {
    path: Cow<'a, str>,
    kind: &'static str,
}

impl<'a> Environment<'a> {
    fn new(environment: &'a doctor::Environment) -> Self {
        Self {
            path: environment.prefix.to_string_lossy(),
            kind: environment.kind().as_str(),
        }
    }
}

#[derive(Serialize)]
struct Package<'a> {
    name: &'a PackageName,
    version: &'a str,
    installer: Option<&'a str>,
    #[serde(flatten)]
    code: CodeSummary<'a>,
    verdict: Option<&'static str>,
}

impl<'a> Package<'a> {
    fn new(package: &'a doctor::PackageSummary) -> Self {
        Self {
            name: &package.name,
            version: &package.version,
            installer: package.installer.as_deref(),
            code: CodeSummary::new(&package.code),
            verdict: package.verdict.map(VerdictKind::as_str),
        }
    }
}

#[derive(Serialize)]
struct Finding<'a> {
    code: &'static str,
    severity: &'static str,
    message: &'a str,
    fix: &'a str,
}

impl<'a> Finding<'a> {
    fn new(finding: &'a doctor::Finding) -> Self {
        Self {
            code: finding.code.as_str(),
            severity: finding.severity.as_str(),
            message: &finding.message,
            fix: &finding.fix,
        }
    }
}

#[derive(Serialize)]
struct Trial<'a> {
    package: &'a str,
    gpu: &'a str,
    passed: bool,
}

impl<'a> Trial<'a> {
    fn new(trial: &'a doctor::Trial) -> Self {
        Self {
            package: &trial.package,
            gpu: &trial.gpu,
            passed: trial.passed,
        }
    }
}

#[derive(Serialize)]
struct Import<'a> {
    module: &'a str,
    passed: bool,
}

impl<'a> Import<'a> {
    fn new(trial: &'a doctor::ImportTrial) -> Self {
        Self {
            module: &trial.module,
            passed: trial.passed,
        }
    }
}

#[derive(Serialize)]
struct NewestRelease<'a> {
    name: &'a PackageName,
    version: Option<String>,
    cuda: Option<String>,
}

impl<'a> NewestRelease<'a> {
    fn new(release: &'a doctor::NewestRelease) -> Self {
        Self {
            name: &release.framework,
            version: release.version.as_ref().map(ToString::to_string),
            cuda: release.cuda.map(|cuda| cuda.to_string()),
        }
    }
}
