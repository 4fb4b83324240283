//! The `nvcc` family in `tools`, for code that is compiled at run time.

use super::{listed, output};
use crate::support::*;

/// torch 2.14.1 for a V100 is built for CUDA 12.6.
fn project_with(versions: &[&str], keys: &str) -> (Server, Project) {
    let server = torch_history("2.14.1");
    nvcc_family(&server, versions);
    let project = Project::new(
        &server,
        &format!("{keys}\n[targets.t]\ngpus = ['v100', 'a100']\ndriver = '570'\n"),
    );
    (server, project)
}

const TORCH_AND_NVCC: &str = "dependencies = ['torch']\ntools = ['nvcc']";

#[test]
fn the_family_is_the_frameworks_nvcc_with_a_compiler_and_the_targets_sysroot() {
    let (_server, project) = project_with(&["12.4", "12.6", "12.9", "13.0"], TORCH_AND_NVCC);
    project
        .run("resolve")
        .ok()
        .says("Tools: nvcc 12.6.1")
        .never_says("nvcc is");
    assert_eq!(
        listed(&project, "tools"),
        "cuda-driver-dev_linux-64 1, cuda-nvcc-impl 12.6.1, gxx 12.4, ninja 1.13, sysroot_linux-64 2.28"
    );
}

#[test]
fn without_the_frameworks_minor_the_nearest_older_one_is_taken_with_a_warning() {
    let (_server, project) = project_with(&["12.0", "12.4", "12.9"], TORCH_AND_NVCC);
    project
        .run("resolve")
        .ok()
        .says("nvcc is 12.4, and the locked packages are built for CUDA 12.6");
}

#[test]
fn without_the_frameworks_major_the_refusal_says_what_would_do() {
    let (_server, project) = project_with(&["13.0"], TORCH_AND_NVCC);
    project
        .run("resolve")
        .exits(1)
        .says("no nvcc that suits CUDA 12.6")
        .says("it has 13.0")
        .says("CUDA_HOME");
    let (_server, project) = project_with(
        &["12.6", "13.0"],
        "dependencies = ['torch']\ntools = ['nvcc>=13']",
    );
    project
        .run("resolve")
        .exits(1)
        .says("\"nvcc=12.6\" would do");
}

#[test]
fn without_a_framework_it_is_the_newest_that_knows_the_gpus() {
    let (_server, project) = project_with(&["12.6", "12.9", "13.0"], "tools = ['nvcc']");
    project.run("resolve").ok().says("nvcc 12.9.1");
}

#[test]
fn a_compiler_of_the_manifests_own_takes_the_place_of_the_familys() {
    let (_server, project) = project_with(&["12.6"], "tools = ['nvcc', 'gxx>=15']");
    project.run("resolve").ok().says("gxx 15.1 and nvcc 12.6.1");
}

#[test]
fn run_and_activation_set_what_a_run_time_compiler_needs() {
    let (server, mut project) = project_with(
        &["12.6"],
        "dependencies = ['torch', 'headers']\ntools = ['nvcc']",
    );
    server.add(&Wheel::new("headers 1").file("nvidia/cublas/include/cublas.h", ""));
    project.set("CUDA_HOME", "/stale").run("install").ok();
    project.script(
        "check",
        "set -e; $CUDA_HOME/bin/nvcc; ls $CUDA_HOME/include; $CXX; ninja; echo $TORCH_CUDA_ARCH_LIST; \
         ls ${CPLUS_INCLUDE_PATH#*:}",
    );
    let expected = "Cuda compilation tools, release 12.6, V12.6.1\ncuda.h\ng++ 12.4\nninja 1.13\n7.0;8.0\ncublas.h";
    assert_eq!(output(&project, "./check"), expected);
    let activated =
        project.shell(". .venv/bin/activate && ./check && deactivate && echo $CUDA_HOME");
    assert_eq!(activated.ok().stdout, format!("{expected}\n/stale\n"));
}

#[test]
fn locking_a_run_time_compiler_with_no_nvcc_in_sight_gives_a_note_once() {
    let (server, project) = project_with(&["12.6"], "dependencies = ['torch', 'gsplat']");
    server.add(&Wheel::new("gsplat 1"));
    project
        .run("resolve")
        .ok()
        .says("gsplat calls nvcc at run time")
        .says("add --tool nvcc");
    assert!(!project.read("gpuenv.lock").contains("nvcc"));
    project.run("resolve").ok().never_says("nvcc");
    project
        .shell("rm gpuenv.lock && gpuenv add --tool nvcc")
        .ok()
        .never_says("at run time");
    project.script("../bin/nvcc", "echo release 12.9");
    project
        .shell("rm gpuenv.lock && gpuenv remove --tool nvcc")
        .ok()
        .never_says("at run time");
}
