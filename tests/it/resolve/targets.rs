//! Completing a target that the manifest leaves open: its Python, its GPU and its driver.

use crate::support::*;

/// Resolves a project that needs only numpy, on a machine without a GPU.
fn resolve_without_a_gpu() -> (Server, Project, String) {
    let server = torch_history("2.14.1");
    let project = Project::needing(&server, "numpy");
    let pins = project.resolved("");
    (server, project, pins)
}

#[test]
fn a_range_of_pythons_takes_the_one_that_has_a_solution_and_says_why() {
    let server = torch_history("1.9.0");
    let ran = Project::new(&server, "python = '>=3.7'\ndependencies = ['torch']")
        .run("resolve --json --gpu k40 --driver 470")
        .ok();
    assert_eq!(ran.json()["targets"][0]["python"], "3.7");
    ran.says("Python 3.7 was chosen, because");
}

#[test]
fn a_project_without_gpu_packages_needs_no_gpu() {
    let (_server, _project, pins) = resolve_without_a_gpu();
    assert_eq!(pins, "numpy 2.2.0");
}

#[test]
fn adding_torch_is_refused_until_a_gpu_and_a_driver_are_known() {
    let (_server, mut project, _) = resolve_without_a_gpu();
    project
        .run("add torch")
        .exits(2)
        .says("--gpu")
        .says("--cpu");
    project
        .run("add torch --gpu a100")
        .exits(2)
        .says("--driver");
    project
        .on("580.65.06;Tesla P100=6.0")
        .run("add torch")
        .ok()
        .says("torch 2.14.1+cu126");
}
