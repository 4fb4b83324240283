//! The output streams: results go to standard output, and all else to standard error.
//!
//! Errors in writing are ignored, because a reader that has gone away, as `head` does, is no
//! failure of the command.

use std::io::{self, Write};

use serde::Serialize;

use super::styled::{Line, YELLOW};
use crate::model::Warning;
use crate::text;

#[derive(Debug, Clone, Copy)]
pub struct Output {
    pub json: bool,
    pub quiet: bool,
}

impl Output {
    /// Prints a line of the result, unless `--json` was given.
    pub fn line(self, line: impl Into<Line>) {
        if !self.json {
            let _ = writeln!(anstream::stdout(), "{}", line.into().ansi());
        }
    }

    pub fn lines(self, lines: impl IntoIterator<Item = Line>) {
        for line in lines {
            self.line(line);
        }
    }

    /// Prints the result as an object, if `--json` was given.
    pub fn json<T: Serialize>(self, object: impl FnOnce() -> T) {
        if self.json {
            let _ = writeln!(io::stdout(), "{}", render_json(&object()));
        }
    }

    /// Prints a message that is not part of the result, unless `--quiet` was given.
    pub fn status(self, line: impl Into<Line>) {
        if !self.quiet {
            self.stderr(line);
        }
    }

    /// Prints to standard error, even with `--quiet`.
    pub fn stderr(self, line: impl Into<Line>) {
        let _ = writeln!(anstream::stderr(), "{}", line.into().ansi());
    }

    pub fn warnings(self, warnings: &[Warning]) {
        for warning in warnings {
            self.status(Line::labelled(0, YELLOW, "warning", &warning.message));
        }
    }
}

fn render_json(object: &impl Serialize) -> String {
    // Going through a `Value` sorts the keys.
    let value = serde_json::to_value(object).expect("every key of a JSON form is a string");
    // JSON escapes only the first 32 control characters by itself.
    let mut rendered = String::new();
    for character in format!("{value:#}").chars() {
        if is_printable(character) {
            rendered.push(character);
        } else {
            rendered += &format!("\\u{:04x}", u32::from(character));
        }
    }
    rendered
}

fn is_printable(character: char) -> bool {
    text::printable(character.encode_utf8(&mut [0; 4])).starts_with(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_keys_are_sorted() {
        #[derive(Serialize)]
        struct Unsorted {
            b: u8,
            a: u8,
        }
        let rendered = render_json(&Unsorted { b: 1, a: 2 });
        assert_eq!(rendered, "{\n  \"a\": 2,\n  \"b\": 1\n}");
    }

    #[test]
    fn json_escapes_the_control_characters_above_ascii() {
        assert_eq!(render_json(&"a\u{9b}é"), r#""a\u009bé""#);
    }
}
