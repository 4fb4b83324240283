//! Real packages from the real default index, with the PyTorch index off.

use crate::support::*;

const A100: &str = "--gpu a100 --driver 595 --python 3.12";

/// A project that reaches the default index the way this machine does.
fn project(needs: &str) -> Project {
    let mut project = Project::needing(&Server::new(), needs);
    project
        .unset("GPUENV_INDEX_URL")
        .unset("PIP_INDEX_URL")
        .unset("UV_DEFAULT_INDEX")
        .unset("PIP_CONFIG_FILE")
        .set("GPUENV_PYTORCH_URL", "off")
        .set("GPUENV_PYTHON_DOWNLOADS", "0");
    for (name, value) in std::env::vars() {
        if is_network_setting(&name) {
            project.set(&name, value);
        }
    }
    project
}

fn is_network_setting(name: &str) -> bool {
    ["PROXY", "SSL_CERT", "INDEX", "PIP_CONFIG_FILE"]
        .iter()
        .any(|part| name.to_uppercase().contains(part))
}

/// The version of `name` in pins like `numpy 2.2.0, torch 2.14.1`.
fn version(pins: &str, name: &str) -> String {
    pins.split(", ")
        .find_map(|pin| pin.strip_prefix(name)?.strip_prefix(' '))
        .unwrap_or("absent")
        .to_owned()
}

fn newest(name: &str) -> String {
    let matrix = project(name)
        .run(&format!("matrix {name} --json"))
        .ok()
        .json();
    matrix["builds"][0]["releases"][0]
        .as_str()
        .unwrap()
        .to_owned()
}

/// One project resolves for each GPU in turn, so that no release is probed twice.
fn assert_each_gpu_gets_its_torch(project: &Project) {
    for (flags, expected) in [
        ("--gpu gtx1070 --driver 580 --python 3.12", "2.7.1"),
        ("--gpu v100 --driver 580 --python 3.12", "2.10.0"),
        ("--gpu rtx5090 --driver 595 --python 3.12", &newest("torch")),
        ("--gpu rtx3090 --driver 470.57.02 --python 3.11", "2.0.1"),
    ] {
        assert_eq!(
            version(&project.resolved(&format!("--upgrade {flags}")), "torch"),
            expected,
            "{flags}"
        );
    }
    project
        .run("resolve --gpu 'Tesla K40m' --driver 470 --python 3.8")
        .exits(1)
        .says("with Python 3.7, torch 1.3.0");
}

fn is_in_catalog(name: &str, version: &str) -> bool {
    let path = format!("{}/index/builds/{name}.toml", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).is_ok_and(|builds| builds.contains(&format!("\"{version}\"")))
}

/// Resolving `needs` must lock version `expected` of `name`. It may download that wheel only if the
/// catalog has not measured the release.
#[track_caller]
fn assert_locks(needs: &str, flags: &str, name: &str, expected: &str) {
    let project = project(needs);
    assert_eq!(
        version(&project.resolved(flags), name),
        expected,
        "{needs} {flags}"
    );
    let measured = is_in_catalog(name, expected);
    let module = name.replace('-', "_");
    let list = format!("ls -d ../home/.cache/gpuenv/wheels-v1/*/files/{module}-*");
    let downloads = project.shell(&list).stdout;
    assert!(!measured || downloads.is_empty(), "{downloads}");
}

#[track_caller]
fn assert_locks_newest(needs: &str, flags: &str, name: &str) {
    assert_locks(needs, flags, name, &newest(name));
}

/// Each case is a requirement, a GPU, and the verdict of `inspect`.
#[track_caller]
fn assert_verdicts(cases: &[(&str, &str, &str)]) {
    let project = project("torch");
    for &(subject, gpu, verdict) in cases {
        let ran = project.run(&format!("inspect {subject} --gpu {gpu} --json"));
        assert_eq!(ran.json()["verdict"], verdict, "{subject} on {gpu}");
    }
}

#[test]
#[ignore = "needs the real index"]
fn each_gpu_gets_its_torch_from_the_catalog() {
    assert_each_gpu_gets_its_torch(&project("torch"));
}

