//! An install that is killed.

use std::collections::BTreeSet;
use std::process::{Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::{downloads, is_intact, locked};
use crate::support::*;

const FILES_PER_PACKAGE: usize = 400;

fn start_install(project: &Project) -> Child {
    // If the tests run as a background job, they ignore SIGINT, and a child would inherit that.
    project
        .command("exec env --default-signal=INT \"$GPUENV\" install")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

fn kill(child: &mut Child, signal: Signal) -> ExitStatus {
    kill_process(Pid::from_child(child), signal).unwrap();
    child.wait().unwrap()
}

/// Stops a slow download with `signal` when 60% of it is sent, and installs again.
fn assert_download_resumes_after(signal: Signal) {
    let (server, project) = locked(64);
    server.inject(|_| Some(Fault::BytesPerSecond(4 << 20)));
    let mut install = start_install(&project);
    while downloads(&server, 64) < 0.6 {
        assert!(install.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(2));
    }
    assert!(!kill(&mut install, signal).success());
    assert!(!project.path(".venv").exists());

    project.run("install").ok();
    assert!(is_intact(&project, 64));
    assert!(downloads(&server, 64) <= 1.15, "{}", downloads(&server, 64));
}

/// A wheel with many files, each of which holds the version.
fn release(name: &str, version: u8) -> Wheel {
    let mut wheel = Wheel::new(&format!("{name} {version}"));
    for number in 0..FILES_PER_PACKAGE {
        wheel = wheel.file(&format!("{name}/{number}.txt"), [version]);
    }
    wheel
}

/// The versions that the installed files of `a` and `b` come from. Every file must exist.
fn installed_versions(project: &Project) -> BTreeSet<Vec<u8>> {
    let mut versions = BTreeSet::new();
    for name in ["a", "b"] {
        for number in 0..FILES_PER_PACKAGE {
            let file = project.site().join(format!("{name}/{number}.txt"));
            versions.insert(std::fs::read(file).unwrap());
        }
    }
    versions
}

#[test]
fn a_download_resumes_after_sigkill() {
    assert_download_resumes_after(Signal::KILL);
}

#[test]
fn a_download_resumes_after_ctrl_c() {
    assert_download_resumes_after(Signal::INT);
}

#[test]
fn an_upgrade_that_is_killed_at_any_moment_leaves_the_old_environment_or_the_new() {
    let server = index([
        release("a", 1),
        release("b", 1),
        release("a", 2),
        release("b", 2),
    ]);
    let project = Project::needing(&server, "a==1, b==1");
    let started = Instant::now();
    project.run("install").ok();
    let install_time = started.elapsed();

    let mut killed = 0;
    for step in 0..24 {
        let wanted = 2 - step % 2;
        project.write(
            "gpuenv.toml",
            format!("dependencies = ['a=={wanted}', 'b=={wanted}']"),
        );
        let mut install = start_install(&project);
        std::thread::sleep(install_time * step / 40);
        if !kill(&mut install, Signal::KILL).success() {
            killed += 1;
        }
        let versions = installed_versions(&project);
        assert_eq!(versions.len(), 1);
        project.run("install").ok();
    }
    assert!(killed > 0);

    project.wait_until_there_is_no_trash();
    // Two generations are left, and no stale temporary files.
    let leftovers = "find .gpuenv -mindepth 2 -maxdepth 2 -type d; \
                     find . ../home -name '.gpuenv-tmp-*' ! -path '*/pages-v1/*' \
                     ! -path '*/metadata-v1/*' ! -path '*/interpreters-v1/*'";
    let found = project.shell(leftovers).stdout;
    assert_eq!(found.lines().count(), 2, "{found}");
}
