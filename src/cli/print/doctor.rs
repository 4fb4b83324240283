//! What `doctor` prints.

use std::process::ExitCode;

use super::doctor_markdown::markdown;
use super::doctor_package::{package_cells, release_cells};
use super::error::REFUSED;
use super::machine::{self, MachineOrigin};
use super::verdict;
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{CYAN, DIM, GREEN, Line, PLAIN, RED, YELLOW, table};
use crate::doctor::{
    self, Diagnosis, DoctorOptions, Finding, FindingCode, NewestRelease, PackageSummary, Severity,
};
use crate::model::VerdictKind;
use crate::text;

pub fn diagnosis(output: Output, diagnosis: &Diagnosis, options: &DoctorOptions) -> ExitCode {
    let source = if options.from.is_some() || options.flags.any() {
        MachineOrigin::Description
    } else {
        MachineOrigin::Detection
    };
    output.lines(table(0, &setting_rows(diagnosis, source)));
    output.line("");
    output.lines(table(0, &package_rows(&diagnosis.packages)));
    if diagnosis.packages.is_empty() {
        output.line("No GPU package was found.");
    }
    print_newest_releases(output, &diagnosis.newest_releases);
    let imported = diagnosis.imports.iter().filter(|trial| trial.passed);
    let modules = text::list(imported.map(|trial| &trial.module));
    if !modules.is_empty() {
        output.line(Line::new(GREEN, format!("Imported {modules}")));
    }
    for trial in diagnosis.trials.iter().filter(|trial| trial.passed) {
        let message = format!("{} ran a kernel on {}", trial.package, trial.gpu);
        output.line(Line::new(GREEN, message));
    }
    let mut previous = None;
    for finding in &diagnosis.findings {
        print_finding(output, finding, previous);
        previous = Some(finding);
    }
    if has_no_problem(diagnosis) {
        output.line(Line::new(GREEN, "\nNo problem was found.").and(DIM, caveat(diagnosis)));
    }
    output.json(|| json::Doctor::new(diagnosis, None));
    exit_code(diagnosis)
}

pub fn report(output: Output, diagnosis: &Diagnosis) -> ExitCode {
    let report = doctor::anonymize(&markdown(diagnosis));
    output.line(&report);
    output.json(|| json::Doctor::new(diagnosis, Some(&report)));
    exit_code(diagnosis)
}

/// That cannot be said of an error that is not understood, nor of GPUs without a package to judge.
fn has_no_problem(diagnosis: &Diagnosis) -> bool {
    let is_harmless = |finding: &Finding| {
        finding.severity == Severity::Note && finding.code != FindingCode::Unrecognised
    };
    diagnosis.newest_releases.is_empty() && diagnosis.findings.iter().all(is_harmless)
}

fn print_newest_releases(output: Output, releases: &[NewestRelease]) {
    if releases.is_empty() {
        return;
    }
    output.line("\nThe newest releases in the catalog that run on this machine:");
    let row = |release| release_cells(release).map(Line::from).to_vec();
    let rows: Vec<_> = releases.iter().map(row).collect();
    output.lines(table(2, &rows));
}

fn exit_code(diagnosis: &Diagnosis) -> ExitCode {
    if diagnosis.has(Severity::Error) {
        REFUSED.into()
    } else {
        ExitCode::SUCCESS
    }
}

/// The environment and the machine.
fn setting_rows(diagnosis: &Diagnosis, source: MachineOrigin) -> Vec<Vec<Line>> {
    let mut rows = Vec::new();
    if let Some(environment) = &diagnosis.environment {
        let path = environment.prefix.display();
        let kind = environment.kind();
        let description = match diagnosis.python {
            Some(python) => format!("{path} ({kind}, Python {python})"),
            None => format!("{path} ({kind})"),
        };
        rows.push(machine::row("Environment", &description));
    }
    rows.extend(machine::rows(&diagnosis.machine, source));
    rows
}

/// The frameworks and extensions, and then their libraries.
fn package_rows(packages: &[PackageSummary]) -> Vec<Vec<Line>> {
    let mut rows = Vec::new();
    for package in packages.iter().filter(|package| !package.is_library) {
        let mut row = package_cells(package).map(Line::from).to_vec();
        row.extend(package.verdict.map(verdict_cell));
        rows.push(row);
    }
    // A library's verdict would alarm for nothing where its framework never calls it.
    for library in packages.iter().filter(|package| package.is_library) {
        let cells = package_cells(library).map(|cell| Line::new(DIM, cell));
        rows.push(cells.to_vec());
    }
    rows
}

fn verdict_cell(kind: VerdictKind) -> Line {
    let text = match kind {
        VerdictKind::Native => "suits this GPU and driver",
        _ => kind.as_str(),
    };
    Line::new(verdict::style(kind), text)
}

fn print_finding(output: Output, finding: &Finding, previous: Option<&Finding>) {
    let style = match finding.severity {
        Severity::Error => RED,
        Severity::Warning => YELLOW,
        Severity::Note => CYAN,
    };
    let label = format!("\n{}[{}]:", finding.severity.as_str(), finding.code);
    output.line(Line::new(style, label).and(PLAIN, format!(" {}", finding.message)));
    if finding.fix.is_empty() {
        return;
    }
    let is_repeated = previous.is_some_and(|previous| previous.fix == finding.fix);
    let fix = if is_repeated {
        "the same"
    } else {
        &finding.fix
    };
    output.line(Line::labelled(2, GREEN, "fix", fix));
}

/// What "no problem" does not cover.
fn caveat(diagnosis: &Diagnosis) -> &'static str {
    if diagnosis.machine.gpus().is_empty() {
        " No GPU is known, so no build was judged; --gpu names one."
    } else if diagnosis.trials.is_empty() && diagnosis.environment.is_some() {
        " No kernel was started; `gpuenv doctor --run` on the GPU's machine does that."
    } else if diagnosis.environment.is_none() {
        " The report has no error message, and only the packages that it names were judged."
    } else {
        ""
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::print::doctor_package::gpu_range;
    use crate::cli::styled::unstyled;
    use crate::doctor::CodeSummary;
    use crate::model::Provenance;

    fn code(sass: &[&str], ptx: &[&str]) -> CodeSummary {
        let parse = |archs: &[&str]| archs.iter().map(|arch| arch.parse().unwrap()).collect();
        CodeSummary {
            cuda: None,
            sass: parse(sass),
            ptx: parse(ptx),
            ptx_version: None,
            driver: None,
            provenance: Provenance::Scanned,
        }
    }

    #[test]
    fn a_range_runs_from_the_oldest_gpu_to_the_newest() {
        let code = code(&["5.0", "8.0", "9.0"], &["9.0"]);
        assert_eq!(gpu_range(&code), "GPUs 5.0 to 9.0 + PTX");
    }

    #[test]
    fn ptx_can_stand_alone() {
        assert_eq!(gpu_range(&code(&[], &["9.0"])), "PTX");
    }

    #[test]
    fn libraries_come_last_and_show_no_verdict() {
        let package = |name: &str, is_library| PackageSummary {
            name: name.parse().unwrap(),
            version: "1".to_owned(),
            installer: None,
            code: code(&[], &[]),
            verdict: Some(VerdictKind::No),
            is_library,
        };
        let rows = package_rows(&[package("cudnn", true), package("torch", false)]);
        assert_eq!(unstyled(&rows[0]), ["torch 1", "", "", "", "no"]);
        assert_eq!(unstyled(&rows[1]), ["cudnn 1", "", "", ""]);
    }
}
