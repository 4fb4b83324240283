//! Choosing among the CUDA variants and the channels of one package.

use crate::support::*;

#[test]
fn the_nightly_channel_serves_a_p100_but_does_not_help_a_k40() {
    let server = torch_history("1.9.0");
    let nightly = torch("1.10.0.dev20210701+cu111", "11.1", "37 50 60 70 80 86");
    server.add_variant("nightly/cu111", &nightly);
    let project = Project::new(&server, "channel = 'nightly'\ndependencies = ['torch']");
    project
        .run("resolve --gpu k40 --driver 455 --python 3.8")
        .exits(1)
        .says("has no kernels for 3.5")
        .says("Python 3.7, torch 1.3.0");
    assert_eq!(
        project.resolved("--gpu p100 --driver 455 --python 3.8"),
        "torch 1.10.0.dev20210701+cu111"
    );
}

#[test]
fn an_indirect_torch_and_its_companion_get_the_variant_that_the_hint_promised() {
    let server = torch_history("1.9.0");
    server.add(&Wheel::new("OpenNMT-py 2.1.2").needs("torch>=1.6.0"));
    let flags = "--gpu rtx3090 --driver 470.57.02 --python 3.8";
    let mut project = Project::needing(&server, "OpenNMT-py, torchvision");
    project
        .set("GPUENV_PYTORCH_URL", "off")
        .run(&format!("resolve {flags}"))
        .exits(1)
        .says("1.9.0+cu111");
    project.set("GPUENV_PYTORCH_URL", format!("{}/whl", server.url));
    assert_eq!(
        project.resolved(flags),
        "numpy 1.26.4, opennmt-py 2.1.2, torch 1.9.0+cu111, torchvision 0.10.0+cu111"
    );
}

#[test]
fn variants_that_share_a_file_name_are_told_apart_by_their_index() {
    let server = torch_history("1.9.0");
    let project = Project::needing(&server, "torch==0.4.0");
    project
        .run("resolve --gpu 1070 --driver 390.30 --python 3.6")
        .ok()
        .says("torch 0.4.0 (cu91)");
    assert!(
        project
            .read("gpuenv.lock")
            .contains("index = \"pytorch/cu91\"")
    );
}

#[test]
fn of_variants_that_share_a_file_name_an_old_driver_gets_the_one_it_runs() {
    let server = torch_history("1.9.0");
    let project = Project::needing(&server, "torch");
    assert_eq!(
        project.resolved("--gpu 1070 --driver 390.30 --python 3.6"),
        "torch 1.1.0"
    );
    assert!(project.read("gpuenv.lock").contains("cuda = \"9.0\""));
}

#[test]
fn a_cpu_only_default_wheel_never_satisfies_a_gpu() {
    let tag = "py3-none-manylinux_2_28_aarch64";
    let server = Server::with([torch("2.9.1", "", "").tag(tag)]);
    server.add_variant(
        "cu128",
        &torch("2.9.1+cu128", "12.8", "80 90 100 120").tag(tag),
    );
    let flags = "--gpu gb200 --driver 570 --platform linux-aarch64 --python 3.12";
    let mut project = Project::needing(&server, "torch==2.9.1");
    project
        .set("GPUENV_PYTORCH_URL", "off")
        .run(&format!("resolve {flags}"))
        .exits(1)
        .says("built without GPU code");
    project.set("GPUENV_PYTORCH_URL", format!("{}/whl", server.url));
    assert_eq!(project.resolved(flags), "torch 2.9.1+cu128");
}

#[test]
fn the_cuda_pin_chooses_the_variant_and_cpu_targets_ignore_it() {
    let server = torch_history("2.14.1");
    let manifest = "python = '3.12'\ncuda = 'cu128'\ndependencies = ['torch']\n\
                    [targets.a]\ngpus = ['a100']\ndriver = '580'\n\
                    [targets.b]\ngpus = []";
    let ran = Project::new(&server, manifest).run("resolve --json").ok();
    assert_eq!(ran.pins(0), "torch 2.7.0+cu128");
    assert_eq!(ran.pins(1), "torch 2.14.1+cpu");
}

#[test]
fn the_cuda_pin_takes_a_newer_variant_before_an_older_default_build() {
    let server = torch_history("2.14.1");
    let project = Project::new(&server, "cuda = '12.6'\ndependencies = ['torch']");
    assert_eq!(
        project.resolved("--gpu a100 --driver 580"),
        "torch 2.14.1+cu126"
    );
}

#[test]
fn exclude_newer_dates_a_variant_by_its_release_on_the_default_index() {
    let server = Server::new();
    for (release, day) in [("2.7.0", "2025-04-23"), ("2.7.1", "2025-06-04")] {
        let mut wheel = torch(release, "12.6", "80 90");
        wheel.uploaded = Some(format!("{day}T15:00:00Z"));
        server.add(&wheel);
        server.add_variant(
            "cu128",
            &torch(&format!("{release}+cu128"), "12.8", "90 120"),
        );
    }
    let project = Project::new(
        &server,
        "exclude-newer = 2025-04-23\ndependencies = ['torch']",
    );
    assert_eq!(
        project.resolved("--gpu 5090 --driver 570 --python 3.12"),
        "torch 2.7.0+cu128"
    );
}
