//! The output streams: results go to standard output, and all else to standard error.
//!
//! A result that cannot be written fails the command once it is over, so that its work is not left
//! half done. A reader that has gone away, as `head` does, is no failure.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, IntoRawFd};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anstream::{AutoStream, ColorChoice};
use serde::Serialize;

use super::raised;
use super::styled::{Line, YELLOW};
use crate::commands::warnings::Warnings;
use crate::error::{Error, ErrorCode, Result};
use crate::model::Warning;
use crate::text;

static STDOUT: Mutex<Stdout> = Mutex::new(Stdout::Unused);

enum Stdout {
    Unused,
    /// A copy of the descriptor, since `io::Stdout` hides that one is not open for writing.
    Open(File),
    Failed(io::Error),
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Output {
    pub json: bool,
    pub quiet: bool,
    pub verbose: bool,
    /// Set for what comes before `run`'s command, which alone has standard output.
    pub is_aside: bool,
}

impl Output {
    /// Prints a line of the result, unless `--json` was given.
    pub fn line(self, line: impl Into<Line>) {
        if self.is_aside {
            self.status(line);
        } else if !self.json {
            write_styled(&format!("{}\n", line.into().ansi()));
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
            write_stdout(&format!("{}\n", render_json(&object())));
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
        let line = text::redact_credentials(line.into().ansi());
        let _ = writeln!(anstream::stderr(), "{line}");
    }

    pub fn notable_warnings(self, warnings: &Warnings) {
        self.warnings(if self.verbose {
            &warnings.all
        } else {
            &warnings.notable
        });
    }

    pub fn warnings(self, warnings: &[Warning]) {
        for warning in warnings {
            self.status(Line::labelled(0, YELLOW, "warning", &warning.message));
        }
    }
}

/// Writes to standard output, with the styles only if it shows them.
pub fn write_styled(ansi: &str) {
    match AutoStream::choice(&io::stdout()) {
        ColorChoice::Never => write_stdout(&anstream::adapter::strip_str(ansi).to_string()),
        _ => write_stdout(ansi),
    }
}

fn write_stdout(text: &str) {
    let mut stdout = stdout();
    if let Stdout::Unused = *stdout {
        *stdout = match io::stdout().as_fd().try_clone_to_owned() {
            Ok(descriptor) => Stdout::Open(descriptor.into()),
            Err(error) => Stdout::Failed(error),
        };
    }
    if let Stdout::Open(file) = &mut *stdout
        && let Err(error) = file.write_all(text.as_bytes())
    {
        *stdout = Stdout::Failed(error);
    }
}

/// Fails if any of the result was lost.
pub fn finish() -> Result<()> {
    let outcome = match std::mem::replace(&mut *stdout(), Stdout::Unused) {
        Stdout::Unused => Ok(()),
        Stdout::Open(file) => close(file),
        Stdout::Failed(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        Stdout::Failed(error) => Err(error),
    };
    outcome.map_err(|error| {
        let mut error = Error::from(error).about("cannot write to standard output");
        if error.code == ErrorCode::DiskFull {
            error.hints = vec!["free some space there, or send the output elsewhere".to_owned()];
        }
        error
    })
}

/// NFS reports a full disk only here, and dropping a `File` would ignore that.
fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor is owned, and is not used again.
    match unsafe { libc::close(file.into_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

fn stdout() -> MutexGuard<'static, Stdout> {
    STDOUT.lock().unwrap_or_else(PoisonError::into_inner)
}

fn render_json(object: &impl Serialize) -> String {
    // Going through a `Value` sorts the keys.
    let value = serde_json::to_value(object).expect("every key of a JSON form is a string");
    let value = raised::add_to(value);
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
