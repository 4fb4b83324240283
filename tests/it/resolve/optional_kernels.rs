//! Kernels refuse only what is wanted for its GPU code.

use crate::support::*;

const RTX_3080: &str = "580.65.06;NVIDIA GeForce RTX 3080=8.6";

/// Its newest torchao and its only sgl-deep-ep have kernels for an H100 alone.
fn index() -> Server {
    Server::with([
        torch("2.99.0", "12.6", "70 80 90"),
        Wheel::new("unsloth 2026.1").needs("torchao").needs("torch"),
        Wheel::with_kernels("torchao 0.98.0", "80 90"),
        Wheel::with_kernels("torchao 0.99.0", "90"),
        Wheel::new("sglang 0.5.99").needs("sgl-deep-ep==0.1.99"),
        Wheel::with_kernels("sgl-deep-ep 0.1.99", "90").needs("torch"),
    ])
}

fn installed(manifest: &str, server: &Server) -> Project {
    let mut project = Project::new(server, manifest);
    project.on(RTX_3080).run("install").ok();
    project
}

#[test]
fn unsloth_gets_the_newest_torchao_with_a_note() {
    let server = index();
    let project = Project::needing(&server, "unsloth");
    let ran = project.run("resolve --json --gpu 4090 --driver 580").ok();
    assert_eq!(ran.pins(0), "torch 2.99.0, torchao 0.99.0, unsloth 2026.1");
    ran.says("its kernels are optional");
}

#[test]
fn optional_kernels_do_not_hold_back_a_direct_dependency() {
    let server = index();
    let pins = Project::needing(&server, "torchao").resolved("--gpu 4090 --driver 580");
    assert!(pins.contains("torchao 0.99.0"), "{pins}");
}

#[test]
fn sglang_resolves_and_installs_although_a_dependency_has_no_kernels() {
    let server = index();
    let mut project = Project::needing(&server, "sglang==0.5.99");
    let ran = project.on(RTX_3080).run("resolve").ok();
    ran.says("sgl-deep-ep 0.1.99 has no kernels for 8.6");
    project.run("install --locked").ok();
}

#[test]
fn the_same_package_is_refused_as_a_direct_dependency_with_a_way_out() {
    let server = index();
    Project::needing(&server, "sglang, sgl-deep-ep")
        .run("resolve --gpu 3080 --driver 580")
        .exits(1)
        .says("has no kernels for 8.6")
        .says("assume-runs = [\"sgl-deep-ep\"]");
}

#[test]
fn essential_kernels_decide_for_a_dependency_of_a_dependency() {
    let server = Server::with([
        Wheel::new("server 9").needs("sglang-kernel"),
        Wheel::with_kernels("sglang-kernel 8", "70").needs("nvidia-ml-py"),
        Wheel::with_kernels("sglang-kernel 9", "80").needs("nvidia-ml-py"),
        Wheel::new("nvidia-ml-py 1"),
    ]);
    let pins = Project::needing(&server, "server").resolved("--gpu v100 --driver 570");
    assert!(pins.contains("sglang-kernel 8"), "{pins}");
}

#[test]
fn an_install_only_warns_of_a_dependency_that_the_resolve_did_not_read() {
    let server = Server::with([
        Wheel::new("app 1").needs("quiet"),
        Wheel::with_kernels("quiet 1", "90"),
    ]);
    let mut project = Project::needing(&server, "app");
    project.on(RTX_3080).run("resolve").ok();
    let ran = project.run("install --locked").ok();
    ran.says("quiet 1 has no kernels for 8.6");
}

#[test]
fn a_lock_runs_on_another_gpu_that_only_optional_kernels_lack() {
    let server = index();
    let manifest = "dependencies = ['sglang']\n[targets.lab]\ngpus = ['h100']\ndriver = '580'";
    let project = installed(manifest, &server);
    project.run("run true").ok().never_says("does not run");
}

#[test]
fn doctor_only_warns_of_a_dependency_of_a_dependency() {
    let server = index();
    let project = installed("dependencies = ['sglang']", &server);
    let ran = project.run("doctor").ok();
    ran.says("only another package needs it");
}

#[test]
fn assume_runs_holds_in_the_solver_the_install_and_doctor() {
    let server = index();
    let manifest = "dependencies = ['sgl-deep-ep']\nassume-runs = ['SGL_Deep_EP']";
    let project = installed(manifest, &server);
    for command in ["resolve -v", "doctor"] {
        let ran = project.run(command).ok();
        ran.says("`assume-runs` takes it all the same");
    }
}

#[test]
fn assume_runs_of_one_target_leaves_the_others_alone() {
    let server = index();
    let manifest = "dependencies = ['sgl-deep-ep']
        targets.a = { gpus = ['a100'], driver = '580', assume-runs = ['sgl-deep-ep'] }
        targets.b = { gpus = ['v100'], driver = '580' }";
    let ran = Project::new(&server, manifest).run("resolve").exits(1);
    ran.says("has no kernels for 7.0");
}

#[test]
fn dropping_assume_runs_puts_the_lock_out_of_date() {
    let server = index();
    let needs = "dependencies = ['sgl-deep-ep']";
    let project = installed(&format!("{needs}\nassume-runs = ['sgl-deep-ep']"), &server);
    project.write("gpuenv.toml", needs);
    let ran = project.run("resolve --locked");
    ran.says("assume-runs: sgl-deep-ep");
}
