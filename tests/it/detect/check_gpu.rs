//! `scripts/check-gpu.sh`, with stand-ins for nvcc, `nvidia-smi` and the GPU.

use crate::support::*;

/// It knows only the code for which the test has prepared a library.
const NVCC: &str = r#"
case $1 in
--version) echo 'Cuda compilation tools, release 12.4, V12.4.131' ;;
-shared) cp "built/${5#*code=}" "$7" ;;
*) exec cc "$@" ;;
esac"#;

const NO_IMAGE: &str = "cudaErrorNoKernelImageForDevice";

/// An A100, on which code for 9.0 has this outcome, and for which `nvidia-smi` prints `listed`.
fn check(outcome_of_9_0: &str, listed: &str) -> Ran {
    let mut project = Project::new(&Server::new(), "");
    for (code, archs, outcome) in [
        ("sm_80", "80", "runs"),
        ("compute_70", "+70", "runs"),
        ("sm_90", "90", outcome_of_9_0),
    ] {
        let start = format!("const char *start(void) {{ return \"{outcome}\"; }}");
        let library = Library::kernels(archs).code(&start);
        project.write(&format!("built/{code}"), library.bytes());
    }
    project.script("../bin/nvcc", NVCC);
    project.script("../bin/nvidia-smi", &format!("echo '{listed}'"));
    project.script("../bin/gpuenv", "exec \"$GPUENV\" \"$@\"");
    project
        .on("570.86.15;NVIDIA A100=8.0")
        .write(
            "check-gpu.sh",
            include_str!("../../../scripts/check-gpu.sh"),
        )
        .shell("python3 -m venv --without-pip .venv && sh check-gpu.sh --env .venv")
}

#[test]
fn outcomes_that_match_the_verdicts_pass() {
    check(NO_IMAGE, "570.86.15, NVIDIA A100, 8.0")
        .ok()
        .says("| sm_80 | native | runs | yes |")
        .says("| compute_70 | jit | runs | yes |")
        .says(&format!("| sm_90 | no | {NO_IMAGE} | yes |"))
        .says("did not build: sm_35")
        .never_says("Not run");
}

#[test]
fn a_kernel_that_runs_against_the_verdict_fails_the_check() {
    check("runs", "570.86.15, NVIDIA A100, 8.0")
        .exits(1)
        .says("| sm_90 | no | runs | **NO** |");
}

#[test]
fn a_gpu_that_nvidia_smi_describes_otherwise_fails_the_check() {
    check(NO_IMAGE, "570.86.15, NVIDIA A100, 8.6")
        .exits(1)
        .says("| GPU 0: NVIDIA A100, 8.6 | **NO** |");
}
