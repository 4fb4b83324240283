//! Errors, and the exit codes that go with them.

use std::process::ExitCode;

use crate::cli::json;
use crate::cli::output::{self, Output};
use crate::cli::styled::{BOLD, CYAN, Line, RED};
use crate::error::{Error, ErrorKind};
use crate::text;

/// The exit code for "the answer is no".
pub const REFUSED: u8 = 1;
const BAD_INPUT: u8 = 2;
const SYSTEM_FAILED: u8 = 3;

pub fn exit_code(error: &Error) -> ExitCode {
    ExitCode::from(match error.kind {
        ErrorKind::Refusal => REFUSED,
        ErrorKind::Input => BAD_INPUT,
        ErrorKind::System => SYSTEM_FAILED,
    })
}

/// Prints the error that ends the command.
pub fn failure(output: Output, error: &Error) -> ExitCode {
    message(output, error);
    output.json(|| json::Failure::new(error));
    exit_code(error)
}

/// Prints an error to standard error only.
pub fn message(output: Output, error: &Error) {
    for line in lines(error) {
        output.stderr(line);
    }
}

fn lines(error: &Error) -> Vec<Line> {
    let message = text::redact_credentials(&error.message);
    let (headline, body) = message.split_once('\n').unwrap_or((&message, ""));
    let mut lines = vec![Line::new(RED, "error:").and(BOLD, format!(" {headline}"))];
    for line in body.lines() {
        lines.push(format!("  {line}").trim_end().into());
    }
    if !error.hints.is_empty() && !body.is_empty() {
        lines.push(Line::default());
    }
    for hint in &error.hints {
        let hint = text::redact_credentials(hint);
        lines.push(Line::labelled(2, CYAN, "hint", &hint));
    }
    lines
}

/// Prints what clap has to say: help, the version, or a mistake in the arguments.
pub fn usage(output: Output, error: &clap::Error) -> ExitCode {
    if !error.use_stderr() {
        output::write_styled(&error.render().ansi().to_string());
        return ExitCode::SUCCESS;
    }
    let message = text::redact_credentials(error.render().to_string().trim_end());
    output.stderr(&message);
    // clap offers its message only with the label in front.
    let error = Error::usage(message.trim_start_matches("error: "));
    output.json(|| json::Failure::new(&error));
    exit_code(&error)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::styled::unstyled;

    #[test]
    fn hints_follow_a_one_line_error_directly() {
        let error = Error::usage("no").hint("try this");
        assert_eq!(unstyled(&lines(&error)), ["error: no", "  hint: try this"]);
    }

    #[test]
    fn details_are_indented_and_set_apart_from_the_hints() {
        let error = Error::usage("no\n\nbecause").hint("try this");
        assert_eq!(
            unstyled(&lines(&error)),
            ["error: no", "", "  because", "", "  hint: try this"]
        );
    }

    #[test]
    fn credentials_are_redacted_in_the_message_and_the_hints() {
        let url = "https://me:secret@example.org/simple";
        let printed = unstyled(&lines(&Error::usage(url).hint(url))).concat();
        assert_eq!(printed.matches("example.org").count(), 2);
        assert!(!printed.contains("secret"));
    }
}
