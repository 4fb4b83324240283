//! What `install` prints.

use super::relax::relaxations;
use super::target::{change, heading, tools_line};
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::PLAIN;
use crate::commands::install::InstallOutcome;
use crate::install::{Cost, InstallReport, InstalledTarget, PackageChange};
use crate::model::{Warning, WarningCode};
use crate::text;

pub fn targets(output: Output, outcome: &InstallOutcome) {
    relaxations(output, &outcome.relaxations);
    if outcome.wrote_lock {
        output.status("Wrote gpuenv.lock");
    }
    for installed in &outcome.targets {
        print_target(output, installed);
    }
}

/// Ends what [`targets`] began.
pub fn warnings(output: Output, outcome: &InstallOutcome, warnings: &[Warning]) {
    output.warnings(warnings);
    not_kept(output, warnings);
    output.json(|| json::Install::new(outcome, warnings));
}

/// Files that were set aside are named only once, so `--quiet` must not hide them.
pub fn not_kept(output: Output, warnings: &[Warning]) {
    if output.quiet {
        let mut not_kept = warnings.to_vec();
        not_kept.retain(|warning| warning.code == WarningCode::NotKept);
        Output {
            quiet: false,
            ..output
        }
        .warnings(&not_kept);
    }
}

fn print_target(output: Output, installed: &InstalledTarget) {
    let report = &installed.report;
    output.line(heading(&installed.target).and(PLAIN, format!(": {}", summary(report))));
    for PackageChange { name, old, new } in &report.changes {
        output.line(change(name, old.as_deref(), new.as_deref()));
    }
    let is_new = !report.link_modes.is_empty() || report.cost.is_some();
    if is_new && !installed.target.tools.is_empty() {
        output.line(tools_line(&installed.target.tools));
    }
    if !report.kept.is_empty() {
        output.line(format!(
            "Kept what you added with pip (--exact removes it): {}",
            text::join(&report.kept, ", ")
        ));
    }
    if let Some(cost) = &report.cost {
        print_cost(output, cost);
    }
}

fn summary(report: &InstallReport) -> String {
    let packages = text::count(report.packages.len(), "package");
    if report.cost.is_some() {
        format!("{packages}, and nothing was changed")
    } else if let Some(other) = &report.shares {
        format!("{packages}, in the same environment as {other}")
    } else if report.link_modes.is_empty() && report.changes.is_empty() {
        format!("{packages}, up to date")
    } else {
        let methods = text::list(report.link_modes.iter().copied().map(json::link_mode_name));
        let seconds = report.duration.as_secs_f32();
        format!("{packages} installed in {seconds:.1} s, by {methods}")
    }
}

fn print_cost(output: Output, cost: &Cost) {
    output.line(format!(
        "To fetch: {} in {}",
        text::size(cost.fetch_bytes),
        text::count(cost.fetch_files, "file")
    ));
    output.line(format!(
        "To write to the cache: {} in {} files",
        text::size(cost.cache_bytes),
        cost.cache_files
    ));
    output.line(format!(
        "To write to the environment: {} in {} files (links take no bytes)",
        text::size(cost.environment_bytes),
        cost.environment_files
    ));
    if !cost.unknown.is_empty() {
        output.line(format!(
            "Not counted, since only a download or a build can tell: {}",
            text::join(&cost.unknown, ", ")
        ));
    }
}
