//! What `run` says when the environment is missing, stale, or wrong for the GPU.

use super::PIP;
use crate::support::*;

fn installed_on_a_p100() -> (Server, Project) {
    let server = torch_history("2.14.1");
    let mut project = Project::needing(&server, "torch");
    project.on("570.86.15;Tesla P100=6.0").run("install").ok();
    (server, project)
}

fn with_torch_replaced_by_pip() -> (Server, Project) {
    let (server, project) = installed_on_a_p100();
    project.shell(&format!("{PIP} install torch==2.7.1")).ok();
    (server, project)
}

#[test]
fn run_without_an_environment_points_to_install() {
    let server = torch_history("2.14.1");
    let project = Project::needing(&server, "torch");
    project.run("run true").exits(1).says("gpuenv install");
}

#[test]
fn run_is_silent_when_all_is_well() {
    let (_server, project) = installed_on_a_p100();
    assert_eq!(project.run("run true").ok().stderr, "");
}

#[test]
fn run_warns_when_pip_replaced_a_gpu_build() {
    let (_server, project) = with_torch_replaced_by_pip();
    project
        .run("run true")
        .ok()
        .says("pip has replaced or removed the locked torch 2.14.1+cu126");
}

#[test]
fn run_warns_when_the_lock_is_newer_and_install_then_restores_the_locked_build() {
    let (_server, project) = with_torch_replaced_by_pip();
    project.run("add numpy").ok();
    project.run("run true").ok().says("the lock has moved on");
    project.run("install").ok();
    assert_eq!(
        project.python("import torch; print(torch.__version__)"),
        "2.14.1+cu126"
    );
    assert!(!project.site().join("torch-2.7.1.dist-info").exists());
    assert_eq!(project.run("run true").ok().stderr, "");
}

#[test]
fn run_warns_in_one_line_when_the_named_target_does_not_suit_the_gpu() {
    let (_server, mut project) = installed_on_a_p100();
    let ran = project
        .on("470.57.02;Tesla K80=3.7")
        .run("run --target local true")
        .ok()
        .says("does not run on Tesla K80");
    assert_eq!(ran.stderr.lines().count(), 1);
}
