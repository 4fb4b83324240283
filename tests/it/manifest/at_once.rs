//! Commands that write the project while another does, or while the user does.

use std::sync::Once;
use std::time::Duration;

use super::alphabet;
use crate::support::*;

/// Starts every command at once, and fails if any of them does.
fn run_at_once(project: &Project, commands: &[&str]) {
    let start = |arguments: &&str| format!("gpuenv {arguments} & jobs+=($!)\n");
    let starts: String = commands.iter().map(start).collect();
    let script = starts + "for job in \"${jobs[@]}\"; do wait $job || exit; done";
    project.shell(&script).ok();
}

/// Slow enough for each command to start before another has finished.
fn slow_alphabet() -> Server {
    let server = alphabet();
    server.inject(|_| {
        std::thread::sleep(Duration::from_millis(50));
        None
    });
    server
}

/// Writes a file of the project while the first request is being answered.
fn write_during_solve(server: &Server, project: &Project, path: &str, text: &'static str) {
    let path = project.path(path);
    let once = Once::new();
    server.inject(move |_| {
        once.call_once(|| std::fs::write(&path, text).unwrap());
        None
    });
}

#[test]
fn six_adds_at_once_all_land() {
    let server = slow_alphabet();
    let project = Project::new(&server, "dependencies = []\n");
    run_at_once(
        &project,
        &["add a", "add b", "add c", "add d", "add e", "add f"],
    );
    assert_eq!(project.resolved("--locked"), "a 1, b 1, c 1, d 1, e 1, f 1");
}

#[test]
fn different_commands_at_once_all_land() {
    let server = slow_alphabet();
    let manifest = "dependencies = ['a', 'b']\ntargets.old.gpus = []\ntargets.ci.gpus = []\n";
    let project = Project::new(&server, manifest);
    let commands = [
        "add c",
        "remove a",
        "resolve",
        "detect --cpu --save new",
        "remove --target old",
    ];
    run_at_once(&project, &commands);
    let resolved = project.run("resolve --json").ok();
    assert_eq!(resolved.each("targets", "name"), "ci new");
    assert_eq!(resolved.pins(0), "b 1, c 1");
}

#[test]
fn of_several_inits_at_once_only_one_succeeds() {
    let project = Project::new(&Server::new(), "");
    let script = "for name in a b c d e f; do gpuenv init $name >&2 && echo $name & done; wait";
    let winner = project.shell(script).stdout;
    assert_eq!(winner.lines().count(), 1, "{winner}");
    let entry = format!("\"{}\"", winner.trim());
    assert!(project.read("gpuenv.toml").contains(&entry));
}

#[test]
fn an_edit_by_hand_during_the_solve_is_kept_and_locked() {
    let server = alphabet();
    let project = Project::needing(&server, "a");
    write_during_solve(
        &server,
        &project,
        "gpuenv.toml",
        "dependencies = ['a', 'z']",
    );
    project.run("add b").ok();
    assert_eq!(project.resolved("--locked"), "a 1, b 1, z 1");
}

#[test]
fn a_command_whose_lease_was_taken_over_writes_nothing() {
    let server = alphabet();
    let project = Project::new(&server, "dependencies = []");
    write_during_solve(&server, &project, ".gpuenv-lease/holder", "elsewhere-1-2");
    project.run("add --json b").exits(3).says("lease-lost");
    assert_eq!(project.read("gpuenv.toml"), "dependencies = []");
}

#[test]
fn the_lease_of_a_killed_command_is_hidden_from_git_and_taken_over() {
    let server = alphabet();
    let project = Project::new(&server, "dependencies = []");
    server.inject(|_| Some(Fault::StallAfter(0)));
    let script = "git init -q; \"$GPUENV\" add a &
        until [ -s .gpuenv-lease/.gitignore ] || ! kill -0 $!; do sleep 0.01; done
        kill -9 $!; wait; git status --porcelain";
    assert_eq!(project.shell(script).ok().stdout, "?? gpuenv.toml\n");
    server.inject(|_| None);
    project.run("add b").ok();
}

#[test]
fn an_edit_leaves_only_the_manifest_and_the_lock() {
    let server = alphabet();
    let project = Project::new(&server, "dependencies = []");
    let listed = project.shell("{ gpuenv add a; gpuenv add absent; } >&2; ls -A");
    assert_eq!(listed.stdout, "gpuenv.lock\ngpuenv.toml\n");
}

#[test]
fn a_read_only_project_that_is_up_to_date_can_be_resolved() {
    let server = alphabet();
    let mut project = Project::needing(&server, "a");
    project.unprivileged(NOBODY);
    let script =
        "gpuenv resolve && chmod a-w . && gpuenv resolve; code=$?; chmod u+w .; exit $code";
    project.shell(script).ok();
}
