//! Signals to a gpuenv that is running other programs.

use std::os::unix::process::ExitStatusExt;

use rustix::process::Signal;

use super::paused::*;
use crate::support::*;

const INSTALL: &str = "\"$GPUENV\" install";

fn assert_build_ends_with(signal: Signal) {
    let (_server, project) = needing_a_paused_build();
    let mut install = start(&project, INSTALL);
    let processes = paused_processes(&project);
    send(&install, signal);
    assert_eq!(install.wait().unwrap().signal(), Some(signal.as_raw()));
    assert!(!processes.iter().any(|pid| is_running(pid)));
}

#[test]
fn sigterm_ends_a_build_with_all_that_it_started() {
    assert_build_ends_with(Signal::TERM);
}

#[test]
fn sigint_ends_a_build_with_all_that_it_started() {
    assert_build_ends_with(Signal::INT);
}

#[test]
fn sighup_ends_a_build_with_all_that_it_started() {
    assert_build_ends_with(Signal::HUP);
}

#[test]
fn a_build_does_not_outlive_a_gpuenv_that_was_killed() {
    let (_server, project) = needing_a_paused_build();
    let mut install = start(&project, INSTALL);
    let processes = paused_processes(&project);
    send(&install, Signal::KILL);
    install.wait().unwrap();
    wait_until(|| !processes.iter().any(|pid| is_running(pid)));
}

#[test]
fn a_build_under_nohup_survives_sighup() {
    let (_server, project) = needing_a_paused_build();
    let install = start(&project, &format!("nohup {INSTALL}"));
    paused_processes(&project);
    send(&install, Signal::HUP);
    resume(&project);
    outcome(install).ok().says("+ lib 1");
}

#[test]
fn sigterm_ends_git_with_what_it_started() {
    let server = index([]);
    let project = Project::needing(&server, "paper @ git+file:///repo");
    let hang = "sleep 100 & echo $$ $! > ~/starting; mv ~/starting ~/started; wait";
    project.script("../bin/git", hang);
    let mut resolve = start(&project, "\"$GPUENV\" resolve");
    let processes = paused_processes(&project);
    send(&resolve, Signal::TERM);
    resolve.wait().unwrap();
    assert!(!processes.iter().any(|pid| is_running(pid)));
}

/// Runs `gpuenv install` on a terminal, types `keys` at the prompt `Password:`, and prints the status.
fn install_on_a_terminal(project: &Project, keys: &str) -> Ran {
    let script = format!(
        "import os, pty
pid, terminal = pty.fork()
if pid == 0:
    os.execlp('env', 'env', '--default-signal', os.environ['GPUENV'], 'install')
try:
    while output := os.read(terminal, 4096):
        if b'Password:' in output:
            os.write(terminal, b'{keys}')
except OSError:
    pass
print('status', os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))"
    );
    project.write("../type.py", script);
    project.shell("timeout 50 python3 ../type.py").ok()
}

fn needing_a_build_that_asks() -> (Server, Project) {
    let server = index([backend()]);
    let ask = "import getpass; assert getpass.getpass('Password:') == 'open'";
    publish(&server, "old", &[], ask);
    let project = Project::needing(&server, "old");
    (server, project)
}

#[test]
fn a_build_can_ask_for_a_password_on_the_terminal() {
    let (_server, project) = needing_a_build_that_asks();
    install_on_a_terminal(&project, r"open\n").says("status 0");
}

#[test]
fn ctrl_c_on_a_terminal_ends_gpuenv_by_that_signal() {
    let (_server, project) = needing_a_build_that_asks();
    install_on_a_terminal(&project, r"\x03").says("status -2");
}

/// Sends `signal` to a gpuenv whose terminal stays open, and waits for all of its build to end.
fn assert_build_on_a_terminal_ends_with(signal: Signal) {
    let (_server, project) = needing_a_paused_build();
    let in_terminal = "import pty
pty.spawn(['sh', '-c', '\"$GPUENV\" install & echo $! > ../pid; until [ -e ~/go ]; do sleep 0.1; done'])";
    project.write("../terminal.py", in_terminal);
    let terminal = start(&project, "timeout 100 python3 ../terminal.py < /dev/null");
    let processes = paused_processes(&project);
    let kill = format!("kill -{} $(cat ../pid)", signal.as_raw());
    project.shell(&kill).ok();
    wait_until(|| !processes.iter().any(|pid| is_running(pid)));
    resume(&project);
    outcome(terminal);
}

#[test]
fn sigterm_ends_the_orphans_of_a_build_on_a_terminal() {
    assert_build_on_a_terminal_ends_with(Signal::TERM);
}

#[test]
fn a_build_on_a_terminal_does_not_outlive_a_gpuenv_that_was_killed() {
    assert_build_on_a_terminal_ends_with(Signal::KILL);
}
