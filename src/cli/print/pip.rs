//! What `pip install` prints.

use super::target::change;
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{BOLD, DIM, Line, PLAIN};
use crate::commands::pip::{PipOptions, PipOutcome};
use crate::install::PackageChange;
use crate::pip::PipReport;
use crate::text;

pub fn install(output: Output, outcome: &PipOutcome, options: &PipOptions) {
    let report = &outcome.report;
    let target = &report.target;
    let heading = Line::new(BOLD, outcome.environment.display()).and(
        DIM,
        format!(" [{}, Python {}]", target.hardware, target.python),
    );
    output.line(heading.and(PLAIN, format!(": {}", summary(report, options))));
    for PackageChange { name, old, new } in &report.changes {
        output.line(change(name, old.as_deref(), new.as_deref()));
    }
    output.notable_warnings(&outcome.warnings);
    output.json(|| json::PipInstall::new(outcome));
}

fn summary(report: &PipReport, options: &PipOptions) -> String {
    let kept = text::count(report.kept.len(), "package");
    let new = text::count(report.packages.len(), "package");
    if report.changes.is_empty() && report.has_changed {
        format!("{kept} kept, with the hook that loads their CUDA libraries")
    } else if report.changes.is_empty() {
        format!("{kept}, up to date")
    } else if options.dry_run {
        let bytes = report
            .packages
            .iter()
            .filter_map(|package| package.size)
            .sum();
        format!(
            "{new} to install ({}), and nothing was changed",
            text::size(bytes)
        )
    } else {
        format!("{new} installed, {} kept", report.kept.len())
    }
}
