//! Results go to standard output, and all else to standard error. Every text passes through here, and loses any
//! control characters on the way.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use serde_json::{Value, json};

use crate::error::{Error, ErrorKind};
use crate::model::Warning;
use crate::text;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// Text that is safe to print, with its styles.
#[derive(Default, Clone)]
pub struct Line {
    text: String,
    width: usize,
}

impl Line {
    pub fn new(style: Style, text: impl Display) -> Self {
        Self::default().and(style, text)
    }

    pub fn and(self, style: Style, text: impl Display) -> Self {
        let text = text::printable(&text.to_string());
        Self {
            width: self.width + text.chars().count(),
            text: format!("{}{style}{text}{style:#}", self.text),
        }
    }

    /// `label: text`, with the text's later lines indented to match.
    pub fn labelled(indent: usize, style: Style, label: &str, text: &str) -> Self {
        let text = text.replace('\n', &format!("\n{:1$}", "", indent + label.len() + 2));
        Self::new(PLAIN, " ".repeat(indent))
            .and(style, format!("{label}:"))
            .and(PLAIN, format!(" {text}"))
    }
}

impl<T: Display> From<T> for Line {
    fn from(text: T) -> Self {
        Self::new(PLAIN, text)
    }
}

/// Rows with their columns lined up.
pub fn table(indent: usize, rows: &[Vec<Line>]) -> Vec<Line> {
    let width = |column: usize| {
        rows.iter()
            .filter(|row| row.len() > column + 1)
            .map(|row| row[column].width)
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0))
        .map(width)
        .collect();
    let line = |row: &Vec<Line>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| {
            format!(
                "{}{:2$}",
                cell.text,
                "",
                (width + 2).saturating_sub(cell.width)
            )
        });
        Line {
            text: format!("{:indent$}{}", "", cells.collect::<String>().trim_end()),
            width: 0,
        }
    };
    rows.iter().map(line).collect()
}

#[derive(Debug, Clone, Copy)]
pub struct Output {
    pub json: bool,
    pub quiet: bool,
}

// A reader that has gone away, as `head` does, is no error.
impl Output {
    /// A result in words. With `--json`, nothing.
    pub fn say(self, line: impl Into<Line>) {
        if !self.json {
            let _ = writeln!(anstream::stdout(), "{}", line.into().text);
        }
    }

    pub fn say_all(self, lines: impl IntoIterator<Item = Line>) {
        lines.into_iter().for_each(|line| self.say(line));
    }

    /// The result with `--json`. Otherwise nothing.
    pub fn object(self, value: impl FnOnce() -> serde_json::Value) {
        if self.json {
            // JSON escapes only the first 32 control characters by itself.
            let escape = |c: char| {
                if text::printable(c.encode_utf8(&mut [0; 4])).starts_with(c) {
                    c.to_string()
                } else {
                    format!("\\u{:04x}", u32::from(c))
                }
            };
            let _ = writeln!(
                std::io::stdout(),
                "{}",
                format!("{:#}", value())
                    .chars()
                    .map(escape)
                    .collect::<String>()
            );
        }
    }

    /// A message that is not the result.
    pub fn tell(self, line: impl Into<Line>) {
        if !self.quiet {
            let _ = writeln!(anstream::stderr(), "{}", line.into().text);
        }
    }

    pub fn warn<'a>(self, warnings: impl IntoIterator<Item = &'a Warning>) {
        warnings
            .into_iter()
            .for_each(|warning| self.tell(Line::labelled(0, YELLOW, "warning", &warning.message)));
    }

    pub fn error(self, error: &Error) {
        let loud = Self {
            quiet: false,
            ..self
        };
        let message = text::without_credentials(&error.message);
        let (headline, body) = message.split_once('\n').unwrap_or((&message, ""));
        loud.tell(Line::new(RED, "error:").and(BOLD, format!(" {headline}")));
        body.lines()
            .for_each(|line| loud.tell(format!("  {line}").trim_end()));
        if !error.hints.is_empty() && !body.is_empty() {
            loud.tell("");
        }
        error.hints.iter().for_each(|hint| {
            loud.tell(Line::labelled(
                2,
                CYAN,
                "hint",
                &text::without_credentials(hint),
            ))
        });
    }

    pub fn fail(self, error: &Error) -> ExitCode {
        self.error(error);
        self.object(|| json!({ "error": error_json(error) }));
        exit_code(error)
    }

    /// What clap has to say: help, the version, or a mistake.
    pub fn usage(self, error: &clap::Error) -> ExitCode {
        if !error.use_stderr() {
            let _ = error.print();
            return ExitCode::SUCCESS;
        }
        let message = text::without_credentials(error.render().to_string().trim_end());
        self.tell(&message);
        self.object(
            || json!({ "error": error_json(&Error::usage(message.trim_start_matches("error: "))) }),
        );
        2.into()
    }
}

pub fn error_json(error: &Error) -> serde_json::Value {
    let hints: Vec<_> = error
        .hints
        .iter()
        .map(|hint| text::without_credentials(hint))
        .collect();
    json!({ "code": error.code, "message": text::without_credentials(&error.message), "hints": hints })
}

pub fn exit_code(error: &Error) -> ExitCode {
    ExitCode::from(match error.kind {
        ErrorKind::Refusal => 1,
        ErrorKind::Input => 2,
        ErrorKind::System => 3,
    })
}

/// A JSON object with the fields of another added.
pub fn with(mut object: Value, more: Value) -> Value {
    object
        .as_object_mut()
        .into_iter()
        .zip(more.as_object())
        .for_each(|(object, more)| object.extend(more.clone()));
    object
}
