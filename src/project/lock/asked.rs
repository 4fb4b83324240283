//! A lock's record of what the manifest asked of a target, and how two such records differ.

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use super::input::Input;
use super::v1::spelling;
use crate::model::{PackageName, ToolSpec};

/// All that a manifest asks of one target apart from its hardware, in a form that ignores order
/// and spelling. A lock is out of date when this differs from what it recorded.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Asked {
    /// Exactly as the lock has them, so that a line which a later release wrote survives.
    pub(super) lines: Vec<String>,
}

/// One thing that was asked. It is shown as the lock has it: `dependency: torch>=2`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AskedEntry(String);

impl Asked {
    pub fn new(inputs: &[Input]) -> Self {
        Self {
            lines: spelling::asked_lines(inputs),
        }
    }

    /// The Python that was asked for, such as `3.12` or `>=3.10`.
    pub fn python(&self) -> Option<&str> {
        self.lines.iter().find_map(|line| spelling::python_in(line))
    }

    /// The packages under `assume-runs`.
    pub fn assume_runs(&self) -> BTreeSet<PackageName> {
        let lines = self.lines.iter();
        lines
            .filter_map(|line| spelling::assumed_in(line))
            .collect()
    }

    pub fn tools(&self) -> Vec<ToolSpec> {
        self.lines
            .iter()
            .filter_map(|line| spelling::tool_in(line))
            .collect()
    }

    /// The named indexes that were searched, in their order. Most locks do not record them.
    pub fn indexes(&self) -> Option<Vec<String>> {
        self.lines
            .iter()
            .find_map(|line| spelling::indexes_in(line))
    }

    pub fn record_indexes(&mut self, names: &[String]) {
        self.lines.push(spelling::indexes_line(names));
        self.lines.sort();
    }

    /// What this has and `earlier` lacks, apart from [`Self::indexes`].
    pub fn added_since(&self, earlier: &Self) -> Vec<AskedEntry> {
        let known: HashSet<_> = earlier.lines.iter().collect();
        let is_new = |line: &&String| !known.contains(line) && spelling::indexes_in(line).is_none();
        let added = self.lines.iter().filter(is_new);
        added.cloned().map(AskedEntry).collect()
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.added_since(other).is_empty() && self.removed_since(other).is_empty()
    }

    /// What `earlier` has and this lacks.
    pub fn removed_since(&self, earlier: &Self) -> Vec<AskedEntry> {
        earlier.added_since(self)
    }
}

impl fmt::Display for AskedEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text;

    #[test]
    fn order_and_repetition_make_no_difference() {
        assert_eq!(
            Asked::new(&[Input::Prerelease, Input::AllowJit, Input::Prerelease]),
            Asked::new(&[Input::AllowJit, Input::Prerelease])
        );
    }

    #[test]
    fn the_python_is_found_among_other_entries() {
        let python = ">=3.10".parse().unwrap();
        let asked = Asked::new(&[Input::AllowJit, Input::Python(&python)]);
        assert_eq!(asked.python(), Some(">=3.10"));
        assert_eq!(Asked::new(&[Input::AllowJit]).python(), None);
    }

    #[test]
    fn recorded_indexes_keep_their_order_and_are_no_difference() {
        let names = ["team", "mirror"].map(str::to_owned);
        let mut asked = Asked::default();
        asked.record_indexes(&names);
        assert_eq!(asked.indexes().unwrap(), names);
        assert_eq!(asked.added_since(&Asked::default()), []);
    }

    #[test]
    fn a_difference_is_told_in_both_directions() {
        let earlier = Asked::new(&[Input::AllowJit, Input::Nightly]);
        let later = Asked::new(&[Input::AllowJit, Input::Prerelease]);
        assert_eq!(text::list(later.added_since(&earlier)), "prerelease: true");
        assert_eq!(
            text::list(later.removed_since(&earlier)),
            "channel: nightly"
        );
    }
}
