//! Which pins move when newer releases appear.

use crate::support::*;

/// Locks `a 1` and `b 1`, publishes `a 2`, `b 2` and `c 1`, and runs `add c`.
fn add_after_new_releases() -> (Server, Project, Ran) {
    let server = Server::with(["a 1", "b 1"].map(Wheel::new));
    let project = Project::needing(&server, "a, b");
    project.run("resolve").ok();
    for spec in ["a 2", "b 2", "c 1"] {
        server.add(&Wheel::new(spec));
    }
    let added = project.run("add c").ok();
    (server, project, added)
}

#[test]
fn add_keeps_the_other_pins_and_prints_only_what_changed() {
    let (_server, _project, added) = add_after_new_releases();
    added.says(" + c 1").never_says(" a ");
}

#[test]
fn upgrade_moves_only_the_named_package_and_without_a_name_moves_all() {
    let (_server, project, _) = add_after_new_releases();
    project
        .run("resolve --upgrade a")
        .ok()
        .says(" ~ a 1 -> 2")
        .never_says(" b ");
    assert_eq!(project.resolved("--upgrade"), "a 2, b 2, c 1");
}

#[test]
fn upgrading_a_package_that_is_not_locked_is_a_usage_error() {
    let (_server, project, _) = add_after_new_releases();
    project.run("resolve --upgrade z").exits(2);
}
