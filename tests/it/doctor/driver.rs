//! A driver that is missing or inconsistent, and GPUs that are hidden.

use super::{A100, findings, modern_torch, set_library_path, venv};
use crate::support::*;

fn without_a_driver() -> Project {
    let mut project = venv(A100, &[modern_torch()]);
    project.unset("STAND_IN");
    project
}

/// A container whose forward-compatibility `libcuda` is newer than the machine's driver.
fn with_a_compat_library(gpu: &str) -> Project {
    let mut project = venv(&format!("535.54.03;{gpu}"), &[modern_torch()]);
    project
        .write("../compat/libcuda.so.560.35.05", "")
        .shell("ln -s libcuda.so.560.35.05 ../compat/libcuda.so.1")
        .ok();
    set_library_path(&mut project, ["../compat", "../driver"]);
    project
}

#[test]
fn a_cuda_visible_devices_that_leaves_no_gpu_is_found() {
    let mut project = venv(A100, &[modern_torch()]);
    for list in ["1", "", "0,0"] {
        assert_eq!(
            findings(project.set("CUDA_VISIBLE_DEVICES", list)),
            "device-hidden"
        );
    }
}

#[test]
fn a_missing_driver_is_found() {
    assert_eq!(findings(&without_a_driver()), "no-driver");
}

#[test]
fn a_slurm_job_without_a_gpu_is_told_to_ask_for_one() {
    without_a_driver()
        .set("SLURM_JOB_ID", "7")
        .run("doctor")
        .exits(1)
        .says("error[device-hidden]")
        .says("--gres=gpu:1");
}

#[test]
fn a_kernel_module_and_a_library_that_differ_get_a_message_for_the_administrator() {
    let wheel = torch("1.8.0+cu111", "11.1", "37 50 60 70 75 80 86");
    let project = venv("mismatch", &[wheel]);
    // A second finding, about a limit on processes, must not displace the message.
    project
        .write("../system/sys/fs/cgroup/pids.max", "20")
        .write("../system/proc/self/cgroup", "0::/\n");
    let version = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  455.23.05  Fri Sep 18\n";
    project
        .write("../system/proc/driver/nvidia/version", version)
        .shell("cd ../driver; touch libcuda.so.460.32.03; ln -s libcuda.so.460.32.03 libcuda.so.1")
        .ok();
    project
        .run("doctor")
        .exits(1)
        .says("error[driver-library-mismatch]")
        .says("is 455.23.05, and the driver's library is 460.32.03")
        .says("Send them");
}

#[test]
fn a_compat_library_is_a_mismatch_on_a_geforce() {
    let project = with_a_compat_library("NVIDIA GeForce RTX 3090=8.6");
    assert_eq!(findings(&project), "driver-library-mismatch");
}

#[test]
fn a_compat_library_is_fine_on_a_data_center_gpu() {
    let project = with_a_compat_library("NVIDIA A100=8.0");
    assert_eq!(findings(&project), "");
}
