//! The solver's answer when there is no solution.

use std::collections::BTreeSet;

use super::statement::{ExplanationLine, ExplanationStatement, QuotedSettings};
use crate::model::{PackageName, Requirement};
use crate::solve::candidates::{Candidate, Rejection};
use crate::solve::effort::Effort;
use crate::text;

/// A longer subject overhangs its column, so that it does not push every predicate to the right.
const MAX_SUBJECT_WIDTH: usize = 44;

#[derive(Debug, Clone)]
pub struct Refusal {
    pub headline: String,
    /// The rejected builds that the proof rests on. Any of them might have done otherwise.
    pub passed_over: Vec<Candidate>,
    /// The packages that the proof requires or constrains, or whose builds it passes over.
    pub involved: BTreeSet<PackageName>,
    /// Boxed, like `settings`.
    pub effort: Box<Effort>,
    pub(super) statements: Vec<ExplanationStatement>,
    /// Boxed, to keep a `Result` that holds a refusal small.
    pub(super) settings: Box<QuotedSettings>,
}

impl Refusal {
    pub fn lines(&self) -> Vec<ExplanationLine> {
        self.statements
            .iter()
            .map(|statement| statement.line(&self.settings))
            .collect()
    }

    /// The lines, without saying that the project needs `root`. It is for a caller that added that
    /// root itself, to ask a question. A line that says that no release meets it is kept.
    pub fn lines_without(&self, root: &Requirement) -> Vec<ExplanationLine> {
        self.statements
            .iter()
            .filter_map(|statement| statement.clone().without_root(root))
            .map(|statement| statement.line(&self.settings))
            .collect()
    }

    /// The lines as a table of two columns.
    pub fn body(&self) -> String {
        let lines = self.lines();
        let width = lines
            .iter()
            .map(|line| line.subject.chars().count())
            .filter(|&width| width <= MAX_SUBJECT_WIDTH)
            .max()
            .unwrap_or(0);
        let rows = lines
            .iter()
            .map(|line| format!("{:width$}  {}", line.subject, line.predicate));
        text::join(rows, "\n")
    }

    /// Does any of the lines blame the version of Python?
    pub fn mentions_python(&self) -> bool {
        self.statements
            .iter()
            .any(ExplanationStatement::mentions_python)
    }

    /// Was any build passed over for a reason that passes `test`?
    pub fn has_rejection(&self, test: impl Fn(&Rejection) -> bool) -> bool {
        self.passed_over
            .iter()
            .filter_map(|candidate| candidate.rejection.as_ref())
            .any(test)
    }
}
