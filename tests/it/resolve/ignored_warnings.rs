//! The manifest's `ignore-warnings`.

use crate::support::*;

const V100: &str = "570.86.15;Tesla V100=7.0";

/// A project on a V100, which holds back both of its dependencies.
fn project(server: &Server, settings: &str) -> Project {
    for name in ["a-cuda", "b-cuda"] {
        server.add(&Wheel::with_kernels(&format!("{name} 1"), "70"));
        server.add(&Wheel::with_kernels(&format!("{name} 2"), "80"));
    }
    let manifest = format!("dependencies = ['a-cuda', 'b-cuda']\n{settings}");
    let mut project = Project::new(server, &manifest);
    project.on(V100);
    project
}

#[test]
fn a_code_hides_all_its_warnings() {
    let server = Server::new();
    let project = project(&server, "ignore-warnings = ['held-back']");
    for command in ["resolve", "install", "resolve --json"] {
        project.run(command).ok().never_says("held back");
    }
}

#[test]
fn a_code_for_one_package_leaves_the_warnings_of_the_others() {
    let server = Server::new();
    project(&server, "ignore-warnings = ['held-back:A_Cuda']")
        .run("resolve")
        .ok()
        .says("b-cuda is held back")
        .never_says("a-cuda is held back");
}

#[test]
fn a_target_ignores_warnings_for_itself_alone() {
    let server = Server::new();
    let targets =
        "targets.one = { gpus = ['v100'], driver = '570', ignore-warnings = ['held-back'] }
        targets.two = { gpus = ['v100'], driver = '570' }";
    project(&server, targets)
        .run("resolve")
        .ok()
        .says("target two: a-cuda is held back")
        .never_says("target one: a-cuda");
}

#[test]
fn a_target_is_not_held_back_by_anothers_gpu() {
    let server = Server::new();
    let targets = "targets.one = { gpus = ['v100'], driver = '570' }
        targets.two = { gpus = ['a100'], driver = '570' }";
    let ran = project(&server, targets).run("resolve --json").ok();
    assert_eq!(ran.pins(1), "a-cuda 2, b-cuda 2");
}

#[test]
fn ignoring_a_warning_does_not_change_the_lock() {
    let server = Server::new();
    let locks = ["", "ignore-warnings = ['held-back']"].map(|settings| {
        let project = project(&server, settings);
        project.run("resolve").ok();
        project.read("gpuenv.lock")
    });
    assert_eq!(locks[0], locks[1]);
}

#[test]
fn run_ignores_warnings_too() {
    let server = Server::new();
    let mut project = project(&server, "ignore-warnings = ['does-not-run']");
    project.run("install").ok();
    project.on("570.86.15;NVIDIA A100=8.0");
    let ran = project.run("run --target local true").ok();
    ran.never_says("does not run");
}

#[test]
fn a_misspelled_code_is_an_error_of_the_manifest() {
    let server = Server::new();
    project(&server, "ignore-warnings = ['heldback']")
        .run("resolve")
        .exits(2)
        .says("`heldback` is not the code of a warning");
}
