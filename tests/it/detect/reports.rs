//! `detect --from`: machines described in pasted text.

use super::summary;
use crate::support::*;

fn pasted(bytes: impl AsRef<[u8]>) -> Ran {
    Project::new(&Server::new(), "")
        .write("post", bytes)
        .run("detect --json --from - < post")
}

/// `text` as a forum shows a quotation, with its typographic replacements.
fn quoted(text: &str) -> String {
    let text = text
        .replace('\n', "\n> ")
        .replace("+-", "±")
        .replace("...", "…")
        .replace("  ", "\u{a0}")
        .replace('"', "”");
    format!("> {text}")
}

/// Checks `text` as it is, and in each form that a forum or an editor may give it.
#[track_caller]
fn assert_reads_however_mangled(text: &str, expected: &str) {
    let one_line = text.replace('\n', " ");
    let escaped = text.replace('\n', "\\n").replace('"', "&quot;");
    for mangled in [
        text.into(),
        windows_utf16(text),
        quoted(text).into(),
        one_line.into(),
        escaped.into(),
    ] {
        assert_eq!(
            summary(pasted(&mangled)),
            expected,
            "{}",
            String::from_utf8_lossy(&mangled)
        );
    }
}

/// A project with a report in `post`, in which `nvidia-smi` cut off the GPU's name.
fn with_a_cut_off_name() -> Project {
    let project = Project::new(&Server::new(), "# Mine\ndependencies = []\n");
    project.write("post", report("smi-470-cut"));
    project
}

#[test]
fn nvidia_smi_of_any_age_is_read_however_mangled() {
    for (name, expected) in [
        ("smi-390", "390.30 9.1 6.1"),
        ("smi-470-cut", "470.57.02 11.4 null"),
        ("smi-610-mig", "610.43.02 13.3 8.0 10.0"),
        ("smi-query-615", "615.71.09 13.4 12.0"),
    ] {
        assert_reads_however_mangled(&report(name), expected);
    }
}

#[test]
fn lspci_device_query_and_collect_env_are_read_however_mangled() {
    for (name, expected) in [
        ("lspci", "null null 3.5 3.0"),
        ("device-query", "null 9.2 3.5 3.0"),
        ("collect-env", "455.23.05 11.1 8.6 8.6"),
    ] {
        assert_reads_however_mangled(&report(name), expected);
    }
}

#[test]
fn two_reports_of_one_machine_count_its_gpus_once() {
    let text = report("lspci") + &report("device-query");
    assert_reads_however_mangled(&text, "null 9.2 3.5 3.0");
}

#[test]
fn a_list_of_gpus_completes_a_cut_off_name() {
    let list = "GPU 0: NVIDIA GeForce RTX 3090 (UUID: GPU-0a)\n  \
                MIG 1g.5gb Device 0: (UUID: MIG-1)\n";
    let text = report("smi-470-cut") + list;
    assert_reads_however_mangled(&text, "470.57.02 11.4 8.6");
}

#[test]
fn a_fragment_of_a_report_gives_only_what_it_states() {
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
            "| NVIDIA-SMI 540.4.0 Driver Version: 540.4.0 CUDA Version: 12.6 |\n\
             | 0 Orin (nvgpu) N/A | N/A N/A | N/A |",
            "540.4.0 12.6 8.7",
        ),
        (
            "| 0 TITAN X (Pascal) On | 0000:01:00.0 On | N/A |",
            "null null 6.1",
        ),
        (
            "compute_cap, compute_mode, driver_version, name, index\n\
             7.0, Default, 570.86.15, NVIDIA TITAN V, 0\n\
             8.9, Default, 570.86.15, NVIDIA RTX 5880 Ada Generation, 1",
            "570.86.15 12.8 7.0 8.9",
        ),
        (
            "NVIDIA GeForce RTX 5070 Ti, 580.95.05, 16303 MiB, 12.0",
            "580.95.05 13.0 12.0",
        ),
        (
            "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.90.07  Fri May 31\n\
             GCC version:  gcc version 12.3.0",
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
            "UserWarning:\nNVIDIA B200 with CUDA capability sm_100 is not compatible with the \
             current PyTorch installation.",
            "null null 10.0",
        ),
    ] {
        assert_eq!(summary(pasted(text)), expected, "{text}");
    }
}

#[test]
fn a_cut_off_name_is_pointed_out() {
    with_a_cut_off_name()
        .run("detect --from post")
        .ok()
        .says("470.57.02")
        .says("cut off")
        .says("--gpu");
}

#[test]
fn a_cut_off_name_is_saved_only_once_gpu_completes_it() {
    let project = with_a_cut_off_name();
    project.run("detect --from post --save box").exits(2);
    project
        .run("detect --from post --gpu rtx3090 --save box")
        .ok();
    assert_eq!(
        project.read("gpuenv.toml"),
        "# Mine\ndependencies = []\n\n\
         [targets.box]\ngpus = [\"GeForce RTX 3090\"]\ndriver = \"470.57.02\"\n"
    );
}

#[test]
fn text_that_describes_no_machine_is_refused() {
    pasted("Hello, my code is slow, 3.5 times slower than on Monday.")
        .exits(2)
        .says("nvidia-smi");
}

#[test]
fn text_past_the_size_limit_is_refused() {
    pasted(vec![b'|'; 10_000_001])
        .exits(2)
        .says("larger than the limit");
}

#[test]
fn control_characters_in_a_report_never_reach_the_terminal() {
    let text = "GPU 0: NVIDIA \u{1b}]0;x\u{7}\u{9b}2J A100 (UUID: GPU-1)";
    Project::new(&Server::new(), "")
        .write("post", text)
        .run("detect --from post")
        .ok()
        .never_says("\u{1b}")
        .never_says("\u{9b}");
}

#[test]
fn a_csv_row_whose_gpu_is_unknown_is_kept_and_warned_of() {
    for text in [
        "name, driver_version\nTesla T4, 570.86.15\nZ900-SXM9, 570.86.15\n",
        "0, Tesla T4, 15360 MiB\n1, Graphics Device, 81920 MiB\n",
        "name\nTesla T4\nNVIDIA Z900\n\nNVIDIA support sent me here\n",
    ] {
        let ran = pasted(text).ok();
        assert_eq!(ran.each("gpus", "capability"), "7.5 null", "{text}");
        assert_eq!(ran.each("warnings", "code"), "unknown-gpu", "{text}");
    }
}
