//! Sees to it that no child, and nothing that a child has started, outlives an interrupted gpuenv.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::signals::{self, Deferral};
use crate::disk::ProcessId;

/// How long programs have to exit after `SIGTERM`, before they are killed.
const GRACE_PERIOD: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

static CHILDREN: Mutex<Vec<Pid>> = Mutex::new(Vec::new());

/// A child's place among those that a signal to gpuenv ends.
pub struct Supervision {
    child: Pid,
    _deferral: Deferral,
}

impl Supervision {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        end_with_parent(command);
        let deferral = Deferral::start();
        // Holding the list keeps another thread from ending gpuenv before the child is on it.
        let mut children = children();
        let child = command.spawn()?;
        let supervision = Self {
            child: Pid::from_child(&child),
            _deferral: deferral,
        };
        children.push(supervision.child);
        Ok((child, supervision))
    }

    /// Ends the child and all that it has started.
    pub fn end(&self) {
        end_families(&[self.child]);
    }
}

impl Drop for Supervision {
    fn drop(&mut self) {
        die_if_signalled();
        children().retain(|child| *child != self.child);
    }
}

/// If a signal has been put off, ends every child and then gpuenv.
pub fn die_if_signalled() {
    if let Some(signal) = signals::received() {
        let children = children();
        end_families(&children);
        signals::die_of(signal);
    }
}

/// Ends a program that another gpuenv started on this host, with all that it has started.
pub fn end_family(head: &ProcessId) {
    if let Some(pid) = head.running_pid() {
        end_families(&[pid]);
    }
}

/// Keeps whatever the program starts traceable to it, even once a parent in between has exited.
///
/// It adopts such orphans, and leads a process group. On a terminal it stays in gpuenv's group:
/// only that gets Ctrl-Z, and may ask for a password.
pub fn keep_family_together(command: &mut Command) {
    adopt_orphans(command);
    if std::fs::File::open("/dev/tty").is_err() {
        command.process_group(0);
    }
}

#[cfg(target_os = "linux")]
fn adopt_orphans(command: &mut Command) {
    use rustix::process::{getpid, set_child_subreaper};

    let ask_kernel = || {
        let _ = set_child_subreaper(Some(getpid()));
        Ok(())
    };
    // SAFETY: the closure makes two system calls, and allocates nothing.
    unsafe { command.pre_exec(ask_kernel) };
}

#[cfg(not(target_os = "linux"))]
fn adopt_orphans(_: &mut Command) {}

fn children() -> MutexGuard<'static, Vec<Pid>> {
    CHILDREN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn end_families(children: &[Pid]) {
    // They are listed first, since a process whose parent has died can no longer be traced to it.
    let mut members = ProcessId::families(children);
    // `srun` withdraws its job on `SIGTERM`, and git removes its lock files.
    send(Signal::TERM, children, &members);
    send(Signal::CONT, children, &members);
    wait_for(&members);
    members.extend(ProcessId::families(children));
    send(Signal::KILL, children, &members);
    wait_for(&members);
}

fn send(signal: Signal, children: &[Pid], members: &[ProcessId]) {
    // Without /proc there are no members, and the children's groups are all that is known.
    if members.is_empty() {
        for &child in children {
            let _ = kill_process_group(child, signal).or_else(|_| kill_process(child, signal));
        }
    }
    for pid in members.iter().filter_map(ProcessId::running_pid) {
        let _ = kill_process(pid, signal);
    }
}

/// A process that is stuck in a driver may never die, so this gives up after the grace period.
fn wait_for(members: &[ProcessId]) {
    let started = Instant::now();
    let is_running = |member: &ProcessId| member.running_pid().is_some();
    while members.iter().any(is_running) && started.elapsed() < GRACE_PERIOD {
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// Has the kernel send the program `SIGTERM` if gpuenv is killed. It also does if the thread that
/// started the program ends, so that thread must wait for it.
#[cfg(target_os = "linux")]
fn end_with_parent(command: &mut Command) {
    use rustix::process::{getpid, getppid, set_parent_process_death_signal};

    let parent = getpid();
    let ask_kernel = move || {
        let _ = set_parent_process_death_signal(Some(Signal::TERM));
        // gpuenv may have been killed before the kernel was asked.
        if getppid() == Some(parent) {
            Ok(())
        } else {
            Err(rustix::io::Errno::SRCH.into())
        }
    };
    // SAFETY: the closure makes two system calls, and allocates nothing.
    unsafe { command.pre_exec(ask_kernel) };
}

#[cfg(not(target_os = "linux"))]
fn end_with_parent(_: &mut Command) {}
