//! A build that waits until the test lets it go on.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// Starts two programs, of which one is orphaned and deaf to `SIGTERM`. Then writes their ids and its
/// own to `~/started`, and waits for `~/go`.
const PAUSE: &str = r#"
import os, subprocess, time
home = os.environ['HOME']
if not os.path.exists(f'{home}/go'):
    compiler = subprocess.Popen(['sleep', '100'])
    script = "trap '' TERM; sleep 100 > /dev/null & echo $!"
    orphan = int(subprocess.check_output(script, shell=True))
    with open(f'{home}/starting', 'w') as file:
        file.write(f'{os.getpid()} {compiler.pid} {orphan}')
    os.rename(f'{home}/starting', f'{home}/started')
    while not os.path.exists(f'{home}/go') and compiler.poll() is None:
        time.sleep(0.02)
    if os.path.exists(f'{home}/go'):
        compiler.kill()
        os.kill(orphan, 9)
"#;

/// Fails the test unless `condition` comes to hold.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(
            started.elapsed() < Duration::from_secs(50),
            "waited in vain"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn is_running(pid: &str) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"));
    stat.is_ok_and(|stat| !stat.contains(") Z "))
}

/// Starts a shell command without a terminal, and with no signal ignored.
pub fn start(project: &Project, command: &str) -> Child {
    project
        .command(&format!("exec setsid env --default-signal {command}"))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

pub fn send(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

pub fn outcome(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

/// A locked project that needs the folder `lib`, whose build pauses.
pub fn needing_a_paused_build() -> (Server, Project) {
    let server = index([backend()]);
    let project = Project::needing(&server, "lib @ ./lib");
    source_tree(&project, "lib", "lib", "1", &[]);
    let metadata = "[project]\nname = 'lib'\nversion = '1'";
    project
        .write("lib/pyproject.toml", format!("{BUILD_SYSTEM}{metadata}"))
        .write("lib/setup.py", PAUSE)
        .run("resolve")
        .ok();
    (server, project)
}

/// Waits for the build to pause, and returns the ids of its backend, its compiler and its orphan.
pub fn paused_processes(project: &Project) -> Vec<String> {
    wait_until(|| project.path("../home/started").exists());
    let started = project.read("../home/started");
    started.split_whitespace().map(str::to_owned).collect()
}

pub fn resume(project: &Project) {
    project.write("../home/go", "");
}
