//! `resolve --locked`: whether the lock still matches the manifest, decided without the network.

use super::TEAM;
use crate::support::*;

/// A resolved project whose index has gone away.
fn locked_and_offline() -> Project {
    let server = torch_history("2.14.1");
    let project = Project::new(&server, TEAM);
    project.run("resolve").ok();
    server.stop();
    project
}

#[test]
fn a_missing_lock_is_an_error() {
    let server = torch_history("2.14.1");
    Project::new(&server, TEAM)
        .run("resolve --locked")
        .exits(1)
        .says("there is no gpuenv.lock");
}

#[test]
fn comments_order_and_case_do_not_make_the_lock_stale() {
    let project = locked_and_offline();
    let lock = project.read("gpuenv.lock");
    let reordered = TEAM.replace("'torch', 'numpy'", "'NumPy', 'torch'");
    project.write("gpuenv.toml", format!("# A comment\n{reordered}"));
    project.run("resolve --locked").ok();
    assert_eq!(project.read("gpuenv.lock"), lock);
}

#[test]
fn a_stale_lock_is_left_alone_and_each_change_is_named() {
    let project = locked_and_offline();
    let lock = project.read("gpuenv.lock");
    let changed = TEAM
        .replace("'numpy'", "'numpy<2'")
        .replace("'570'", "'550'");
    project
        .write("gpuenv.toml", changed)
        .run("resolve --locked")
        .exits(1)
        .says("now has dependency: numpy<2")
        .says("driver 550, and was");
    assert_eq!(project.read("gpuenv.lock"), lock);
}

#[test]
fn export_refuses_the_hash_of_a_local_wheel_that_was_rebuilt() {
    let wheel = Wheel::new("a 1");
    let file = wheel.file_name();
    let project = Project::new(&Server::new(), &format!("dependencies = ['a @ ./{file}']"));
    project.write(&file, wheel.bytes()).run("resolve").ok();
    project.write(&file, wheel.file("new.py", "").bytes());
    let ran = project.run("export --format requirements");
    ran.exits(1).says("a file that has changed");
}
