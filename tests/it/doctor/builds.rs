//! Builds that do not suit the machine: its GPUs, its driver or its glibc.

use super::{A100, codes, findings, modern_torch, venv, venv_with_index};
use crate::support::*;

/// The newest torch, for CUDA 13, on a P100 with a driver for CUDA 12.
fn too_new_for_a_p100(server: &Server) -> Project {
    let wheel = torch("2.14.1", "13.0", "75 80 86 90");
    venv_with_index(server, "570.86.15;Tesla P100=6.0", &[wheel])
}

#[test]
fn a_missing_kernel_gets_the_build_that_the_solver_found() {
    let server = torch_history("2.14.1");
    let fix = format!(
        "pip install torch==2.14.1+cu126 --extra-index-url {}/whl/cu126/",
        server.url
    );
    too_new_for_a_p100(&server)
        .run("doctor")
        .exits(1)
        .says("error[no-kernel-image]")
        .says(&fix);
}

#[test]
fn the_fix_for_the_long_term_release_names_its_own_folder() {
    let server = Server::new();
    let lts = torch("1.8.2+cu111", "11.1", "70 80 86");
    server.add_variant("lts/1.8/cu111", &lts);
    let fix = format!(
        "torch==1.8.2+cu111 --extra-index-url {}/whl/lts/1.8/cu111/",
        server.url
    );
    venv_with_index(&server, A100, &[torch("1.8.2+cu102", "10.2", "60 70")])
        .run("doctor")
        .exits(1)
        .says(&fix);
}

#[test]
fn a_cuda_13_build_needs_driver_580() {
    let server = torch_history("2.14.1");
    let project = too_new_for_a_p100(&server);
    assert_eq!(
        codes(project.run("doctor --json --gpu a100 --driver 570")),
        "driver-too-old"
    );
    assert_eq!(
        codes(project.run("doctor --json --gpu a100 --driver 580")),
        ""
    );
}

#[test]
fn torch_1_8_has_no_kernel_image_for_a_k40() {
    let project = venv(
        "455.23.05;Tesla K40m=3.5",
        &[torch("1.8.1", "10.2", "37 50 60 70")],
    );
    assert_eq!(findings(&project), "no-kernel-image");
}

#[test]
fn of_two_gpus_the_unserved_one_is_named_with_the_setting_that_hides_it() {
    let wheel = torch("0.4.0", "9.0", "35 50 60 70 +50");
    venv("396.26;Quadro K420=3.0;Tesla K40c=3.5", &[wheel])
        .run("doctor")
        .exits(1)
        .says("on Quadro K420")
        .says("CUDA_VISIBLE_DEVICES=1 ")
        .never_says("on Tesla K40c");
}

#[test]
fn a_cpu_build_of_torch_on_a_gpu_machine_is_found() {
    let project = venv(A100, &[torch("2.1.0+cpu", "", "")]);
    assert_eq!(findings(&project), "cpu-build");
}

#[test]
fn jax_without_a_cuda_plugin_is_a_cpu_build() {
    let project = venv(A100, &[Wheel::new("jax 0.8.0")]);
    assert_eq!(findings(&project), "cpu-build");
}

#[test]
fn torch_1_4_stalls_on_an_a100_while_it_compiles_ptx() {
    let project = venv(A100, &[torch("1.4.0", "10.1", "37 70 +37")]);
    assert_eq!(findings(&project), "jit-stall");
}

#[test]
fn tensorflow_stalls_on_an_h100_while_it_compiles_ptx() {
    let library = Library::new().fatbin("70 80 +80", 34_000_000);
    let tensorflow =
        Wheel::new("tensorflow 2.15.0rc0").library("tensorflow/libtensorflow_cc.so.2", &library);
    let mut cuda = Wheel::new("nvidia-all 1");
    for name in ["libcudart.so.12", "libcublas.so.12", "libcudnn.so.8"] {
        cuda = cuda.library(&format!("nvidia/{name}"), &Library::new());
    }
    let project = venv("535.54.03;NVIDIA H100=9.0", &[tensorflow, cuda]);
    assert_eq!(findings(&project), "jit-stall");
}

#[test]
fn torch_1_13_on_an_rtx_4090_has_an_advisory() {
    let project = venv(
        "535.54.03;RTX 4090=8.9",
        &[torch("1.13.0", "11.7", "80 86")],
    );
    assert_eq!(findings(&project), "advisory");
}

#[test]
fn a_wheel_that_needs_a_newer_glibc_than_its_tag_says_is_found() {
    // This symbol is new in glibc 2.32.
    let library = Library::kernels("80")
        .code("extern char __libc_single_threaded; int f(void) { return __libc_single_threaded; }");
    let flash_attn = Wheel::new("flash-attn 2.8.3").library("flash_attn_2_cuda.so", &library);
    let project = venv(A100, &[modern_torch(), flash_attn]);
    project
        .run("doctor --glibc 2.31")
        .exits(1)
        .says("error[glibc-too-old]")
        .says("GLIBC_2.32");
    assert_eq!(codes(project.run("doctor --json --glibc 2.32")), "");
}
