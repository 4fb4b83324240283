//! `kernel`.

use super::*;

const KERNELS: &str = "../home/.local/share/jupyter/kernels";

fn with_ipykernel() -> (Server, Project) {
    let server = server();
    let launcher = format!("import sys; print(sys.argv[1:]); {SHOW_SIX}");
    server.add(&Wheel::new("ipykernel 1").file("ipykernel_launcher.py", launcher));
    let project = Project::needing(&server, "ipykernel, six==1");
    (server, project)
}

#[test]
fn a_kernel_starts_from_any_folder_after_three_more_installs() {
    let (_server, project) = with_ipykernel();
    project.run("install").ok();
    insta::assert_snapshot!(project.transcript("kernel --name Paper"));
    for change in ["add plot", "remove plot", "add six==2"] {
        project
            .shell(&format!("gpuenv {change} && gpuenv install"))
            .ok();
    }
    let start = "import json, os, sys; argv = json.load(open(sys.argv[1]))['argv']; os.chdir('/'); os.execv(argv[0], argv)";
    let ran = project
        .shell(&format!(
            "python3 -c \"{start}\" {KERNELS}/paper/kernel.json"
        ))
        .ok();
    ran.says("['-f', '{connection_file}']").says("six 2");
}

#[test]
fn a_project_without_ipykernel_is_told_how_to_add_it() {
    let server = server();
    let project = Project::needing(&server, "six");
    project.run("resolve").ok();
    project
        .run("kernel")
        .exits(1)
        .says("gpuenv add --dev ipykernel");
}

#[test]
fn only_its_own_kernel_is_replaced() {
    let (_server, project) = with_ipykernel();
    project
        .shell("gpuenv resolve && gpuenv kernel && gpuenv kernel")
        .ok();
    let other = format!("{KERNELS}/python3/kernel.json");
    project.write(&other, "{}");
    project
        .run("kernel --name python3")
        .exits(2)
        .says("another kernel");
    assert_eq!(project.read(&other), "{}");
}

#[test]
fn a_name_cannot_be_a_path() {
    let (_server, project) = with_ipykernel();
    project.run("resolve").ok();
    for name in ["..", "a/b", "''"] {
        project
            .run(&format!("kernel --name {name}"))
            .exits(2)
            .says("cannot name a kernel");
    }
}
