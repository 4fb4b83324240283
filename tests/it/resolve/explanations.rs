//! `why` and `tree`.

use crate::support::*;

/// torchvision for a P100, which holds torch back.
fn held_back() -> (Server, Project) {
    let server = torch_history("2.14.1");
    let mut project = Project::needing(&server, "torchvision");
    project
        .set("GPUENV_PYTORCH_URL", "off")
        .run("resolve --gpu p100 --driver 580 --python 3.12")
        .ok();
    (server, project)
}

#[test]
fn why_names_what_needs_a_package_and_what_held_it_back() {
    let (_server, project) = held_back();
    project
        .run("why torch")
        .ok()
        .says("Needed by torchvision.")
        .says("torch 2.14.1  has no kernels for 6.0");
}

#[test]
fn why_says_when_nothing_held_a_package_back() {
    let (_server, project) = held_back();
    project
        .run("why numpy")
        .ok()
        .says("It is the newest release.");
}

#[test]
fn why_suggests_the_nearest_name() {
    let (_server, project) = held_back();
    project.run("why numpi").exits(2).says("numpy");
}

#[test]
fn tree_shows_the_dependencies_with_their_cuda() {
    let (_server, project) = held_back();
    insta::assert_snapshot!(project.transcript("tree"));
}
