//! What `install` prints.

use std::collections::BTreeSet;

use super::changes::{TargetChanges, print_changes};
use super::relax::relaxations;
use super::target::{change, framework_labels, heading, tools_line};
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{Line, PLAIN};
use crate::commands::install::InstallOutcome;
use crate::commands::warnings::Warnings;
use crate::install::{Cost, InstallReport, InstalledTarget, PackageChange};
use crate::model::{PackageName, Warning, WarningCode};
use crate::text;

/// A first install of more packages than this lists only the project's own dependencies.
const SHORT_LIST: usize = 10;

pub fn targets(output: Output, outcome: &InstallOutcome) {
    relaxations(output, "Moved", &outcome.relaxations);
    if outcome.wrote_lock {
        output.status("Wrote gpuenv.lock");
    }
    let targets = outcome.targets.iter();
    let changes = targets.map(|installed| changes_of(output, installed, &outcome.frameworks));
    print_changes(output, changes.collect());
}

/// For an install that another command has made: a line if anything changed, and nothing else.
pub fn in_passing(output: Output, outcome: &InstallOutcome) {
    if output.verbose {
        targets(output, outcome);
    } else if outcome.has_changed() {
        if outcome.wrote_lock {
            output.status("Wrote gpuenv.lock");
        }
        output.lines(outcome.targets.iter().map(summary_line));
    }
    output.notable_warnings(&outcome.warnings);
    not_kept(output, &outcome.warnings.all);
}

/// Ends what [`targets`] began.
pub fn warnings(output: Output, outcome: &InstallOutcome, warnings: &Warnings) {
    output.notable_warnings(warnings);
    not_kept(output, &warnings.all);
    output.json(|| json::Install::new(outcome, &warnings.all));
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

fn changes_of(
    output: Output,
    installed: &InstalledTarget,
    frameworks: &BTreeSet<PackageName>,
) -> TargetChanges {
    let InstalledTarget { target, report } = installed;
    let mut changes = TargetChanges::new(target, summary_line(installed));
    let mut listed: Vec<_> = report.changes.iter().collect();
    if !output.verbose && report.is_first() && report.packages.len() > SHORT_LIST {
        listed.retain(|change| {
            target
                .get(&change.name)
                .is_none_or(|package| package.direct)
        });
        let mut parts = framework_labels(&report.packages, frameworks);
        let bytes = report.packages.iter().filter_map(|package| package.size);
        parts.push(format!("{} of downloads", text::size(bytes.sum())));
        let overview = format!("  {}; -v lists every package", parts.join(", "));
        changes.details.push(overview.into());
    }
    for PackageChange { name, old, new } in listed {
        changes
            .lines
            .push(change(name, old.as_deref(), new.as_deref()));
    }
    let is_new = !report.link_modes.is_empty() || report.cost.is_some();
    if is_new && !target.tools.is_empty() {
        changes.lines.push(tools_line(&target.tools).into());
    }
    if !report.kept.is_empty() {
        let kept = text::join(&report.kept, ", ");
        changes
            .lines
            .push(format!("Kept what you added with pip (--exact removes it): {kept}").into());
    }
    if let Some(cost) = &report.cost {
        changes
            .details
            .extend(cost_lines(cost).into_iter().map(Line::from));
    }
    changes
}

fn summary_line(installed: &InstalledTarget) -> Line {
    heading(&installed.target).and(PLAIN, format!(": {}", summary(&installed.report)))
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

fn cost_lines(cost: &Cost) -> Vec<String> {
    let mut lines = Vec::new();
    lines.push(format!(
        "To fetch: {} in {}",
        text::size(cost.fetch_bytes),
        text::count(cost.fetch_files, "file")
    ));
    lines.push(format!(
        "To write to the cache: {} in {} files",
        text::size(cost.cache_bytes),
        cost.cache_files
    ));
    lines.push(format!(
        "To write to the environment: {} in {} files (links take no bytes)",
        text::size(cost.environment_bytes),
        cost.environment_files
    ));
    if !cost.unknown.is_empty() {
        lines.push(format!(
            "Not counted, since only a download or a build can tell: {}",
            text::join(&cost.unknown, ", ")
        ));
    }
    lines
}
