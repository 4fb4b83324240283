//! `doctor --run`: starting each framework on each GPU, and naming the cause when it fails.

use super::{codes, findings, modern_torch, venv};

/// As much of torch as the trial uses.
const WORKING: &str = "class T:
  mm = __add__ = lambda s, o: s
  sum = lambda s: 576
def ones(*a, **k): return T()";

/// Checks a torch that works on the first of two GPUs, and runs `code` when it is imported on the
/// second. `expected` is the finding, or empty if `code` works too.
#[track_caller]
fn assert_trial_finds(code: &str, expected: &str) {
    let module = format!(
        "import os\nexec({WORKING:?} if os.environ['CUDA_VISIBLE_DEVICES'] == 'GPU-1000-ab' \
         else {code:?})"
    );
    let wheel = modern_torch().file("torch/__init__.py", module);
    let project = venv("570.86.15;NVIDIA A100=8.0;NVIDIA H100=9.0", &[wheel]);
    assert_eq!(findings(&project), "", "without --run, nothing is imported");

    let ran = project.run("doctor --run --timeout 3 --json");
    assert_eq!(ran.json()["trials"][0]["passed"], true);
    assert_eq!(ran.json()["trials"][1]["passed"], expected.is_empty());
    assert_eq!(codes(ran), expected, "{code}");
}

fn raise(message: &str) -> String {
    format!("raise RuntimeError('{message}')")
}

#[test]
fn a_working_framework_passes_on_each_gpu() {
    assert_trial_finds(WORKING, "");
}

#[test]
fn each_known_cuda_error_becomes_its_finding() {
    for (message, expected) in [
        (
            "Unexpected error from cudaGetDeviceCount(). Error 2: out of memory",
            "address-space-limit",
        ),
        (
            "cuda runtime error (30) : unknown error",
            "driver-library-mismatch",
        ),
        (
            "CUDA driver version is insufficient for CUDA runtime version",
            "driver-too-old",
        ),
        (
            "CUDA error: no kernel image is available for execution on the device",
            "no-kernel-image",
        ),
        (
            "the provided PTX was compiled with an unsupported toolchain",
            "driver-too-old",
        ),
        ("Error 802: system not yet initialized", "no-driver"),
        (
            "Error 803: system has unsupported display driver / cuda driver combination",
            "driver-library-mismatch",
        ),
        (
            "Error 804: forward compatibility was attempted on non supported HW",
            "driver-library-mismatch",
        ),
    ] {
        assert_trial_finds(&raise(message), expected);
    }
}

#[test]
fn an_unknown_error_is_a_failed_run() {
    assert_trial_finds(&raise("something new"), "run-failed");
}

#[test]
fn a_trial_that_is_killed_points_to_a_memory_limit() {
    assert_trial_finds("import os; os.kill(os.getpid(), 9)", "memory-limit");
}

#[test]
fn a_trial_that_times_out_points_to_a_jit_stall() {
    assert_trial_finds("import time; time.sleep(60)", "jit-stall");
}

#[test]
fn a_password_in_a_frameworks_error_is_masked() {
    let code = raise("cannot fetch https://ada:hunter2@example.org/weights");
    let wheel = modern_torch().file("torch/__init__.py", code);
    let project = venv("570.86.15;NVIDIA A100=8.0", &[wheel]);
    for form in ["", "--json", "--report"] {
        let ran = project.run(&format!("doctor --run {form}"));
        ran.says("cannot fetch").never_says("hunter2");
    }
}
