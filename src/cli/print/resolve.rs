//! What `resolve`, `add` and `remove` print: how the lock has changed.

use super::changes::{TargetChanges, print_changes};
use super::install::{in_passing, not_kept};
use super::relax::relaxations;
use super::target::{change, framework_labels, heading, tools_line};
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::{Line, PLAIN};
use crate::commands::install::InstallOutcome;
use crate::commands::lock_diff::TargetDiff;
use crate::commands::resolve::ResolveOutcome;
use crate::model::Warning;
use crate::project::{LockedPackage, LockedTarget};
use crate::resolver::ResolveOptions;
use crate::text;

pub fn resolve(output: Output, outcome: &ResolveOutcome, options: &ResolveOptions) {
    let title = if options.dry_run {
        "Would move"
    } else {
        "Moved"
    };
    relaxations(output, title, &outcome.relaxations);
    changes(output, outcome);
    if options.dry_run {
        output.status("This was a dry run, and nothing was written");
    }
    output.json(|| json::Resolve::new(outcome, None));
}

pub fn changes(output: Output, outcome: &ResolveOutcome) {
    let diff = outcome.diff();
    let targets = diff.targets.iter();
    print_changes(
        output,
        targets
            .map(|target| changes_of(output, target, outcome))
            .collect(),
    );
    for name in diff.removed_targets {
        output.line(format!("{name} is no longer a target"));
    }
    output.notable_warnings(&outcome.warnings);
}

/// Ends what [`changes`] began, for `add` and `remove`.
pub fn edit(output: Output, outcome: &ResolveOutcome, installed: Option<&InstallOutcome>) {
    match installed {
        Some(installed) => in_passing(output, installed),
        None => output.status("`gpuenv install` updates the environment"),
    }
    output.json(|| json::Resolve::new(outcome, installed));
}

pub fn removed_target(output: Output, name: &str, warnings: &[Warning]) {
    output.line(format!("Removed target {name}"));
    output.warnings(warnings);
    not_kept(output, warnings);
    output.json(|| json::RemovedTarget::new(name, warnings));
}

fn changes_of(output: Output, diff: &TargetDiff, outcome: &ResolveOutcome) -> TargetChanges {
    let target = diff.target;
    let packages = text::count(target.packages.len(), "package");
    let summary = if diff.is_unchanged {
        format!(": {packages}, up to date")
    } else {
        format!(": {packages} locked")
    };
    let mut changes = TargetChanges::new(target, heading(target).and(PLAIN, summary));
    if diff.is_new {
        changes
            .details
            .push(Line::from(format!("  {}", overview(target, outcome))));
    }
    if !diff.is_new || output.verbose {
        for package in &diff.changes {
            let old = package.old.map(LockedPackage::label);
            let new = package.new.map(LockedPackage::label);
            changes
                .lines
                .push(change(package.name, old.as_deref(), new.as_deref()));
        }
    }
    if diff.has_other_tools {
        changes.lines.push(tools_line(&target.tools).into());
    }
    changes
}

/// `torch 2.7.1 (CUDA 12.6), 2.8 GiB to download`.
fn overview(target: &LockedTarget, outcome: &ResolveOutcome) -> String {
    let mut parts = framework_labels(&target.packages, &outcome.frameworks);
    parts.push(format!(
        "{} to download",
        text::size(target.download_size())
    ));
    parts.join(", ")
}
