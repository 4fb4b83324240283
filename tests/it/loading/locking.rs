//! Which of NVIDIA's wheels a resolve adds.

use super::wheels::*;
use crate::support::*;

fn speech() -> Wheel {
    opener("speech-gpu 1", "libcublas.so.12")
}

#[test]
fn a_library_that_a_wheel_only_names_is_locked() {
    let server = index([speech(), cublas()]);
    let pins = Project::needing(&server, "speech-gpu").resolved(A100);
    assert!(pins.contains("nvidia-cublas-cu12"), "{pins}");
}

#[test]
fn the_lock_with_an_added_library_passes_its_check() {
    let server = index([speech(), cublas()]);
    let project = installed(&server, "speech-gpu");
    project.run("resolve --locked").ok().never_says("mended");
}

#[test]
fn a_cpu_target_gets_no_library() {
    let server = index([speech(), cublas()]);
    let pins = Project::needing(&server, "speech-gpu").resolved("--cpu");
    assert!(!pins.contains("nvidia"), "{pins}");
}

#[test]
fn the_soname_chooses_the_major_of_cudnn() {
    let speech = opener("speech-gpu 1", "libcublas.so.12 libcudnn_ops_infer.so.8");
    let server = index([speech, cublas(), cudnn(8), cudnn(9)]);
    let pins = Project::needing(&server, "speech-gpu").resolved(A100);
    assert!(pins.contains("8.1.0") && !pins.contains("9.1.0"), "{pins}");
}

#[test]
fn two_majors_of_cudnn_are_refused_with_the_reason() {
    let speech = opener("speech-gpu 1", "libcublas.so.12 libcudnn_ops_infer.so.8");
    let other = Wheel::new("other 1").needs("nvidia-cudnn-cu12==9.1.0");
    let server = index([speech, other, cublas(), cudnn(8), cudnn(9)]);
    Project::needing(&server, "speech-gpu, other")
        .run(&format!("resolve {A100}"))
        .exits(1)
        .says("nvidia-cudnn-cu12==8.* (for libcudnn_ops_infer.so.8)");
}

#[test]
fn an_index_without_the_provider_gives_a_warning_and_no_refusal() {
    let server = index([speech()]);
    Project::needing(&server, "speech-gpu")
        .run(&format!("resolve {A100}"))
        .ok()
        .says("speech-gpu 1 loads libcublas.so.12, which no locked package holds");
}

#[test]
fn excluding_a_library_of_the_framework_gives_a_warning() {
    let torch = Wheel::new("torch 9")
        .library("torch/lib/libtorch_cuda.so", &Library::kernels("80"))
        .needs("nvidia-nccl-cu12==2.0");
    let server = index([torch]);
    let manifest = "dependencies = ['torch']\nexclude = ['nvidia-nccl-cu12']\n";
    Project::new(&server, manifest)
        .run(&format!("resolve {A100}"))
        .ok()
        .says("`exclude` leaves out nvidia-nccl-cu12");
}

#[test]
fn export_says_that_another_installer_lacks_the_hook() {
    let server = index([speech(), cublas()]);
    let project = Project::needing(&server, "speech-gpu");
    project.run(&format!("resolve {A100}")).ok();
    project
        .run("export --format requirements")
        .ok()
        .says("load NVIDIA's libraries for speech-gpu, and another installer's do not");
}

#[test]
fn a_wheel_with_a_library_for_each_cuda_major_goes_with_either() {
    let hook = |major: u8| Library::new().needs(&format!("libcudart.so.{major}"));
    let saver = Wheel::new("torch-saver 1")
        .library("hook_cu12.so", &hook(12))
        .library("hook_cu13.so", &hook(13));
    let runtime = Wheel::new("nvidia-cuda-runtime-cu12 12.4.0");
    let server = index([saver, runtime, torch("9", "13.0", "80")]);
    let pins = Project::needing(&server, "torch, torch-saver").resolved(A100);
    assert_eq!(pins, "torch 9, torch-saver 1");
}
