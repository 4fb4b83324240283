//! What `resolve`, `add` and `remove` print: how the lock has changed.

use super::install::not_kept;
use super::relax::relaxations;
use super::target::{change, heading, tools_line};
use crate::cli::json;
use crate::cli::output::Output;
use crate::cli::styled::PLAIN;
use crate::commands::lock_diff::TargetDiff;
use crate::commands::resolve::ResolveOutcome;
use crate::model::Warning;
use crate::project::LockedPackage;
use crate::text;

pub fn resolve(output: Output, outcome: &ResolveOutcome) {
    relaxations(output, &outcome.relaxations);
    let diff = outcome.diff();
    for target in &diff.targets {
        print_target(output, target);
    }
    for name in diff.removed_targets {
        output.line(format!("{name} is no longer a target"));
    }
    output.warnings(&outcome.warnings);
    output.json(|| json::Resolve::new(outcome));
}

/// After `add` and `remove`, which leave the environment as it is.
pub fn edit(output: Output, outcome: &ResolveOutcome) {
    resolve(output, outcome);
    output.status("`gpuenv install` updates the environment");
}

pub fn removed_target(output: Output, name: &str, warnings: &[Warning]) {
    output.line(format!("Removed target {name}"));
    output.warnings(warnings);
    not_kept(output, warnings);
    output.json(|| json::RemovedTarget::new(name, warnings));
}

fn print_target(output: Output, diff: &TargetDiff) {
    let packages = text::count(diff.target.packages.len(), "package");
    let summary = if diff.is_unchanged {
        format!(": {packages}, up to date")
    } else {
        format!(": {packages} locked")
    };
    output.line(heading(diff.target).and(PLAIN, summary));
    for package in &diff.changes {
        let old = package.old.map(LockedPackage::label);
        let new = package.new.map(LockedPackage::label);
        output.line(change(package.name, old.as_deref(), new.as_deref()));
    }
    if diff.has_other_tools {
        output.line(tools_line(&diff.target.tools));
    }
}
