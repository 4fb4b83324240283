//! A driver that is too old or too new for the GPU itself, and the forward compatibility library.

use crate::support::*;

const IMPOSSIBLE: [(&str, &str); 5] = [
    ("--gpu v100 --driver 590", "driver 580 or earlier"),
    ("--gpu k80 --driver 535.54.03", "driver 470 or earlier"),
    ("--gpu b200 --driver 535", "driver 570 or later"),
    ("--gpu rtx5090 --driver 525", "driver 570 or later"),
    ("--gpu h100 --driver 470", "driver 520 or later"),
];

fn server() -> Server {
    Server::with([torch("2.99.0", "12.8", "70 80 120")])
}

/// An RTX 5090 on the bus, and a driver from before it that therefore lists no GPU.
fn add_ignored_gpu(project: &mut Project) {
    let folder = "../system/sys/bus/pci/devices/0000:01:00.0";
    project
        .on("535.54.03")
        .write(&format!("{folder}/vendor"), "0x10de")
        .write(&format!("{folder}/class"), "0x030000")
        .write(&format!("{folder}/device"), "0x2b85");
}

/// A project with a CUDA 13 torch installed, on `gpu` with driver 535 and a `libcuda` from 580.
fn with_compat_library(server: &Server, gpu: &str) -> Project {
    let mut project = Project::needing(server, "torch");
    project.run("install --gpu a100 --driver 580").ok();
    project
        .write("../compat/libcuda.so.580.65.06", "")
        .shell("ln -s libcuda.so.580.65.06 ../compat/libcuda.so.1")
        .ok();
    let folders = ["../compat", "../driver"].map(|folder| project.path(folder));
    project
        .set("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap())
        .on(&format!("535.54.03;{gpu}"));
    project
}

fn cuda_13_server() -> Server {
    Server::with([torch("2.99.0", "13.0", "75 80")])
}

#[test]
fn resolve_refuses_a_driver_that_cannot_run_the_gpu() {
    let project = Project::needing(&server(), "torch");
    for (flags, remedy) in IMPOSSIBLE {
        let ran = project.run(&format!("resolve --json {flags}"));
        let error = ran.exits(1).says(remedy).json();
        assert_eq!(error["error"]["code"], "driver-unsupported", "{flags}");
    }
}

#[test]
fn doctor_finds_a_driver_that_cannot_run_the_gpu() {
    let project = Project::new(&Server::new(), "");
    project.shell("python3 -m venv --without-pip .venv").ok();
    torch("2.99.0", "11.1", "37 70 90 100 120").unpack(&project.site());
    for (flags, remedy) in IMPOSSIBLE {
        let ran = project.run(&format!("doctor --env .venv {flags}"));
        ran.exits(1).says("error[driver-unsupported]").says(remedy);
    }
}

#[test]
fn a_machine_that_is_seen_working_is_only_warned_of() {
    let server = server();
    let mut project = Project::needing(&server, "torch");
    project.on("590.44.01;Tesla V100=7.0");
    project.run("install").ok().says("too new for Tesla V100");
    project.run("run true").ok();
    project
        .run("doctor")
        .ok()
        .says("warning[driver-unsupported]");
}

#[test]
fn a_lock_that_has_such_a_pair_can_be_solved_again_elsewhere() {
    let server = server();
    let mut project = Project::needing(&server, "torch");
    project.on("590.44.01;Tesla V100=7.0").run("resolve").ok();
    let again = project.unset("STAND_IN").run("resolve --upgrade --json");
    assert_eq!(again.ok().each("warnings", "code"), "driver-unsupported");
}

#[test]
fn a_declared_target_may_have_a_gpu_that_is_newer_than_its_oldest_driver() {
    let server = server();
    let manifest =
        "dependencies = ['torch']\n[targets.lab]\ngpus = ['v100', '5090']\ndriver = '535'";
    let ran = Project::new(&server, manifest).run("resolve");
    ran.ok().says("too old for GeForce RTX 5090");
}

#[test]
fn install_names_the_driver_that_ignores_this_machines_gpu() {
    let mut project = Project::needing(&server(), "torch");
    add_ignored_gpu(&mut project);
    project.run("install").exits(1).says("535.54.03 is too old");
}

#[test]
fn run_warns_of_a_driver_that_ignores_this_machines_gpu() {
    let server = server();
    let mut project = Project::needing(&server, "torch");
    project.run("install --gpu 5090 --driver 570").ok();
    add_ignored_gpu(&mut project);
    project.run("run true").ok().says("535.54.03 is too old");
}

#[test]
fn run_honours_the_compat_library_on_a_data_centre_gpu() {
    let project = with_compat_library(&cuda_13_server(), "NVIDIA A100=8.0");
    assert_eq!(project.run("run true").ok().stderr, "");
}

#[test]
fn doctor_honours_the_compat_library_on_a_data_centre_gpu() {
    let project = with_compat_library(&cuda_13_server(), "NVIDIA A100=8.0");
    assert_eq!(
        project.run("doctor --json").ok().each("findings", "code"),
        ""
    );
}

#[test]
fn the_compat_library_does_not_count_on_a_geforce() {
    let project = with_compat_library(&cuda_13_server(), "NVIDIA GeForce RTX 3090=8.6");
    project.run("run true").exits(1).says("580");
}

#[test]
fn a_compat_library_in_the_loaders_cache_counts_when_nvml_reports_its_level() {
    let mut project = with_compat_library(&cuda_13_server(), "NVIDIA A100=8.0");
    let level = "int nvmlSystemGetCudaDriverVersion_v2(int *level) { return *level = 13000, 0; }";
    project
        .set_path("LD_LIBRARY_PATH", "../driver")
        .write(
            "../driver/libnvidia-ml.so.1",
            Library::nvml().code(level).bytes(),
        )
        .write(
            "../system/etc/ld.so.cache",
            "header\0/compat/libcuda.so.1\0",
        )
        .shell("mv ../compat ../system")
        .ok();
    let detected = project.run("detect --json").ok().json();
    assert_eq!(detected["compat-driver"], "580.65.06");
}
