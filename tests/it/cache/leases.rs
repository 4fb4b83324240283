//! Leases that are held for longer than their term.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::process::Signal;

use crate::sources::paused::*;
use crate::support::*;

/// Every lease of the project, its mirrors and its cache.
fn leases(project: &Project) -> Vec<PathBuf> {
    let found = project
        .shell("find \"$PWD\" ~ -type f -name '*lease'")
        .stdout;
    assert!(!found.is_empty());
    found.lines().map(PathBuf::from).collect()
}

fn make_old(file: &Path) {
    let file = File::open(file).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
}

fn assert_are_renewed(files: &[PathBuf]) {
    files.iter().for_each(|file| make_old(file));
    let modified = |file: &PathBuf| file.metadata().unwrap().modified().unwrap();
    wait_until(|| files.iter().map(modified).min() > Some(SystemTime::UNIX_EPOCH));
}

fn assert_renews_during_a_build(project: &Project, limits: &str) {
    let command = format!("bash -c '{limits} exec \"$GPUENV\" install'");
    let install = start(project, &command);
    paused_processes(project);
    assert_are_renewed(&leases(project));
    resume(project);
    outcome(install).ok();
}

#[test]
fn leases_are_renewed_during_a_build() {
    let (_server, project) = needing_a_paused_build();
    assert_renews_during_a_build(&project, "");
}

#[test]
#[ignore = "needs root"]
fn leases_are_renewed_without_a_thread_where_processes_are_few() {
    require_root();
    let (_server, mut project) = needing_a_paused_build();
    // `ulimit -u` counts all of a user's processes, and this user has no others.
    project.unprivileged(54_322);
    assert_renews_during_a_build(&project, "ulimit -u 12;");
}

#[test]
fn a_second_project_waits_for_a_build_in_the_same_folder() {
    let (_server, project) = needing_a_paused_build();
    project.write(
        "../other/gpuenv.toml",
        "dependencies = ['lib @ ../project/lib']",
    );
    let first = start(&project, "\"$GPUENV\" install");
    paused_processes(&project);
    project.write("../log", "");
    let second = start(&project, "\"$GPUENV\" -C ../other install 2> ../log");
    wait_until(|| project.read("../log").contains("which is building lib"));
    resume(&project);
    outcome(first).ok();
    outcome(second).ok();
}

#[test]
fn a_build_that_lost_its_folder_to_another_is_thrown_away() {
    let (_server, project) = needing_a_paused_build();
    let suspended = start(&project, "\"$GPUENV\" install --json");
    paused_processes(&project);
    send(&suspended, Signal::STOP);
    resume(&project);
    leases(&project).iter().for_each(|lease| make_old(lease));
    let newer = project.run("install");
    send(&suspended, Signal::CONT);
    newer.ok();
    outcome(suspended).exits(3).says("lease-lost");
}

#[test]
fn the_backend_of_a_suspended_gpuenv_is_ended_before_another_starts() {
    let (_server, project) = needing_a_paused_build();
    let suspended = start(&project, "\"$GPUENV\" install");
    let processes = paused_processes(&project);
    send(&suspended, Signal::STOP);
    leases(&project).iter().for_each(|lease| make_old(lease));
    project.write("lib/setup.py", "");
    let newer = project.run("install");
    let has_survivors = processes.iter().any(|pid| is_running(pid));
    send(&suspended, Signal::CONT);
    outcome(suspended);
    newer.ok();
    assert!(!has_survivors);
}

#[test]
fn a_build_is_stopped_once_another_has_taken_its_folder() {
    let (_server, project) = needing_a_paused_build();
    let install = start(&project, "\"$GPUENV\" install --json");
    let processes = paused_processes(&project);
    for lease in leases(&project) {
        std::fs::write(lease, "elsewhere-12-34").unwrap();
    }
    wait_until(|| !processes.iter().any(|pid| is_running(pid)));
    outcome(install).exits(3).says("lease-lost");
}

/// A mirror that is being made, with a download that takes a few seconds.
fn start_slow_mirror() -> (Server, Project, std::process::Child) {
    let server = index([Wheel::new("big 1").file("big/data", vec![7; 2 * MIB])]);
    let project = Project::needing(&server, "big");
    project.run("resolve").ok();
    server.inject(|request| {
        let is_wheel = request.path.ends_with("big-1-py3-none-any.whl");
        is_wheel.then_some(Fault::BytesPerSecond(400 << 10))
    });
    let mirror = start(&project, "\"$GPUENV\" mirror m --no-python --json");
    wait_until(|| project.path("m/simple/big").exists());
    (server, project, mirror)
}

#[test]
fn a_slow_mirror_renews_its_lease() {
    let (_server, project, mirror) = start_slow_mirror();
    assert_are_renewed(&[project.path("m/.lease")]);
    outcome(mirror).ok();
}

#[test]
fn a_mirror_that_was_taken_over_writes_no_pages() {
    let (_server, project, mirror) = start_slow_mirror();
    project.write("m/.lease", "elsewhere-12-34");
    outcome(mirror).exits(3).says("lease-lost");
    assert!(!project.path("m/simple/index.html").exists());
}
