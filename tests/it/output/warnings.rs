//! When a warning is given.

use super::*;

const V100: &str = "--gpu V100 --driver 535";

#[test]
fn a_warning_is_given_once_and_stays_in_json_and_verbose() {
    let server = server();
    let project = Project::needing(&server, "torch");
    project
        .run(&format!("resolve {V100}"))
        .ok()
        .says("held back");
    for command in ["resolve", "add six", "install"] {
        project.run(command).ok().never_says("held back");
    }
    project.run("resolve -v").ok().says("held back");
    assert_eq!(
        project.run("resolve --json").ok().each("warnings", "code"),
        "held-back pytorch-index"
    );
}

#[test]
fn it_is_new_to_a_teammate_and_to_one_who_was_quiet() {
    let server = server();
    let mut project = Project::needing(&server, "torch");
    project
        .run(&format!("resolve -q {V100}"))
        .ok()
        .never_says("held back");
    project.run("resolve").ok().says("held back");
    project.set_path("HOME", "../teammate");
    project.run("install").ok().says("held back");
}

#[test]
fn one_that_targets_share_is_given_once_for_all() {
    let server = server();
    let project = Project::new(
        &server,
        &format!("dependencies = ['six[absent]']\n{TWO_TARGETS}"),
    );
    let ran = project
        .run("resolve")
        .ok()
        .says("targets lab and node: six 1 has no extra");
    assert_eq!(ran.stderr.matches("warning").count(), 1);
}

#[test]
fn one_about_a_frameworks_pin_is_for_verbose() {
    let library = Wheel::with_kernels("nvidia-sparse-cu12 1", "80");
    let server = index([
        torch("2.7.1", "12.6", "70 80").needs("nvidia-sparse-cu12==1"),
        library,
    ]);
    let project = Project::needing(&server, "torch");
    project
        .run(&format!("install {V100}"))
        .ok()
        .never_says("its framework pins it");
    project
        .run("install -v --reinstall")
        .ok()
        .says("its framework pins it");
}

#[test]
fn why_has_the_locks_warnings_about_a_package() {
    let server = server();
    let project = Project::needing(&server, "six[absent]");
    project.run("resolve").ok();
    project.run("why six").ok().says("has no extra `absent`");
}
