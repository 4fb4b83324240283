//! The changes to several targets, with each that they share printed once.

use indexmap::IndexMap;

use crate::cli::output::Output;
use crate::cli::styled::{BOLD, Line};
use crate::project::LockedTarget;
use crate::text;

pub struct TargetChanges {
    name: String,
    heading: Line,
    /// They stay under the heading.
    pub details: Vec<Line>,
    pub lines: Vec<Line>,
}

impl TargetChanges {
    pub fn new(target: &LockedTarget, heading: Line) -> Self {
        let mut name = target.name.to_string();
        if !target.without.is_empty() {
            name += &format!(" without {}", text::list(&target.without));
        }
        Self {
            name,
            heading,
            details: Vec::new(),
            lines: Vec::new(),
        }
    }
}

pub fn print_changes(output: Output, targets: Vec<TargetChanges>) {
    let mut owners: IndexMap<&str, (&Line, Vec<&str>)> = IndexMap::new();
    for target in &targets {
        for line in &target.lines {
            let (_, names) = owners.entry(line.ansi()).or_insert((line, Vec::new()));
            names.push(&target.name);
        }
    }
    let mut by_owners: IndexMap<Vec<&str>, Vec<Line>> = IndexMap::new();
    for (line, names) in owners.into_values() {
        by_owners.entry(names).or_default().push(line.clone());
    }
    for target in &targets {
        output.line(target.heading.clone());
        output.lines(target.details.clone());
        output.lines(
            by_owners
                .shift_remove(&vec![target.name.as_str()])
                .unwrap_or_default(),
        );
    }
    by_owners.sort_by(|a, _, b, _| b.len().cmp(&a.len()));
    for (names, lines) in by_owners {
        let title = if names.len() == targets.len() {
            "In all of them:".to_owned()
        } else {
            format!("In {}:", text::list(names))
        };
        output.line(Line::new(BOLD, title));
        output.lines(lines);
    }
}
