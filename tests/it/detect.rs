//! This machine, through the real `nvml-wrapper` and a stand-in library, and machines in pasted text.

use crate::support::*;

/// `driver cuda capabilities…`
fn summary(ran: Ran) -> String {
    let ran = ran.ok();
    let field = |name: &str| ran.json()[name].as_str().unwrap_or("null").to_owned();
    format!(
        "{} {} {}",
        field("driver"),
        field("cuda"),
        ran.each("gpus", "capability")
    )
    .trim()
    .to_owned()
}

fn detected(project: &Project) -> String {
    summary(project.run("detect --json"))
}

pub fn report(name: &str) -> String {
    std::fs::read_to_string(format!(
        "{}/fixtures/reports/{name}.txt",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

fn pasted(bytes: impl AsRef<[u8]>) -> Ran {
    Project::new(&Server::new(), "")
        .write("post", bytes)
        .run("detect --json --from - < post")
}

#[test]
fn nvml_gives_every_gpu_and_cuda_visible_devices_narrows_them() {
    let mut project = Project::new(&Server::new(), "");
    assert_eq!(detected(&project), "null null");
    assert_eq!(
        detected(project.on("470.57.02;Tesla K40m=3.5;Something New=13.1")),
        "470.57.02 11.4 3.5 13.1"
    );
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
fn an_old_nvml_and_the_one_of_wsl2_work_too() {
    let mut project = Project::new(&Server::new(), "");
    let old = Library::new()
        .code(include_str!("../../fixtures/nvml.c"))
        .flag("-DOLD")
        .bytes();
    project
        .on("367.48;GeForce GTX 1070=0.0")
        .write("../driver/libnvidia-ml.so.1", &old);
    assert_eq!(detected(&project), "367.48 8.0 6.1");
    project
        .shell("mkdir -p ../system/usr/lib/wsl && mv ../driver ../system/usr/lib/wsl/lib")
        .ok();
    if std::path::Path::new("/proc/driver/nvidia").exists() {
        return skipped("WSL2's library, since this machine has a real one");
    }
    assert_eq!(
        detected(project.on("531.61;NVIDIA GeForce RTX 4090=0.0")),
        "531.61 12.1 8.9"
    );
}

#[test]
fn without_nvml_procfs_then_nvidia_smi_then_the_pci_bus_answer() {
    let project = Project::new(&Server::new(), "");
    for (slot, class, device) in [
        ("0000:04:00.0", "0x030200", "0x1b38"),
        ("0000:04:00.1", "0x040300", "0x10ef"),
    ] {
        for (file, value) in [("vendor", "0x10de"), ("class", class), ("device", device)] {
            project.write(
                &format!("../system/sys/bus/pci/devices/{slot}/{file}"),
                value,
            );
        }
    }
    assert_eq!(detected(&project), "null null 6.1");
    project.script("../bin/nvidia-smi", "case $1 in *compute_cap*) echo 'Field \"compute_cap\" is not a valid field to query.'; exit 2;; esac\nprintf 'name, driver_version\\nTesla K80, 470.82.01\\n'");
    assert_eq!(detected(&project), "470.82.01 11.4 3.7");
    project.write("../system/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  555.58.02  Release Build\nGCC version:  gcc version 14.2.1\n");
    project.write(
        "../system/proc/driver/nvidia/gpus/0000:04:00.0/information",
        "Model: \t\t Tesla T4\nGPU UUID: \t GPU-1\n",
    );
    assert_eq!(detected(&project), "555.58.02 12.5 7.5");
}

#[test]
fn reports_read_the_same_however_a_forum_or_an_editor_mangled_them() {
    for (text, expected) in [
        (report("smi-390"), "390.30 9.1 6.1"),
        (report("smi-470-cut"), "470.57.02 11.4 null"),
        (report("smi-610-mig"), "610.43.02 13.3 8.0 10.0"),
        (report("smi-query-615"), "615.71.09 13.4 12.0"),
        (report("lspci"), "null null 3.5 3.0"),
        (report("device-query"), "null 9.2 3.5 3.0"),
        (
            report("lspci") + &report("device-query"),
            "null 9.2 3.5 3.0",
        ),
        (report("collect-env"), "455.23.05 11.1 8.6 8.6"),
        (
            report("smi-470-cut")
                + "GPU 0: NVIDIA GeForce RTX 3090 (UUID: GPU-0a)\n  MIG 1g.5gb Device 0: (UUID: MIG-1)\n",
            "470.57.02 11.4 8.6",
        ),
    ] {
        let utf16: Vec<u8> = format!("\u{feff}{}", text.replace('\n', "\r\n"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let quoted = format!(
            "> {}",
            text.replace('\n', "\n> ")
                .replace("+-", "±")
                .replace("...", "…")
                .replace("  ", "\u{a0}")
                .replace('"', "”")
        );
        for mangled in [
            text.clone().into_bytes(),
            utf16,
            quoted.into(),
            text.replace('\n', " ").into(),
            text.replace('\n', "\\n").replace('"', "&quot;").into(),
        ] {
            assert_eq!(
                summary(pasted(&mangled)),
                expected,
                "{}",
                String::from_utf8_lossy(&mangled)
            );
        }
    }
}

#[test]
fn short_reports_say_only_what_they_say() {
    for (text, expected) in [
        (
            "| NVIDIA-SMI 530.46 Driver Version: 531.61 CUDA Version: 12.1 |",
            "531.61 12.1",
        ),
        (
            "| NVIDIA-SMI 470.129.06 Driver Version: 470.129.06 CUDA Version: 12.3 |",
            "470.129.06 11.4",
        ),
        (
            "| NVIDIA-SMI 540.4.0 Driver Version: 540.4.0 CUDA Version: 12.6 |\n| 0 Orin (nvgpu) N/A | N/A N/A | N/A |",
            "540.4.0 12.6 8.7",
        ),
        (
            "| 0 TITAN X (Pascal) On | 0000:01:00.0 On | N/A |",
            "null null 6.1",
        ),
        (
            "compute_cap, compute_mode, driver_version, name, index\n7.0, Default, 570.86.15, NVIDIA TITAN V, 0\n8.9, Default, 570.86.15, NVIDIA RTX 5880 Ada Generation, 1",
            "570.86.15 12.8 7.0 8.9",
        ),
        (
            "NVIDIA GeForce RTX 5070 Ti, 580.95.05, 16303 MiB, 12.0",
            "580.95.05 13.0 12.0",
        ),
        (
            "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.90.07  Fri May 31\nGCC version:  gcc version 12.3.0",
            "550.90.07 12.4",
        ),
        (
            "04:00.0 3D controller: NVIDIA Corporation Device 1b38 (rev a1)",
            "null null 6.1",
        ),
        (
            "PARTITION GRES\ncpu* (null)\nmix gpu:a100_3g.20gb:4(S:0-1),gpu:nv:2,shard:t4:64",
            "null null 8.0 null",
        ),
        (
            "Found GPU0 NVIDIA GeForce GTX 1050 which is of compute capability (CC) 6.1.",
            "null null 6.1",
        ),
        (
            "UserWarning:\nNVIDIA B200 with CUDA capability sm_100 is not compatible with the current PyTorch installation.",
            "null null 10.0",
        ),
    ] {
        assert_eq!(summary(pasted(text)), expected, "{text}");
    }
}

#[test]
fn a_cut_off_name_is_said_to_be_so_and_is_not_saved() {
    let project = Project::new(&Server::new(), "# Mine\ndependencies = []\n");
    project
        .write("post", report("smi-470-cut"))
        .run("detect --from post")
        .ok()
        .says("470.57.02")
        .says("cut off")
        .says("--gpu");
    project.run("detect --from post --save box").exits(2);
    project
        .run("detect --from post --gpu rtx3090 --save box")
        .ok();
    assert_eq!(
        project.read("gpuenv.toml"),
        "# Mine\ndependencies = []\n\n[targets.box]\ngpus = [\"GeForce RTX 3090\"]\ndriver = \"470.57.02\"\n"
    );
}

#[test]
fn text_without_a_machine_or_past_the_limit_is_refused() {
    pasted("Hello, my code is slow, 3.5 times slower than on Monday.")
        .exits(2)
        .says("nvidia-smi");
    pasted(vec![b'|'; 10_000_001])
        .exits(2)
        .says("larger than the limit");
    Project::new(&Server::new(), "")
        .write(
            "post",
            "GPU 0: NVIDIA \u{1b}]0;x\u{7}\u{9b}2J A100 (UUID: GPU-1)",
        )
        .run("detect --from post")
        .ok()
        .never_says("\u{1b}")
        .never_says("\u{9b}");
}
