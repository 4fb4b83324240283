//! Trying import statements in the environment's Python, in a child process with a time limit.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;

use crate::error::Result;
use crate::process::{self, Finished};
use crate::project::code::Statement;
use crate::text::regex;

pub fn is_identifier(name: &str) -> bool {
    regex!(r"^[A-Za-z_][A-Za-z0-9_]*$").is_match(name)
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// With the exception's type and text.
    Raised(String),
    /// The module that was not found, which may be one that the imported one needs.
    Missing(String),
    Signal(i32),
    /// It ended the process, with this status.
    Exited(i32),
    Hung(Duration),
}

#[derive(Debug, Clone)]
pub struct Failure {
    pub statement: Statement,
    pub cause: Cause,
    /// What it printed, and any traceback.
    pub output: String,
}

/// A line from `try_imports.py`.
#[derive(Deserialize)]
struct Exception {
    summary: String,
    traceback: String,
    missing: Option<String>,
}

/// The statements that fail. Those after one that ends the process are not tried.
pub fn attempt(
    python: &Path,
    statements: &[&Statement],
    timeout: Duration,
) -> Result<Vec<Failure>> {
    // Some packages write a cache into the working folder.
    let folder = tempfile::tempdir().ok();
    let mut command = Command::new(python);
    command.args(["-c", include_str!("try_imports.py")]);
    command.args(statements.iter().map(|statement| statement.argument()));
    command.current_dir(
        folder
            .as_ref()
            .map_or(Path::new("/"), |folder| folder.path()),
    );
    let finished = process::run(&mut command, timeout)?;

    // A `.pth` file may print before the script starts.
    let lines = finished.stdout.lines();
    let mut outcomes =
        lines.filter_map(|line| serde_json::from_str::<Option<Exception>>(line).ok());
    let mut failures = Vec::new();
    for &statement in statements {
        match outcomes.next() {
            Some(None) => {}
            Some(Some(exception)) => failures.push(raised(statement, exception)),
            None => {
                failures.push(ended(statement, &finished, timeout));
                break;
            }
        }
    }
    Ok(failures)
}

fn raised(statement: &Statement, exception: Exception) -> Failure {
    Failure {
        statement: statement.clone(),
        cause: exception
            .missing
            .map_or(Cause::Raised(exception.summary), Cause::Missing),
        output: exception.traceback,
    }
}

fn ended(statement: &Statement, finished: &Finished, timeout: Duration) -> Failure {
    let cause = match finished.status {
        None => Cause::Hung(timeout),
        Some(status) => match status.signal() {
            Some(signal) => Cause::Signal(signal),
            None => Cause::Exited(status.code().unwrap_or_default()),
        },
    };
    Failure {
        statement: statement.clone(),
        cause,
        output: finished.stderr.clone(),
    }
}
