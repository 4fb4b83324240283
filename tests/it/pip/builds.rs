//! The builds that it chooses, and the GPU wheels that go with a replaced one.

use super::*;
use crate::loading::wheels::{bare_python, cublas, opener};

#[test]
fn a_torch_without_kernels_for_the_gpu_is_replaced_with_its_libraries() {
    let server = two_torches();
    let project = venv(
        &server,
        &[torch_from_turing(), cudnn(13), Wheel::new("six 1")],
    );
    insta::assert_snapshot!(project.transcript("pip install torch"));
    assert_eq!(
        installed(&project),
        "nvidia-cudnn-cu12 9.1.0, six 1, torch 2.7.1"
    );
    project.run("doctor").ok();
}

#[test]
fn doctors_first_fix_is_a_command_that_mends_the_environment() {
    let server = two_torches();
    let project = venv(&server, &[torch_from_turing(), cudnn(13)]);
    let findings = project.run("doctor --json").exits(1).json();
    let fix = findings["findings"][0]["fix"].as_str().unwrap();
    assert!(
        fix.starts_with("gpuenv pip install torch==2.7.1 --env "),
        "{fix}"
    );
    project.shell(fix.lines().next().unwrap()).ok();
    project.run("doctor").ok();
}

#[test]
fn another_variant_of_the_installed_release_comes_before_another_release() {
    let server = torch_history("2.14.1");
    let mut project = venv(&server, &[torch("2.7.0", "12.6", "50 60 70 80 90")]);
    project.on("580.65.06;NVIDIA GeForce RTX 5090=12.0");
    project
        .run("pip install torch")
        .ok()
        .says("~ torch 2.7.0 -> 2.7.0+cu128");
}

#[test]
fn a_companion_that_nobody_named_follows_the_framework() {
    let server = two_torches();
    let new = companion("torchvision 0.28.1", "2.14.1", "13.0", "75 80");
    server.add(&companion("torchvision 0.22.1", "2.7.1", "12.6", "60 80"));
    server.add(&new);
    let project = venv(&server, &[torch_from_turing(), cudnn(13), new]);
    project
        .run("pip install torch")
        .ok()
        .says("~ torchvision 0.28.1 -> 0.22.1");
}

#[test]
fn a_cpu_build_is_replaced_on_a_machine_with_a_gpu() {
    let server = two_torches();
    let project = venv(&server, &[torch("2.7.1+cpu", "", "")]);
    project
        .run("pip install torch")
        .ok()
        .says("~ torch 2.7.1+cpu -> 2.7.1");
}

#[test]
fn a_library_that_its_twin_has_overwritten_is_put_back() {
    let server = two_torches();
    let project = venv(&server, &[torch_for_pascal(), cudnn(12), cudnn(13)]);
    project
        .run("doctor")
        .exits(1)
        .says("gpuenv pip install nvidia-cudnn-cu12==9.1.0");
    project.run("pip install torch").ok();
    assert_eq!(installed(&project), "nvidia-cudnn-cu12 9.1.0, torch 2.7.1");
    let library = project.site().join("nvidia/cudnn/lib/libcudnn.so.9");
    assert_eq!(
        std::fs::read(library).unwrap(),
        numbered("libcudnn.so.9", 12).bytes()
    );
}

#[test]
fn a_library_that_another_package_needs_is_not_overwritten() {
    let server = two_torches();
    let own = Wheel::new("own 1").needs("nvidia-cudnn-cu13");
    let project = venv(&server, &[own, cudnn(13)]);
    let before = state(&project);
    project
        .run("pip install torch")
        .exits(1)
        .says("libcudnn.so.9");
    assert_eq!(state(&project), before);
}

#[test]
fn a_library_that_only_the_replaced_build_used_goes_and_one_in_use_stays() {
    let server = two_torches();
    let old = torch_from_turing()
        .needs("nvidia-nvtx")
        .needs("nvidia-ml-py");
    let monitor = Wheel::new("monitor 1").needs("nvidia-ml-py");
    let others = [
        old,
        cudnn(13),
        Wheel::new("nvidia-nvtx 13"),
        Wheel::new("nvidia-ml-py 13"),
        monitor,
    ];
    let project = venv(&server, &others);
    project.run("pip install torch").ok();
    assert_eq!(
        installed(&project),
        "monitor 1, nvidia-cudnn-cu12 9.1.0, nvidia-ml-py 13, torch 2.7.1"
    );
}

#[test]
fn where_nothing_runs_it_says_why_and_changes_nothing() {
    let server = index([torch_from_turing(), cudnn(13)]);
    let project = venv(&server, &[torch_from_turing(), cudnn(13)]);
    let before = state(&project);
    project
        .run("pip install torch")
        .exits(1)
        .says("no kernels for 6.1");
    assert_eq!(state(&project), before);
}

#[test]
fn without_a_gpu_it_asks_for_one_to_be_named() {
    let server = two_torches();
    let mut project = venv(&server, &[]);
    project.unset("STAND_IN");
    project
        .run("pip install torch")
        .exits(2)
        .says("gpuenv pip install --gpu");
    project
        .run("pip install torch --gpu 'GTX 1070' --driver 580")
        .ok()
        .says("+ torch 2.7.1");
}

const ASK_CUBLAS: &str = "import speech_gpu; print('copy', speech_gpu.ask('libcublas.so.12'))";
const A100: &str = "580.65.06;NVIDIA A100=8.0";

#[test]
fn a_new_package_finds_its_libraries_and_takes_its_hook_along_when_pip_removes_it() {
    let server = index([opener("speech-gpu 1", "libcublas.so.12"), cublas()]);
    let mut project = venv(&server, &[]);
    project.on(A100);
    project.run("pip install speech-gpu").ok();
    bare_python(&project, "", ASK_CUBLAS).ok().says("copy 1");
    let uninstall = "python3 -m pip --python .venv uninstall -y speech-gpu nvidia-cublas-cu12";
    project.shell(uninstall).ok();
    assert_eq!(project.shell("find .venv/lib -type f").ok().stdout, "");
}

#[test]
fn a_package_that_pip_installed_gets_the_hook_once() {
    let wheels = [opener("speech-gpu 1", "libcublas.so.12"), cublas()];
    let server = index(wheels.clone());
    let mut project = venv(&server, &wheels);
    project.on(A100);
    bare_python(&project, "", ASK_CUBLAS).exits(1);
    project
        .run("pip install speech-gpu")
        .ok()
        .says("with the hook");
    bare_python(&project, "", ASK_CUBLAS).ok().says("copy 1");
    project
        .run("pip install speech-gpu")
        .ok()
        .says("up to date");
}
