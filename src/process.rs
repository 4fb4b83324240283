//! Other programs, run with a time limit. Their output goes to files, so that no thread is needed to drain it.

use std::io::{self, Read, Seek};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

/// The most output that is read back, from its end.
const KEPT: u64 = 16 << 20;

pub struct Running {
    child: Child,
    outputs: [std::fs::File; 2],
    started: Instant,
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

    /// The last lines of its errors, or failing that of its output.
    pub fn last_lines(&self, lines: usize) -> String {
        let said = if self.stderr.trim().is_empty() {
            &self.stdout
        } else {
            &self.stderr
        };
        let all: Vec<_> = said.trim().lines().collect();
        all[all.len().saturating_sub(lines)..].join("\n")
    }
}

fn sink() -> io::Result<std::fs::File> {
    #[cfg(target_os = "linux")]
    if let Ok(memory) = rustix::fs::memfd_create("output", rustix::fs::MemfdFlags::CLOEXEC) {
        return Ok(memory.into());
    }
    tempfile::tempfile()
}

/// With `merge`, errors go to the same place as output, in order.
pub fn start(command: &mut Command, merge: bool) -> io::Result<Running> {
    let outputs = [sink()?, sink()?];
    command
        .stdin(Stdio::null())
        .stdout(outputs[0].try_clone()?)
        .stderr(outputs[usize::from(!merge)].try_clone()?);
    match command.spawn() {
        Ok(child) => Ok(Running {
            child,
            outputs,
            started: Instant::now(),
        }),
        Err(error) => Err(io::Error::new(
            error.kind(),
            format!("cannot start {}: {error}", command.get_program().display()),
        )),
    }
}

pub fn run(command: &mut Command, limit: Duration) -> io::Result<Finished> {
    start(command, false)?.finish(limit)
}

impl Running {
    pub fn finish(mut self, limit: Duration) -> io::Result<Finished> {
        let status = self.wait_until(self.started, limit)?;
        if status.is_none() {
            // `srun` withdraws its job when it is asked to stop, and not when it is killed.
            let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
            if self
                .wait_until(Instant::now(), Duration::from_secs(2))?
                .is_none()
            {
                // A process that is stuck in a driver may never die, so it is not waited for.
                let _ = self.child.kill();
            }
        }
        let read = |file: &mut std::fs::File| {
            let mut bytes = Vec::new();
            file.seek(io::SeekFrom::Start(
                file.metadata()?.len().saturating_sub(KEPT),
            ))?;
            file.take(KEPT).read_to_end(&mut bytes)?;
            Ok::<_, io::Error>(String::from_utf8_lossy(&bytes).into_owned())
        };
        let [stdout, stderr] = &mut self.outputs;
        Ok(Finished {
            status,
            stdout: read(stdout)?,
            stderr: read(stderr)?,
        })
    }

    fn wait_until(&mut self, since: Instant, limit: Duration) -> io::Result<Option<ExitStatus>> {
        loop {
            let status = self.child.try_wait()?;
            if status.is_some() || since.elapsed() >= limit {
                return Ok(status);
            }
            std::thread::sleep(
                (since.elapsed() / 20).clamp(Duration::from_millis(1), Duration::from_millis(50)),
            );
        }
    }
}
