//! Detecting this machine: through the real `nvml-wrapper` and a stand-in library, and without it.

use super::summary;
use crate::support::*;

const TWO_GPUS: &str = "470.57.02;Tesla K40m=3.5;Something New=13.1";

fn detected(project: &Project) -> String {
    summary(project.run("detect --json"))
}

/// An NVML from before driver 384, which cannot report a compute capability.
fn old_nvml() -> Vec<u8> {
    Library::nvml().flag("-DOLD").bytes()
}

/// A Tesla P40, and an audio device of the same vendor.
fn add_pci_devices(project: &Project) {
    for (slot, class, device) in [
        ("0000:04:00.0", "0x030200", "0x1b38"),
        ("0000:04:00.1", "0x040300", "0x10ef"),
    ] {
        let folder = format!("../system/sys/bus/pci/devices/{slot}");
        project
            .write(&format!("{folder}/vendor"), "0x10de")
            .write(&format!("{folder}/class"), class)
            .write(&format!("{folder}/device"), device);
    }
}

/// An `nvidia-smi` that reports a Tesla K80, and is too old to know the field `compute_cap`.
fn add_nvidia_smi(project: &Project) {
    let script = "case $1 in *compute_cap*) \
                  echo 'Field \"compute_cap\" is not a valid field to query.'; exit 2;; esac\n\
                  printf 'name, driver_version\\nTesla K80, 470.82.01\\n'";
    project.script("../bin/nvidia-smi", script);
}

/// The kernel module's files, for a Tesla T4.
fn add_procfs(project: &Project) {
    let version = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  555.58.02  \
                   Release Build\nGCC version:  gcc version 14.2.1\n";
    project.write("../system/proc/driver/nvidia/version", version);
    project.write(
        "../system/proc/driver/nvidia/gpus/0000:04:00.0/information",
        "Model: \t\t Tesla T4\nGPU UUID: \t GPU-1\n",
    );
}

#[test]
fn a_machine_without_a_driver_has_no_gpus() {
    let project = Project::new(&Server::new(), "");
    assert_eq!(detected(&project), "null null");
}

#[test]
fn nvml_gives_every_gpu_even_an_unknown_one() {
    let mut project = Project::new(&Server::new(), "");
    assert_eq!(detected(project.on(TWO_GPUS)), "470.57.02 11.4 3.5 13.1");
}

#[test]
fn cuda_visible_devices_narrows_the_gpus() {
    let mut project = Project::new(&Server::new(), "");
    project.on(TWO_GPUS).set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    for (list, gpus) in [
        ("1", " 13.1"),
        ("GPU-1000", " 3.5"),
        ("0,5,1", " 3.5"),
        ("", ""),
    ] {
        assert_eq!(
            detected(project.set("CUDA_VISIBLE_DEVICES", list)),
            format!("470.57.02 11.4{gpus}")
        );
    }
}

#[test]
fn with_an_old_nvml_the_gpus_name_gives_its_capability() {
    let mut project = Project::new(&Server::new(), "");
    project
        .on("367.48;GeForce GTX 1070=0.0")
        .write("../driver/libnvidia-ml.so.1", old_nvml());
    assert_eq!(detected(&project), "367.48 8.0 6.1");
}

#[test]
fn nvml_is_found_where_wsl2_puts_it() {
    let mut project = Project::new(&Server::new(), "");
    project.write("../system/usr/lib/wsl/lib/libnvidia-ml.so.1", old_nvml());
    // The loader gives up at an empty file, and so never finds this machine's real library.
    project.write("../driver/libnvidia-ml.so.1", "");
    assert_eq!(
        detected(project.on("531.61;NVIDIA GeForce RTX 4090=0.0")),
        "531.61 12.1 8.9"
    );
}

#[test]
fn without_a_driver_the_pci_bus_gives_the_gpu() {
    let project = Project::new(&Server::new(), "");
    add_pci_devices(&project);
    assert_eq!(detected(&project), "null null 6.1");
}

#[test]
fn without_nvml_nvidia_smi_comes_before_the_pci_bus() {
    let project = Project::new(&Server::new(), "");
    add_pci_devices(&project);
    add_nvidia_smi(&project);
    assert_eq!(detected(&project), "470.82.01 11.4 3.7");
}

#[test]
fn without_nvml_procfs_comes_before_nvidia_smi() {
    let project = Project::new(&Server::new(), "");
    add_pci_devices(&project);
    add_nvidia_smi(&project);
    add_procfs(&project);
    assert_eq!(detected(&project), "555.58.02 12.5 7.5");
}

#[test]
fn saving_a_machine_keeps_its_warnings_in_the_json() {
    let mut project = Project::new(&Server::new(), "");
    project.on(TWO_GPUS).set("CUDA_VISIBLE_DEVICES", "0");
    let saved = project.run("detect --save box --json").ok();
    assert_eq!(saved.each("warnings", "code"), "device-order");
}

#[test]
fn laptop_gpus_and_slurms_glued_names_are_known() {
    let project = Project::new(&Server::new(), "");
    for (name, capability) in [
        ("GeForce 940MX", "5.0"),
        ("MX130", "5.0"),
        ("Quadro M1200", "5.0"),
        ("a10080gb", "8.0"),
        ("NVIDIA RTX 4000 SFF Ada Generation", "8.9"),
    ] {
        let ran = project.run(&format!("detect --json --gpu '{name}'")).ok();
        assert_eq!(ran.each("gpus", "capability"), capability, "{name}");
    }
}
