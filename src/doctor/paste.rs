//! What doctor makes of a pasted report, beyond its checks of the packages in it.

use super::check_context::CheckContext;
use super::finding::{Finding, FindingCode, Severity};
use super::newest::{FrameworkBuilds, NewestRelease};
use super::symptoms::{ErrorTable, ErrorText, Recognition};
use crate::catalog::Catalog;
use crate::error::{Error, ErrorCode, Result};
use crate::machine::PastedReport;

const UNRECOGNISED_FIX: &str = "on the machine where it fails, run: gpuenv doctor --imports --run";

/// Adds the findings for the report's errors. Fails if it holds nothing to judge.
pub fn explain_errors(
    table: &ErrorTable,
    context: &CheckContext,
    report: &PastedReport,
    findings: &mut Vec<Finding>,
) -> Result<()> {
    if context
        .framework()
        .is_some_and(|framework| !framework.has_version())
    {
        findings.retain(|finding| !depends_on_release(finding.code));
    }
    let text = ErrorText {
        text: &report.text,
        lead_in: "the report shows",
        suspect: None,
    };
    if let Recognition::Unknown(line) = text.explain(table, context, findings) {
        let message = format!("the report has an error that doctor does not know: {line}");
        let finding = Finding::new(Severity::Note, FindingCode::Unrecognised, message);
        findings.push(finding.with_fix(UNRECOGNISED_FIX));
    }
    if findings.is_empty()
        && !report.has_machine()
        && report.packages.is_empty()
        && report.framework_version.is_none()
    {
        let message = "the report names no GPU and no driver, and has no error message";
        return Err(Error::input(ErrorCode::NoMachine, message)
            .hint("paste the output of: python -m torch.utils.collect_env; nvidia-smi"));
    }
    Ok(())
}

/// torch's warning gives its architectures and no version, by which these checks would go.
fn depends_on_release(code: FindingCode) -> bool {
    matches!(
        code,
        FindingCode::Advisory
            | FindingCode::CompanionMismatch
            | FindingCode::NumpyAbi
            | FindingCode::VersionConflict
    )
}

/// What would serve the GPUs of a report that names no GPU package. For any other, nothing.
pub fn newest_releases(
    catalog: &Catalog,
    context: &CheckContext,
    findings: &mut Vec<Finding>,
) -> Result<Vec<NewestRelease>> {
    let names_package = context.environment.is_some()
        || findings.iter().any(|finding| finding.replace.is_some())
        || context
            .packages
            .iter()
            .any(|package| context.is_gpu_package(package));
    let Some(hardware) = context.hardware.filter(|_| !names_package) else {
        return Ok(Vec::new());
    };
    let builds = FrameworkBuilds::read(catalog, context, hardware)?;
    findings.extend(builds.unserved_gpus());
    Ok(builds.newest())
}
