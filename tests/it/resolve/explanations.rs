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
fn why_offers_an_upgrade_for_what_only_the_lock_keeps() {
    let server = Server::with(["leaf 1", "leaf 2"].map(Wheel::new));
    let project = Project::needing(&server, "leaf<2");
    assert_eq!(project.resolved(""), "leaf 1");
    let manifest = project.read("gpuenv.toml").replace("leaf<2", "leaf");
    project.write("gpuenv.toml", manifest);
    assert_eq!(project.resolved(""), "leaf 1");
    project
        .run("why leaf")
        .ok()
        .says("The lock keeps it. leaf 2 would do too: gpuenv resolve --upgrade leaf");
    assert_eq!(project.resolved("--upgrade leaf"), "leaf 2");
}

#[test]
fn why_offers_no_upgrade_that_would_change_nothing() {
    let server = Server::with([
        Wheel::new("app 1").needs("leaf"),
        Wheel::new("app 2").needs("leaf<2"),
        Wheel::new("leaf 1"),
        Wheel::new("leaf 2"),
    ]);
    let project = Project::needing(&server, "app");
    project.resolved("");
    assert_eq!(project.resolved("--upgrade leaf"), "app 2, leaf 1");
    project
        .run("why leaf")
        .ok()
        .says("An upgrade leaves it. leaf 2 would do only with app 1: gpuenv add 'leaf>1'");
    project.run("add 'leaf>1'").ok();
    assert_eq!(project.resolved(""), "app 1, leaf 2");
}

#[test]
fn why_gives_chains_for_only_the_nearest_of_many_dependents() {
    let names = ["a", "b", "c", "d"];
    let app = names.into_iter().fold(Wheel::new("app 1"), Wheel::needs);
    let dependents = names.map(|name| Wheel::new(&format!("{name} 1")).needs("leaf"));
    let ends = [app.needs("leaf"), Wheel::new("leaf 1")];
    let server = Server::with(dependents.into_iter().chain(ends));
    let project = Project::needing(&server, "app");
    project.resolved("");
    project
        .run("why leaf")
        .ok()
        .says("Needed by app, app > a and app > b.\n  Also by c and d.");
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
