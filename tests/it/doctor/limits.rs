//! Limits on memory, address space and processes that are too low for CUDA to start.

use super::{A100, codes, findings, venv};
use crate::support::*;

/// A Slurm job on a P100, with this much memory.
fn slurm_job(mib: &str) -> Project {
    let mut project = venv(
        "455.23.05;Tesla P100=6.0",
        &[torch("1.8.1", "10.2", "37 50 60 70")],
    );
    project.set("SLURM_MEM_PER_NODE", mib);
    project
}

fn on_an_rtx_3090() -> Project {
    let wheel = torch("1.8.0+cu111", "11.1", "37 50 60 70 75 80 86");
    venv("455.23.05;GeForce RTX 3090=8.6", &[wheel])
}

#[test]
fn a_slurm_job_with_1_gib_has_too_little_memory() {
    assert_eq!(findings(&slurm_job("1024")), "memory-limit");
}

#[test]
fn a_slurm_job_with_4_gib_has_enough_memory() {
    assert_eq!(findings(&slurm_job("4096")), "");
}

#[test]
fn a_lower_memory_limit_in_a_cgroup_of_either_version_is_found() {
    let project = slurm_job("4096");
    for (cgroup, file) in [
        ("0::/job/step\n", "job/memory.max"),
        (
            "4:memory:/job\n3:cpu:/\n",
            "memory/job/memory.limit_in_bytes",
        ),
    ] {
        project
            .write("../system/proc/self/cgroup", cgroup)
            .write(&format!("../system/sys/fs/cgroup/{file}"), "1073741824\n");
        assert_eq!(findings(&project), "memory-limit");
    }
}

#[test]
fn a_limit_of_300_processes_is_enough() {
    on_an_rtx_3090()
        .shell("ulimit -u 300; gpuenv doctor --json > out; cat out")
        .ok()
        .never_says("\"code\"");
}

#[test]
fn a_cgroups_limit_of_20_processes_is_found() {
    let project = on_an_rtx_3090();
    project
        .write("../system/sys/fs/cgroup/pids.max", "20")
        .write("../system/proc/self/cgroup", "0::/\n");
    assert_eq!(findings(&project), "process-limit");
}

#[test]
fn a_limit_on_address_space_is_found() {
    let project = on_an_rtx_3090();
    for kib in [1 << 20, 4 << 20] {
        assert_eq!(
            codes(project.shell(&format!("ulimit -v {kib}; gpuenv doctor --json"))),
            "address-space-limit"
        );
    }
}

#[test]
fn install_ends_by_checking_the_limits() {
    let server = torch_history("2.14.1");
    let ran = Project::needing(&server, "torch")
        .on(A100)
        .set("SLURM_MEM_PER_NODE", "1024")
        .run("install --json")
        .ok();
    assert!(ran.each("warnings", "code").contains("memory-limit"));
}
