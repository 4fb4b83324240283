//! Reports from other machines, with `--from`, and the report to post, with `--report`.

use super::{A100, codes, venv};
use crate::support::*;

fn judge(text: &str) -> Ran {
    Project::new(&Server::new(), "")
        .write("post", text)
        .run("doctor --json --from post")
}

#[test]
fn a_healthy_collect_env_has_no_findings() {
    let ran = judge(&report("collect-env"));
    assert_eq!(
        ran.each("packages", "verdict").split(' ').next(),
        Some("native")
    );
    assert_eq!(codes(ran), "");
}

#[test]
fn a_collect_env_from_a_k40_has_no_kernel_image() {
    let text = report("collect-env").replace("GeForce RTX 3090", "Tesla K40m");
    assert_eq!(codes(judge(&text)), "no-kernel-image");
}

#[test]
fn a_collect_env_with_cpu_builds_has_a_finding_for_each() {
    let text = report("collect-env")
        .replace("1.8.0+cu111", "1.8.0+cpu")
        .replace("PyTorch: 11.1", "PyTorch: None")
        .replace("0.9.0+cu111", "0.9.0+cpu");
    assert_eq!(codes(judge(&text)), "cpu-build cpu-build");
}

#[test]
fn an_error_message_after_a_collect_env_becomes_its_finding() {
    for (message, expected) in [
        (
            "Failed to initialize NVML: Driver/library version mismatch\n\
             NVML library version: 460.32",
            "driver-library-mismatch",
        ),
        (
            "Unexpected error from cudaGetDeviceCount(). Did you run some cuda functions before? \
             Error 2: out of memory",
            "address-space-limit",
        ),
    ] {
        let text = report("collect-env") + message;
        assert_eq!(codes(judge(&text)), expected, "{text}");
    }
}

#[test]
fn an_error_message_alone_becomes_its_finding() {
    for (text, expected) in [
        (
            "NVIDIA B200 with CUDA capability sm_100 is not compatible with it.\n\
             The current PyTorch install supports CUDA capabilities sm_50 sm_90.",
            "no-kernel-image",
        ),
        (
            "NVIDIA-SMI has failed because it couldn’t communicate with the NVIDIA driver.",
            "no-driver",
        ),
    ] {
        assert_eq!(codes(judge(text)), expected, "{text}");
    }
}

#[test]
fn an_error_of_an_old_cuda_is_reported_by_its_own_number() {
    for (text, expected) in [
        (
            "cuda runtime error (48) : no kernel image is available",
            "CUDA error 48:",
        ),
        (
            "cuda runtime error (38) : no CUDA-capable device is detected",
            "CUDA error 38:",
        ),
    ] {
        let ran = judge(text).says(expected);
        assert_eq!(ran.json()["findings"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn text_without_facts_asks_for_collect_env() {
    judge("It does not work.").exits(2).says("collect_env");
}

#[test]
fn the_report_to_post_names_no_user_and_no_folder() {
    let mut project = venv(A100, &[torch("2.8.0", "12.8", "80")]);
    project.write("../ada lovelace/code/torch/__init__.py", "");
    let root = project.root.display().to_string();
    project
        .set_path("PYTHONPATH", "../ada lovelace/code")
        .set("USER", "ada")
        .run("doctor --report")
        .exits(1)
        .says("| torch 2.8.0 | CUDA 12.8 |")
        .says("`library-shadowed`")
        .never_says("ada")
        .never_says(&root);
}
