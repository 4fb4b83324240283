//! When the PyTorch index is asked, and what happens when it fails.

use crate::support::*;

#[test]
fn an_unreachable_pytorch_index_stops_only_the_solve_that_needs_it() {
    let server = torch_history("2.14.1");
    let gone = Server::new();
    gone.stop();
    let mut project = Project::needing(&server, "torch");
    project
        .set("GPUENV_PYTORCH_URL", format!("{}/whl", gone.url))
        .run("resolve --gpu p100 --driver 580 --python 3.12")
        .exits(3)
        .says("GPUENV_PYTORCH_URL");
    assert!(!project.path("gpuenv.lock").exists());
    assert_eq!(
        project.resolved("--gpu a100 --driver 580 --python 3.12"),
        "torch 2.14.1"
    );
}

#[test]
fn a_pytorch_index_that_forbids_everything_gets_a_warning() {
    let server = torch_history("2.14.1");
    server.remove_all("/whl");
    Project::needing(&server, "torch")
        .run("resolve --gpu p100 --driver 580")
        .ok()
        .says("the PyTorch index lists no torch");
}

#[test]
fn a_package_that_caps_torch_is_decided_first_without_asking_the_pytorch_index() {
    let server = torch_history("2.14.1");
    server.add(&Wheel::new("app 1").needs("engine"));
    server.add(&Wheel::new("engine 0.1").needs("torch"));
    server.add(&Wheel::new("engine 2").needs("torch<2.8"));
    let ran = Project::needing(&server, "torch, app")
        .run("resolve --json --gpu a100 --driver 580 --python 3.12")
        .ok();
    assert_eq!(ran.pins(0), "app 1, engine 2, torch 2.7.1");
    assert_eq!(ran.each("warnings", "code"), "");
    assert!(
        server.requests("/whl").is_empty(),
        "the answer does not depend on the PyTorch index"
    );
}
