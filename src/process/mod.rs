//! Runs other programs with a time limit, and captures their output.
//!
//! The output goes to files and not to pipes, so that no thread is needed to drain it. A signal
//! that ends gpuenv first ends the programs, with all that they have started.

mod children;
mod signals;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::Pid;

use children::{Supervision, die_if_signalled};
pub use children::{end_family, keep_family_together};

use crate::disk::ProcessId;

/// How much of an output is read back, from its end.
const MAX_OUTPUT_BYTES: u64 = 16 << 20;
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(1);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Where a program's standard error goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stderr {
    Separate,
    /// Into standard output, in the order in which the two were written.
    Merged,
}

/// Runs a program until it exits, or until `limit` has passed.
pub fn run(command: &mut Command, limit: Duration) -> io::Result<Finished> {
    spawn(command, Stderr::Separate)?.finish(limit)
}

/// Starts a program with nothing on its standard input.
pub fn spawn(command: &mut Command, stderr_mode: Stderr) -> io::Result<Running> {
    let stdout = capture_file()?;
    let stderr = capture_file()?;
    let stderr_destination = match stderr_mode {
        Stderr::Separate => &stderr,
        Stderr::Merged => &stdout,
    };
    command
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr_destination.try_clone()?);
    let (child, supervision) = Supervision::spawn(command).map_err(|error| {
        let program = command.get_program().display();
        io::Error::new(error.kind(), format!("cannot start {program}: {error}"))
    })?;
    Ok(Running {
        child,
        supervision,
        stdout,
        stderr,
        started: Instant::now(),
    })
}

pub struct Running {
    child: Child,
    supervision: Supervision,
    stdout: File,
    stderr: File,
    started: Instant,
}

impl Running {
    /// `None` where there is no /proc.
    pub fn id(&self) -> Option<ProcessId> {
        ProcessId::of(Pid::from_child(&self.child))
    }

    /// Waits for the program, and stops it once `limit` has passed since it started.
    pub fn finish(mut self, limit: Duration) -> io::Result<Finished> {
        let status = self.wait(limit)?;
        if status.is_none() {
            self.supervision.end();
            self.child.try_wait()?;
        }
        Ok(Finished {
            status,
            stdout: read_tail(&mut self.stdout)?,
            stderr: read_tail(&mut self.stderr)?,
        })
    }

    /// Waits for the program, and stops it as soon as `check` fails, which is tried every second.
    pub fn finish_while(mut self, check: impl Fn() -> io::Result<()>) -> io::Result<Finished> {
        while self
            .wait(self.started.elapsed() + CHECK_INTERVAL)?
            .is_none()
        {
            if let Err(error) = check() {
                self.finish(Duration::ZERO)?;
                return Err(error);
            }
        }
        self.finish(Duration::MAX)
    }

    /// The exit status, or `None` if the program still runs `limit` after it started.
    fn wait(&mut self, limit: Duration) -> io::Result<Option<ExitStatus>> {
        let since = self.started;
        loop {
            die_if_signalled();
            let status = self.child.try_wait()?;
            if status.is_some() || since.elapsed() >= limit {
                return Ok(status);
            }
            // Sleeping for a twentieth of the time so far delays the answer by about 5% at most.
            let interval = since.elapsed() / 20;
            std::thread::sleep(interval.clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL));
        }
    }
}

pub struct Finished {
    /// `None` if it was stopped at the time limit.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// The last lines of its standard error, or of its standard output if it wrote no errors.
    pub fn last_lines(&self, count: usize) -> String {
        let output = if self.stderr.trim().is_empty() {
            &self.stdout
        } else {
            &self.stderr
        };
        last_lines(output, count)
    }
}

pub fn last_lines(output: &str, count: usize) -> String {
    let lines: Vec<_> = output.trim().lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

/// A file without a name. It is in memory where possible, so that it needs no writable disk.
fn capture_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    if let Ok(memory) = rustix::fs::memfd_create("output", rustix::fs::MemfdFlags::CLOEXEC) {
        return Ok(memory.into());
    }
    tempfile::tempfile()
}

fn read_tail(file: &mut File) -> io::Result<String> {
    let start = file.metadata()?.len().saturating_sub(MAX_OUTPUT_BYTES);
    file.seek(SeekFrom::Start(start))?;
    let mut bytes = Vec::new();
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str, stderr: Stderr) -> Finished {
        let running = spawn(Command::new("sh").args(["-c", script]), stderr).unwrap();
        running.finish(Duration::MAX).unwrap()
    }

    #[test]
    fn merged_errors_keep_their_place_in_the_output() {
        let finished = shell("echo 1; echo 2 >&2; echo 3", Stderr::Merged);
        assert_eq!(finished.stdout, "1\n2\n3\n");
    }

    #[test]
    fn the_last_lines_are_those_of_the_errors() {
        let finished = shell("printf '1\n2\n3\n' >&2; echo 4", Stderr::Separate);
        assert_eq!(finished.last_lines(2), "2\n3");
    }

    #[test]
    fn without_errors_the_last_lines_are_those_of_the_output() {
        assert_eq!(shell("echo 1", Stderr::Separate).last_lines(2), "1");
    }

    #[test]
    fn a_program_that_is_stopped_at_the_limit_has_no_status() {
        let finished = run(Command::new("sleep").arg("600"), Duration::ZERO).unwrap();
        assert_eq!(finished.status, None);
    }

    #[test]
    fn a_program_that_cannot_start_is_named() {
        let error = run(&mut Command::new("/no/such/program"), Duration::MAX).err();
        let message = error.unwrap().to_string();
        assert!(message.starts_with("cannot start /no/such/program: "));
    }
}
