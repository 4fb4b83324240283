//! A whole run of the doctor: gathering what the checks need, and what they find.

use std::cell::LazyCell;
use std::path::PathBuf;
use std::time::Duration;

use super::check_context::CheckContext;
use super::environment::Environment;
use super::finding::{Finding, Severity};
use super::import_trial::{ImportTrial, run_import_trials};
use super::locate::{find_environment, locked_target_of};
use super::newest::NewestRelease;
use super::reported::reported_packages;
use super::summary::{PackageSummary, summarize_packages};
use super::symptoms::ErrorTable;
use super::trial::{Trial, run_trials};
use super::{checks, fix, paste};
use crate::context::Context;
use crate::error::Result;
use crate::machine::{Device, Limits, Machine, PastedReport};
use crate::model::{Glibc, Hardware, PythonVersion, distinct_gpus};
use crate::target::{FlagOverlay, MachineSource, ReportPurpose, TargetFlags, read_report};

/// Stands for a glibc that is not known. It is newer than any build needs, so none is blamed.
const UNKNOWN_GLIBC: Glibc = Glibc(199);

#[derive(Debug, Clone, Default)]
pub struct DoctorOptions {
    /// The environment to examine, in place of the one that would be found.
    pub environment: Option<PathBuf>,
    /// A pasted report that describes the machine, and the packages unless `environment` is given.
    pub from: Option<PathBuf>,
    pub flags: TargetFlags,
    /// Start real kernels, each within this time.
    pub run: Option<Duration>,
    /// Import the dependencies and what the sources import, each within this time.
    pub imports: Option<Duration>,
}

pub struct Diagnosis {
    pub environment: Option<Environment>,
    pub python: Option<PythonVersion>,
    pub machine: Machine,
    pub packages: Vec<PackageSummary>,
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub trials: Vec<Trial>,
    pub imports: Vec<ImportTrial>,
    /// What would serve the GPUs, for a report that names no package.
    pub newest_releases: Vec<NewestRelease>,
}

impl Diagnosis {
    pub fn has(&self, severity: Severity) -> bool {
        self.findings
            .iter()
            .any(|finding| finding.severity == severity)
    }
}

pub fn diagnose(context: &Context, options: &DoctorOptions) -> Result<Diagnosis> {
    let rules = context.rules()?;
    let catalog = context.catalog()?;
    // Its patterns take a while to compile, and the checks alone do not need them.
    let table = LazyCell::new(|| ErrorTable::read(catalog));
    let errors = || (*table).as_ref().map_err(Clone::clone);
    let subject = DoctorInputs::gather(context, options)?;
    let report = subject.report.as_ref();
    let packages = match (&subject.environment, report) {
        (Some(environment), _) => environment.packages(rules),
        (None, Some(report)) => reported_packages(catalog, errors()?, report)?,
        (None, None) => Vec::new(),
    };
    let hardware = hardware_to_judge(&subject.machine);
    let environment = subject.environment.as_ref();
    let locked_target = environment.and_then(|found| locked_target_of(context, found));
    let check_context = CheckContext {
        locked_target: locked_target.as_ref(),
        environment: subject.environment.as_ref(),
        packages: &packages,
        hardware: hardware.as_ref(),
        is_this_machine: subject.is_this_machine,
        limits: subject.limits,
        library_version: report.and_then(|report| report.library_version.as_deref()),
        ..CheckContext::new(rules, &subject.machine)
    };

    let mut findings = checks::run_all(&check_context);
    let mut newest_releases = Vec::new();
    if let Some(report) = report {
        paste::explain_errors(errors()?, &check_context, report, &mut findings)?;
        newest_releases = paste::newest_releases(catalog, &check_context, &mut findings)?;
    }
    // In a copied project, the Python that would be started may be the original's.
    let is_moved = subject
        .environment
        .iter()
        .any(|found| found.moved.is_some());
    let imports = match options.imports {
        Some(timeout) if !is_moved => {
            run_import_trials(context, &check_context, errors()?, timeout, &mut findings)?
        }
        _ => Vec::new(),
    };
    let trials = match options.run {
        Some(timeout) if !is_moved => run_trials(
            &check_context,
            errors()?,
            timeout,
            &*context.progress,
            &mut findings,
        )?,
        _ => Vec::new(),
    };
    findings.sort_by_key(|finding| finding.severity);

    let python = subject.python();
    let python_for_fix = python.or_else(|| options.flags.python.as_ref()?.choices().pop());
    fix::add_build_fixes(
        context,
        &check_context,
        python_for_fix,
        &options.flags,
        &mut findings,
    );
    findings.iter_mut().for_each(Finding::redact_credentials);
    Ok(Diagnosis {
        packages: summarize_packages(&check_context),
        environment: subject.environment,
        python,
        machine: subject.machine,
        findings,
        trials,
        imports,
        newest_releases,
    })
}

/// The environment and the machine that the options point at.
struct DoctorInputs {
    report: Option<PastedReport>,
    environment: Option<Environment>,
    machine: Machine,
    is_this_machine: bool,
    limits: Limits,
}

impl DoctorInputs {
    fn gather(context: &Context, options: &DoctorOptions) -> Result<Self> {
        let report = match &options.from {
            Some(path) => Some(read_report(context, path, ReportPurpose::Doctor)?),
            None => None,
        };
        let environment = if report.is_none() || options.environment.is_some() {
            Some(find_environment(context, options.environment.as_deref())?)
        } else {
            None
        };
        let overlay = FlagOverlay::new(context, &options.flags)?;
        let machine = match &report {
            Some(report) => overlay.for_doctor(report.machine.clone(), MachineSource::PastedReport),
            None => overlay.for_doctor(context.machine()?.clone(), MachineSource::ThisMachine),
        };
        let limits = if report.is_none() && !options.flags.cpu {
            Limits::read()
        } else {
            Limits::default()
        };
        Ok(Self {
            is_this_machine: report.is_none() && !overlay.names_gpus(),
            report,
            environment,
            machine,
            limits,
        })
    }

    fn python(&self) -> Option<PythonVersion> {
        let own = self
            .environment
            .as_ref()
            .and_then(|environment| environment.python);
        own.or_else(|| self.report.as_ref()?.python)
    }
}

/// What the builds are judged for, if any GPU is known.
fn hardware_to_judge(machine: &Machine) -> Option<Hardware> {
    let mut gpus = machine.gpus();
    if gpus.is_empty() {
        // A GPU that is hidden now is still the one that the user means.
        gpus = distinct_gpus(machine.devices.iter().filter_map(Device::gpu));
    }
    if gpus.is_empty() {
        return None;
    }
    Some(Hardware {
        gpus,
        driver: machine.oldest_driver(),
        platform: machine.platform.unwrap_or_default(),
        glibc: machine.glibc.unwrap_or(UNKNOWN_GLIBC),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::machine;

    fn judged_capabilities(machine: &Machine) -> Vec<String> {
        let hardware = hardware_to_judge(machine).unwrap();
        hardware
            .capabilities()
            .map(|capability| capability.to_string())
            .collect()
    }

    #[test]
    fn a_hidden_gpu_is_not_judged_beside_a_visible_one() {
        let mut machine = machine(&["K40", "A100"], "470");
        machine.devices[0].hidden = true;
        assert_eq!(judged_capabilities(&machine), ["8.0"]);
    }

    #[test]
    fn hidden_gpus_are_judged_when_none_is_visible() {
        let mut machine = machine(&["K40"], "470");
        machine.devices[0].hidden = true;
        assert_eq!(judged_capabilities(&machine), ["3.5"]);
    }
}