#[test]
#[ignore = "needs the real index"]
fn each_gpu_gets_the_same_torch_by_probing_without_a_catalog() {
    let mut project = project("torch");
    project.set_path("GPUENV_CATALOG", "../tmp");
    assert_each_gpu_gets_its_torch(&project);
}

#[test]
#[ignore = "needs the real index"]
fn jax_on_a_v100_gets_the_last_cudnn_that_serves_it() {
    let flags = "--gpu v100 --driver 570 --python 3.12";
    assert_locks("jax", flags, "nvidia-cudnn-cu12", "9.10.2.21");
}

#[test]
#[ignore = "needs the real index"]
fn jax_on_an_h100_gets_the_newest_cuda_13_plugin() {
    let flags = "--gpu h100 --driver 580 --python 3.12";
    assert_locks_newest("jax", flags, "jax-cuda13-plugin");
}

#[test]
#[ignore = "needs the real index"]
fn cupy_with_driver_570_gets_the_newest_cuda_12_build() {
    let flags = "--gpu rtx5090 --driver 570 --python 3.12";
    assert_locks_newest("cupy", flags, "cupy-cuda12x");
}

#[test]
#[ignore = "needs the real index"]
fn tensorflow_on_an_a100_is_the_newest() {
    assert_locks_newest("tensorflow", A100, "tensorflow");
}

#[test]
#[ignore = "needs the real index"]
fn onnxruntime_on_an_a100_is_the_newest_gpu_build() {
    assert_locks_newest("onnxruntime", A100, "onnxruntime-gpu");
}

#[test]
#[ignore = "needs the real index"]
fn torch_does_not_hold_back_vllm() {
    assert_locks_newest("torch, vllm", A100, "vllm");
}

#[test]
#[ignore = "needs the real index"]
fn torch_does_not_hold_back_opennmt() {
    let flags = "--gpu rtx3090 --driver 580 --python 3.11";
    assert_locks_newest("torch, OpenNMT-py", flags, "opennmt-py");
}

#[test]
#[ignore = "needs the real index"]
fn torchvision_with_driver_470_gets_numpy_1() {
    let flags = "--gpu rtx3090 --driver 470 --python 3.11";
    assert_locks("torchvision", flags, "numpy", "1.26.4");
}

#[test]
#[ignore = "needs the real index"]
fn tensorflow_2_20_on_an_rtx_5080_needs_allow_jit() {
    project("tensorflow==2.20.0")
        .run("resolve --gpu rtx5080 --driver 580 --python 3.12")
        .exits(1)
        .says("allow-jit");
}

#[test]
#[ignore = "needs the real index"]
fn torch_2_9_on_a_gb200_is_refused_with_the_variant_that_would_do() {
    project("torch==2.9.1")
        .run("resolve --gpu gb200 --driver 570 --platform linux-aarch64 --python 3.12")
        .exits(1)
        .says("+cu128");
}

#[test]
#[ignore = "needs the real index"]
fn inspect_knows_the_gpus_of_old_torch() {
    assert_verdicts(&[
        ("torch==1.8.1", "k40", "no"),
        ("torch==1.8.1", "k80", "native"),
        ("torch==1.8.1", "gtx1070", "native"),
        ("torch==1.4.0", "a100", "no"),
    ]);
}

#[test]
#[ignore = "needs the real index"]
fn inspect_never_refuses_cufft() {
    assert_verdicts(&[
        ("nvidia-cufft-cu12", "5.0", "native"),
        ("nvidia-cufft-cu12", "12.0", "native"),
        ("nvidia-cufft-cu11", "3.5", "native"),
    ]);
}

#[test]
#[ignore = "needs the real index"]
fn a_source_archive_is_built_with_the_real_setuptools() {
    let project = project("docopt==0.6.2");
    project.run("install").ok().says("Building docopt");
    assert_eq!(
        project.python("import docopt, pip; print(docopt.__version__)"),
        "0.6.2"
    );
    project.run("run pip check").ok();
}
