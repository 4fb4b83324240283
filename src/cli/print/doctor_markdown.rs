//! A diagnosis as Markdown to post, for `doctor --report`.

use super::doctor_package::{package_cells, release_cells};
use super::machine::{UNKNOWN, or_unknown};
use crate::doctor::Diagnosis;
use crate::text;

pub fn markdown(diagnosis: &Diagnosis) -> String {
    let mut lines = markdown_header(diagnosis);
    lines.push("| Package | Build | For | Installed |".to_owned());
    lines.push("|---|---|---|---|".to_owned());
    for package in &diagnosis.packages {
        if !package.is_library {
            let cells = package_cells(package).map(|cell| cell.replace(['|', '\n'], " "));
            lines.push(format!("| {} |", cells.join(" | ")));
        }
    }
    lines.push(String::new());
    for release in &diagnosis.newest_releases {
        let [name, build] = release_cells(release);
        lines.push(format!("- The newest that runs: {name} ({build})"));
    }
    for trial in &diagnosis.imports {
        let outcome = if trial.passed { "imported" } else { "failed" };
        lines.push(format!("- `{}`: {outcome}", trial.module));
    }
    for trial in &diagnosis.trials {
        let outcome = if trial.passed {
            "ran a kernel"
        } else {
            "failed"
        };
        lines.push(format!("- {} on {}: {outcome}", trial.package, trial.gpu));
    }
    for finding in &diagnosis.findings {
        let severity = finding.severity.as_str();
        let message = finding.message.replace('\n', " ");
        lines.push(format!("- **{severity}** `{}`: {message}", finding.code));
    }
    if diagnosis.findings.is_empty() {
        lines.push("No findings.".to_owned());
    }
    lines.join("\n")
}

fn markdown_header(diagnosis: &Diagnosis) -> Vec<String> {
    let machine = &diagnosis.machine;
    let mut gpus = text::list(machine.devices.iter().map(|device| match device.gpu() {
        Some(gpu) => gpu.to_string(),
        None => or_unknown(device.name.as_ref()),
    }));
    if gpus.is_empty() {
        gpus = UNKNOWN.to_owned();
    }
    let origin = match &diagnosis.environment {
        Some(environment) => environment.kind().as_str(),
        None => "pasted report",
    };
    vec![
        format!("### gpuenv doctor {}\n", env!("CARGO_PKG_VERSION")),
        format!("- GPU: {gpus}"),
        format!("- Driver: {}", or_unknown(machine.driver)),
        format!(
            "- System: {}, glibc {}",
            or_unknown(machine.platform),
            or_unknown(machine.glibc)
        ),
        format!("- Python: {} ({origin})\n", or_unknown(diagnosis.python)),
    ]
}
