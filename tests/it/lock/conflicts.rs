//! Locks with git's conflict markers.

use super::branches::*;
use crate::support::*;

/// Each branch adds a package in the same place, and newer releases appear before the merge.
fn conflicted(style: &str) -> (Server, Project) {
    let server = index_of(&["yota 1", "zeta 1"]);
    let ours = manifest(&[], &["yota"]);
    let project = diverged(
        &server,
        &manifest(&[], &[]),
        &ours,
        &manifest(&[], &["zeta"]),
    );
    for spec in ["yota 2", "zeta 2", "middle-a 2"] {
        server.add(&Wheel::new(spec));
    }
    merge(&project, style).exits(1);
    project.write("gpuenv.toml", manifest(&[], &["yota", "zeta"]));
    (server, project)
}

#[test]
fn resolve_keeps_both_sides_pins_in_each_style_of_conflict() {
    for style in ["merge", "diff3", "zdiff3"] {
        let (_server, project) = conflicted(style);
        let ran = project.run("resolve --json").ok();
        assert_eq!(ran.each("warnings", "code"), "lock-mended");
        assert!(ran.pins(0).starts_with("middle-a 1"), "{style}");
        assert_eq!(pins(&project), "yota 1, zeta 1", "{style}");
    }
}

#[test]
fn a_conflict_with_crlf_line_endings_is_mended() {
    let (_server, project) = conflicted("diff3");
    let lock = project.read("gpuenv.lock").replace('\n', "\r\n");
    project.write("gpuenv.lock", lock).run("resolve").ok();
    assert_eq!(pins(&project), "yota 1, zeta 1");
}

#[test]
fn other_commands_name_the_markers_and_leave_them_to_resolve() {
    let (_server, project) = conflicted("merge");
    let lock = project.read("gpuenv.lock");
    for command in [
        "resolve --locked",
        "install",
        "add yota",
        "remove --target local",
        "export --format pylock",
        "mirror ../mirror",
        "tree",
        "why zeta",
        "run true",
    ] {
        let ran = project.run(command).exits(2);
        ran.says("conflict markers").says("run `gpuenv resolve`");
        assert_eq!(project.read("gpuenv.lock"), lock, "{command}");
    }
}

#[test]
fn where_the_newer_of_two_pins_does_not_fit_the_older_is_kept() {
    let server = index_of(&["alpha 1", "alpha 2", "alpha 3", "alpha 4"]);
    let with = |alpha| manifest(&[alpha], &[]);
    let project = diverged(
        &server,
        &with("alpha==1"),
        &with("alpha==2"),
        &with("alpha==4"),
    );
    merge(&project, "merge").exits(1);
    project
        .write("gpuenv.toml", with("alpha<4"))
        .run("resolve")
        .ok();
    assert_eq!(pins(&project), "alpha 2");
}

#[test]
fn where_both_pins_fit_the_newer_is_kept() {
    let server = index_of(&["alpha 1", "alpha 2", "alpha 3", "alpha 4"]);
    let with = |alpha| manifest(&[alpha], &[]);
    let project = diverged(
        &server,
        &with("alpha==1"),
        &with("alpha==3"),
        &with("alpha==2"),
    );
    merge(&project, "diff3").exits(1);
    project
        .write("gpuenv.toml", with("alpha"))
        .run("resolve")
        .ok();
    assert_eq!(pins(&project), "alpha 3");
}

#[test]
fn the_machine_that_the_lock_remembers_outlives_a_conflict() {
    let server = torch_history("2.14.1");
    let project = Project::needing(&server, "torch");
    project.run("resolve --gpu p100 --driver 570").ok();
    let lock = project.read("gpuenv.lock");
    let conflicted = format!("<<<<<<< ours\n{lock}=======\n{lock}>>>>>>> theirs\n");
    project.write("gpuenv.lock", conflicted).run("resolve").ok();
    assert_eq!(project.read("gpuenv.lock"), lock);
}
