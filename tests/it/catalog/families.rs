//! Packages whose GPU build has another name or comes as an extra, and their libraries.

use crate::support::*;

fn cudnn(spec: &str, archs: &str) -> Wheel {
    let path = "nvidia/cudnn/lib/libcudnn_engines_precompiled.so.9";
    Wheel::new(spec).library(path, &Library::kernels(archs))
}

/// The pins for `needs`, from an index with jax for CUDA 12 and 13, flax, and torch for CUDA 12.
fn resolve_jax(needs: &str, flags: &str) -> String {
    let server = torch_history("2.7.1");
    let jax = Wheel::new("jax 0.8.0")
        .needs("jax-cuda12-plugin==0.8.0; extra == 'cuda12'")
        .needs("jax-cuda13-plugin==0.8.0; extra == 'cuda13'");
    for wheel in [
        jax,
        Wheel::new("flax 1").needs("jax"),
        Wheel::with_kernels("jax-cuda12-plugin 0.8.0", "60 70 80 90").needs("nvidia-cudnn-cu12"),
        Wheel::with_kernels("jax-cuda13-plugin 0.8.0", "75 80 90").needs("nvidia-cudnn-cu13"),
        cudnn("nvidia-cudnn-cu12 9.10.2.21", "60 70 80 90"),
        cudnn("nvidia-cudnn-cu12 9.11.0.98", "75 80 90"),
        cudnn("nvidia-cudnn-cu13 9.12.0.46", "75 80 90"),
    ] {
        server.add(&wheel);
    }
    Project::needing(&server, needs).resolved(&format!("{flags} --python 3.12"))
}

fn cupy_index() -> Server {
    let cupy = |spec: &str| {
        Wheel::new(spec)
            .library("cupy/cuda/thrust.so", &Library::kernels("80 90 120"))
            .needs("nvidia-cuda-nvrtc-cu12; extra == 'ctk'")
    };
    Server::with([
        cupy("cupy-cuda12x 14.0.0"),
        cupy("cupy-cuda13x 14.0.0"),
        Wheel::new("nvidia-cuda-nvrtc-cu12 12.6.77"),
        Wheel::new("nvidia-cuda-nvrtc-cu12 12.8.93"),
    ])
}

#[test]
fn jax_gets_the_plugin_and_the_cudnn_that_serve_the_gpu() {
    assert_eq!(
        resolve_jax("jax", "--gpu v100 --driver 570"),
        "jax 0.8.0, jax-cuda12-plugin 0.8.0, nvidia-cudnn-cu12 9.10.2.21"
    );
}

#[test]
fn an_indirect_jax_gets_the_newest_plugin() {
    assert_eq!(
        resolve_jax("flax", "--gpu h100 --driver 580"),
        "flax 1, jax 0.8.0, jax-cuda13-plugin 0.8.0, nvidia-cudnn-cu13 9.12.0.46"
    );
}

#[test]
fn jax_beside_torch_takes_torchs_major_version_of_cuda() {
    assert_eq!(
        resolve_jax("jax, torch", "--gpu h100 --driver 580"),
        "jax 0.8.0, jax-cuda12-plugin 0.8.0, nvidia-cudnn-cu12 9.11.0.98, torch 2.7.1"
    );
}

#[test]
fn jaxs_cpu_extra_keeps_the_plugin_out() {
    assert_eq!(
        resolve_jax("flax, jax[cpu]", "--gpu h100 --driver 580"),
        "flax 1, jax 0.8.0"
    );
}

#[test]
fn jax_on_a_cpu_target_gets_no_plugin() {
    assert_eq!(resolve_jax("jax", "--cpu"), "jax 0.8.0");
}

#[test]
fn cupy_gets_an_nvrtc_that_knows_the_gpu() {
    let server = cupy_index();
    assert_eq!(
        Project::needing(&server, "cupy").resolved("--gpu 5090 --driver 570"),
        "cupy-cuda12x 14.0.0, nvidia-cuda-nvrtc-cu12 12.8.93"
    );
}

#[test]
fn an_nvrtc_that_is_older_than_the_gpu_is_refused() {
    let server = cupy_index();
    Project::needing(&server, "cupy, nvidia-cuda-nvrtc-cu12<12.8")
        .run("resolve --gpu 5090 --driver 570")
        .exits(1)
        .says("does not serve 12.0");
}

#[test]
fn tensorflow_with_much_ptx_to_compile_needs_allow_jit() {
    let library = Library::new().fatbin("80 90 +90", 34_000_000);
    let tensorflow =
        Wheel::new("tensorflow 2.20.0").library("tensorflow/libtensorflow_cc.so.2", &library);
    let server = Server::with([tensorflow]);
    let flags = "--gpu 5080 --driver 580";
    let project = Project::needing(&server, "tensorflow==2.20.0");
    project
        .run(&format!("resolve {flags}"))
        .exits(1)
        .says("allow-jit = true");

    project.write(
        "gpuenv.toml",
        "allow-jit = true\ndependencies = ['tensorflow==2.20.0']",
    );
    let ran = project.run(&format!("resolve --json {flags}")).ok();
    assert_eq!(ran.each("warnings", "code"), "jit library-missing");
}

#[test]
fn of_interchangeable_packages_only_one_is_locked_and_the_gpu_one_wins() {
    let specs = [
        "onnxruntime 1.22.0",
        "opencv-python 4.9",
        "opencv-python-headless 4.9",
    ];
    let server = Server::with(specs.map(Wheel::new));
    let provider = "onnxruntime/capi/libonnxruntime_providers_cuda.so";
    server.add(&Wheel::new("onnxruntime-gpu 1.22.0").library(provider, &Library::kernels("75 80")));
    server.add(
        &Wheel::new("app 1")
            .needs("onnxruntime")
            .needs("opencv-python-headless"),
    );
    let project = Project::needing(&server, "onnxruntime, app, opencv-python");
    assert_eq!(
        project.resolved("--gpu a100 --driver 570"),
        "app 1, onnxruntime-gpu 1.22.0, opencv-python 4.9"
    );
}
