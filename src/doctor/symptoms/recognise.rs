//! Finding the known errors among the lines of a text.

use super::pattern::{Match, any_matches};
use super::table::{Circumstance, ErrorTable, KnownError};
use crate::doctor::check_context::CheckContext;

/// Under this limit on memory, the limit is the likeliest cause of "out of memory".
const SMALL_MEMORY_LIMIT: u64 = 4 << 30;

/// A log may repeat an error for each of thousands of workers, or name as many libraries.
const MAX_SYMPTOMS_PER_ERROR: usize = 8;

/// A known error, where a text shows it.
pub struct Symptom<'a> {
    pub error: &'a KnownError,
    /// The index of its line.
    pub line: usize,
    /// CUDA's number for it, if the line gives that.
    pub number: Option<u16>,
    pub found: Match,
}

/// Each error once for each set of its pattern's groups, in the order of the text.
pub fn symptoms<'a>(
    table: &'a ErrorTable,
    context: &CheckContext,
    lines: &[&str],
) -> Vec<Symptom<'a>> {
    let possible: Vec<_> = table
        .errors
        .iter()
        .filter(|error| is_possible(error, context, lines))
        .collect();
    let mut symptoms: Vec<Symptom> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let number = table.numbered.iter().find_map(|form| form.number(line));
        let mut errors = possible.iter();
        let Some(symptom) = errors.find_map(|error| symptom(error, index, line, number)) else {
            continue;
        };
        let earlier: Vec<_> = symptoms
            .iter()
            .filter(|other| std::ptr::eq(other.error, symptom.error))
            .collect();
        let is_repeated = |other: &&Symptom| other.found.groups == symptom.found.groups;
        if earlier.len() < MAX_SYMPTOMS_PER_ERROR && !earlier.iter().any(is_repeated) {
            symptoms.push(symptom);
        }
    }
    symptoms
}

fn symptom<'a>(
    error: &'a KnownError,
    index: usize,
    line: &str,
    number: Option<u16>,
) -> Option<Symptom<'a>> {
    let number = number.filter(|number| error.numbers.contains(number));
    let found = error.patterns.iter().find_map(|pattern| pattern.find(line));
    if number.is_none() && found.is_none() {
        return None;
    }
    Some(Symptom {
        error,
        line: index,
        number,
        found: found.unwrap_or_default(),
    })
}

fn is_possible(error: &KnownError, context: &CheckContext, lines: &[&str]) -> bool {
    let limits = &context.limits;
    let suits_machine = match error.only {
        None => true,
        // A report that lists no GPU may be from a machine with any number.
        Some(Circumstance::SeveralGpus) => context.machine.devices.len() != 1,
        Some(Circumstance::SmallMemoryLimit) => {
            limits.address_space.is_none()
                && limits
                    .memory
                    .is_some_and(|limit| limit.value < SMALL_MEMORY_LIMIT)
        }
    };
    let when = error.when.as_ref();
    suits_machine && when.is_none_or(|when| lines.iter().any(|line| when.is_match(line)))
}

/// The line that best stands for an error that the table lacks: the last that names an exception,
/// else the last that reads like an error.
pub fn unknown_error<'t>(table: &ErrorTable, lines: &[&'t str]) -> Option<&'t str> {
    let is_known = |line: &str| {
        let mut errors = table.errors.iter();
        errors.any(|error| any_matches(&error.patterns, line))
    };
    let unknown = lines.iter().copied().filter(|line| {
        any_matches(&table.error_words, line)
            && !any_matches(&table.not_errors, line)
            && !is_known(line)
    });
    unknown.max_by_key(|line| line.contains("Error: "))
}
