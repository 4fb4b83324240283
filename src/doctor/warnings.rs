//! The few checks that `install` and `run` make unasked, and report as warnings.

use std::path::Path;

use super::check_context::CheckContext;
use super::checks;
use super::environment::Environment;
use super::finding::{Finding, FindingCode, Severity};
use crate::context::Context;
use crate::disk;
use crate::error::Result;
use crate::machine::{Limits, Machine};
use crate::model::{Rules, Warning, WarningCode};
use crate::settings::variables;

/// What stands in CUDA's way on this machine, for an environment that is known to use it.
pub fn cuda_startup_warnings(context: &Context) -> Result<Vec<Warning>> {
    let machine = context.machine()?;
    // Nobody expects a GPU on a login node or a laptop without one.
    if machine.devices.is_empty() && !machine.driver_mismatch && !variables::is_in_slurm_job() {
        return Ok(Vec::new());
    }
    // No package is examined, so the catalog's rules need not be parsed.
    let rules = Rules::default();
    let mut findings = checks::run_all(&CheckContext {
        is_this_machine: true,
        limits: Limits::read(),
        ..CheckContext::new(&rules, machine)
    });
    findings.retain(|finding| finding.severity != Severity::Note);
    Ok(into_warnings(findings))
}

/// Libraries from elsewhere that would be loaded in place of those of the environment in `folder`.
pub fn shadowed_library_warnings(context: &Context, folder: &Path) -> Result<Vec<Warning>> {
    let rules = context.rules()?;
    // Reading an environment's libraries is slow, so it is done only when there is a suspect.
    let has_suspect = variables::library_path()
        .iter()
        .flat_map(|folder| disk::children(folder))
        .any(|path| rules.is_cuda_library(disk::file_name(&path)));
    if !has_suspect {
        return Ok(Vec::new());
    }
    let environment = Environment::open(folder)?;
    let mut findings = checks::run_all(&CheckContext {
        environment: Some(&environment),
        packages: &environment.packages(rules),
        ..CheckContext::new(rules, &Machine::default())
    });
    findings.retain(|finding| finding.code == FindingCode::LibraryShadowed);
    Ok(into_warnings(findings))
}

/// The gravest comes first.
fn into_warnings(mut findings: Vec<Finding>) -> Vec<Warning> {
    findings.sort_by_key(|finding| finding.severity);
    let warnings = findings.iter().filter_map(|finding| {
        let message = format!("{}; `gpuenv doctor` has the fix", finding.message);
        Some(Warning::new(warning_code(finding.code)?, message))
    });
    warnings.collect()
}

/// `None` for what only a whole run of the doctor finds.
fn warning_code(code: FindingCode) -> Option<WarningCode> {
    match code {
        FindingCode::AddressSpaceLimit => Some(WarningCode::AddressSpaceLimit),
        FindingCode::DeviceHidden => Some(WarningCode::DeviceHidden),
        FindingCode::DriverLibraryMismatch => Some(WarningCode::DriverLibraryMismatch),
        FindingCode::DriverUnsupported => Some(WarningCode::DriverUnsupported),
        FindingCode::LibraryShadowed => Some(WarningCode::LibraryShadowed),
        FindingCode::MemoryLimit => Some(WarningCode::MemoryLimit),
        FindingCode::NoDriver => Some(WarningCode::NoDriver),
        FindingCode::ProcessLimit => Some(WarningCode::ProcessLimit),
        FindingCode::Advisory
        | FindingCode::CompanionMismatch
        | FindingCode::CpuBuild
        | FindingCode::DriverTooOld
        | FindingCode::EnvironmentMoved
        | FindingCode::GlibcTooOld
        | FindingCode::ImportFailed
        | FindingCode::Jit
        | FindingCode::JitStall
        | FindingCode::LibraryMissing
        | FindingCode::NoKernelImage
        | FindingCode::NumpyAbi
        | FindingCode::NvidiaWheelClash
        | FindingCode::Partial
        | FindingCode::RunFailed
        | FindingCode::Unreadable
        | FindingCode::Unrecognised
        | FindingCode::VersionConflict => None,
    }
}
