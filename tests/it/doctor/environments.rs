//! Reading an environment: pip's, conda's, a damaged one, and none.

use super::{A100, codes, findings, modern_torch, venv};
use crate::support::*;

/// On a P100. Its cuSPARSELt has no kernels for that GPU, which torch does not need there.
fn healthy() -> Project {
    let sparse = Wheel::new("nvidia-cusparselt-cu12 0.6.3").library(
        "cusparselt/lib/libcusparseLt.so.0",
        &Library::kernels("80 90"),
    );
    let runtime = Wheel::new("nvidia-cuda-runtime-cu12 12.6.77")
        .library("nvidia/cuda_runtime/lib/libcudart.so.12", &Library::new());
    let wheels = [
        modern_torch().needs("nvidia-cusparselt-cu12==0.6.3"),
        sparse,
        companion("torchvision 0.22.1", "2.7.1", "12", "60 70 80 90"),
        Wheel::new("numpy 2.2.0"),
        Wheel::new("onnxruntime 1.22"),
        runtime,
    ];
    venv("570.86.15;Tesla P100=6.0", &wheels)
}

/// A torch that does not run on the K40, with an escape sequence in its `INSTALLER` file, and a
/// package with a truncated library.
fn damaged() -> Project {
    let broken = Wheel::new("broken 1").file("broken/x.so", Library::kernels("80").truncated());
    let project = venv(
        "470.57.02;Tesla K40m=3.5",
        &[torch("1.8.1", "10.2", "37 50"), broken],
    );
    let installer = project.site().join("torch-1.8.1.dist-info/INSTALLER");
    std::fs::write(installer, "\u{1b}[2Jpip").unwrap();
    project
}

/// A conda environment in `c`, where torch's kernels belong to a separate package, `libtorch`.
fn conda() -> Project {
    let mut project = Project::new(&Server::new(), "");
    let metadata = "lib/python3.11/site-packages/torch-2.7.1.dist-info/METADATA";
    let pytorch = format!(r#"{{"name": "pytorch", "version": "2.7.1", "files": ["{metadata}"]}}"#);
    let libtorch = r#"{"name": "libtorch", "version": "2.7.1", "files": ["lib/libtorch_cuda.so"]}"#;
    project
        .write(&format!("c/{metadata}"), modern_torch().metadata())
        .write("c/lib/libtorch_cuda.so", Library::kernels("75 80").bytes())
        .write("c/conda-meta/pytorch.json", pytorch)
        .write("c/conda-meta/libtorch.json", libtorch);
    project.on(A100);
    project
}

#[test]
fn a_healthy_environment_has_no_findings() {
    assert_eq!(findings(&healthy()), "");
}

#[test]
fn a_healthy_environment_is_described() {
    healthy()
        .run("doctor")
        .ok()
        .says("CUDA 12.6")
        .says("GPUs 6.0 to 9.0")
        .says("by pip")
        .says("suits this GPU and driver");
}

#[test]
fn a_healthy_environment_has_no_findings_on_a_mig_instance() {
    let mut project = healthy();
    let instance = "MIG-3f8a5c1e-0000-5a5a-8b8b-123456789abc";
    project.on(A100).set("CUDA_VISIBLE_DEVICES", instance);
    assert_eq!(findings(&project), "");
}

#[test]
fn an_unreadable_package_is_a_finding_and_the_other_checks_still_run() {
    assert_eq!(findings(&damaged()), "no-kernel-image unreadable");
}

#[test]
fn control_characters_in_an_environment_never_reach_the_terminal() {
    damaged().run("doctor").never_says("\u{1b}");
}

#[test]
fn a_folder_that_is_no_environment_is_refused_although_one_is_active() {
    damaged()
        .run("doctor --env ../tmp")
        .exits(2)
        .says("no Python environment");
}

#[test]
fn a_conda_environment_is_read_through_conda_meta() {
    conda().run("doctor --env c").ok().says("by conda");
}

#[test]
fn condas_torch_is_judged_by_the_kernels_of_libtorch() {
    let project = conda();
    assert_eq!(
        codes(project.run("doctor --json --env c --gpu v100")),
        "no-kernel-image"
    );
}
