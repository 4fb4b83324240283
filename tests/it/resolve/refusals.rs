//! When no build runs on the target: the reasons, and the hints.

use crate::support::*;

#[test]
fn a_k40_on_python_3_8_is_refused_with_the_python_that_would_do() {
    let server = torch_history("1.9.0");
    let ran = Project::needing(&server, "torch")
        .set("GPUENV_PYTORCH_URL", "off")
        .run("resolve --gpu 'Tesla K40m' --driver 455 --python 3.8")
        .exits(1);
    insta::assert_snapshot!(ran.stderr, @"
    error: no build of torch runs on Tesla K40m (compute capability 3.5) with Python 3.8

      torch 1.4.0 to 1.9.0   have no kernels for 3.5 (the oldest they serve is 3.7)
      torch 1.1.0 and 1.3.0  have no wheels for Python 3.8

      hint: with Python 3.7, torch 1.3.0 (CUDA 10.1) runs on this GPU: \
              gpuenv resolve --python 3.7 --gpu 'Tesla K40m' --driver 455
            (conda or pyenv can install Python 3.7 without root)
    ");
}

#[test]
fn of_two_gpus_the_refusal_names_the_one_that_must_go() {
    let server = torch_history("1.9.0");
    let project = Project::needing(&server, "torch==1.8.1");
    project
        .run("resolve --gpu k40 --gpu p100 --driver 455 --python 3.8")
        .exits(1)
        .says("Tesla K40 (compute capability 3.5) is the obstacle");
    assert_eq!(
        project.resolved("--gpu p100 --driver 455 --python 3.8"),
        "torch 1.8.1"
    );
}

#[test]
fn of_two_gpus_the_refusal_says_what_runs_on_the_other_alone() {
    let server = torch_history("1.9.0");
    Project::needing(&server, "torch")
        .run("resolve --gpu k40c --gpu k420 --driver 396 --glibc 2.17 --python 3.6")
        .exits(1)
        .says("K420 (compute capability 3.0) is the obstacle")
        .says("on Tesla K40 alone");
}

#[test]
fn allow_jit_does_not_admit_old_torch_with_partial_ptx_on_an_rtx_3090() {
    let server = torch_history("1.9.0");
    Project::new(&server, "allow-jit = true\ndependencies = ['torch']")
        .set("GPUENV_PYTORCH_URL", "off")
        .run("resolve --gpu rtx3090 --driver 470.57.02 --python 3.8")
        .exits(1)
        .says("PTX for only part");
}

#[test]
fn allow_jit_does_not_admit_torch_1_4_on_an_a100() {
    let server = torch_history("2.14.1");
    Project::new(&server, "allow-jit = true\ndependencies = ['torch==1.4.0']")
        .run("resolve --gpu a100 --driver 450.80.02 --python 3.6")
        .exits(1)
        .says("PTX for only part");
}

#[test]
fn hints_name_the_nearest_release_and_the_driver_that_would_do() {
    let server = torch_history("2.14.1");
    Project::needing(&server, "torch==2.7.1")
        .set("GPUENV_PYTORCH_URL", "off")
        .run("resolve --gpu a100 --driver 470 --python 3.11")
        .exits(1)
        .says("with \"torch==2.0.1\" in the manifest")
        .says("with driver 525 or newer");
}

#[test]
fn a_refusal_in_json_has_its_code_and_its_hints() {
    let server = torch_history("2.14.1");
    let ran = Project::needing(&server, "torch==2.7.1")
        .set("GPUENV_PYTORCH_URL", "off")
        .run("resolve --json --gpu 5090 --driver 580 --python 3.11")
        .exits(1);
    let error = &ran.json()["error"];
    assert_eq!(error["code"], "no-solution");
    assert!(
        error["hints"].to_string().contains("torch==2.14.1"),
        "{error}"
    );
}

#[test]
fn a_gpu_package_that_cannot_run_is_refused_before_any_source_is_built() {
    let server = index([
        backend(),
        Wheel::new("speech 1")
            .needs("codec==1")
            .needs("engine-cuda13x"),
    ]);
    publish(&server, "codec", &[], "raise SystemExit('no FFmpeg')");
    server.add(&Wheel::with_kernels("engine-cuda13x 1", "80"));
    server.add(&Wheel::with_kernels("engine-cuda13x 2", "80"));
    let project = Project::needing(&server, "speech, engine-cuda13x");
    project
        .run("resolve --gpu V100 --driver 535")
        .exits(1)
        .never_says("codec");
}

#[test]
fn a_release_that_only_reserves_a_name_does_not_stand_in_for_a_library() {
    let releases = ["nvidia-nvjitlink 0.0.0a0", "nvidia-nvjitlink 13.0.88"];
    let server = Server::with(releases.map(Wheel::new));
    Project::needing(&server, "nvidia-nvjitlink")
        .run("resolve --gpu 'GTX 1070' --driver 580")
        .exits(1)
        .says("does not serve 6.1");
}
