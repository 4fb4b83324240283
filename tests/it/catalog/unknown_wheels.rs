//! Wheels that the catalog has not measured, which are scanned during a resolve or an install.

use super::fast_cuda_index;
use crate::support::*;

/// A wheel with kernels for an A100, and one more library that cannot be parsed.
fn with_a_corrupt_library(spec: &str) -> Wheel {
    Wheel::with_kernels(spec, "80").file("odd.so", Library::kernels("80").truncated())
}

#[test]
fn an_unknown_gpu_wheel_is_scanned_when_it_is_chosen() {
    let server = fast_cuda_index();
    let project = Project::needing(&server, "fast-cuda");
    let ran = project.run("resolve --json --gpu v100 --driver 570").ok();
    assert_eq!(ran.pins(0), "fast-cuda 1");
    assert_eq!(ran.each("warnings", "code"), "held-back");
}

#[test]
fn a_scan_is_remembered() {
    let server = fast_cuda_index();
    let project = Project::needing(&server, "fast-cuda");
    project.run("resolve --json --gpu v100 --driver 570").ok();
    let lock = project.read("gpuenv.lock");
    server.forget();
    project.run("resolve --upgrade").ok();
    assert!(server.requests(".whl").is_empty());
    assert_eq!(project.read("gpuenv.lock"), lock);
}

#[test]
fn a_solve_reads_on_until_a_release_runs() {
    let server = Server::with([Wheel::with_kernels("fast-cuda 1", "70 80")]);
    for version in 2..6 {
        server.add(&Wheel::with_kernels(
            &format!("fast-cuda {version}"),
            "80 90",
        ));
    }
    let project = Project::needing(&server, "fast-cuda");
    assert_eq!(project.resolved("--gpu v100 --driver 570"), "fast-cuda 1");
}

#[test]
fn a_build_that_turns_out_not_to_run_stops_a_locked_install_and_is_otherwise_replaced() {
    // The catalog takes this package to have no GPU code, so the resolver does not scan it.
    let server = Server::with([
        Wheel::with_kernels("numexpr 1", "70 80"),
        Wheel::with_kernels("numexpr 2", "80 90"),
    ]);
    let project = Project::needing(&server, "numexpr");
    assert_eq!(project.resolved("--gpu v100 --driver 570"), "numexpr 2");
    project
        .run("install --locked")
        .exits(1)
        .says("has no kernels for 7.0");
    assert!(!project.path(".venv").exists());
    assert_eq!(project.run("install --json").ok().pins(0), "numexpr 1");
}

#[test]
fn a_corrupt_library_in_an_ordinary_package_is_a_warning() {
    let server = Server::with([with_a_corrupt_library("plain 1")]);
    Project::needing(&server, "plain")
        .run("install --gpu a100 --driver 570")
        .ok()
        .says("so it was not judged");
}

#[test]
fn a_corrupt_library_rules_out_a_gpu_package() {
    let server = Server::with([with_a_corrupt_library("fast-cuda 1")]);
    Project::needing(&server, "fast-cuda")
        .run("resolve --gpu a100 --driver 570")
        .exits(1)
        .says("cannot be read");
}
