//! Machines and pins that users reported trouble with, and the build of torch that each must get.

use crate::support::*;

fn resolve(needs: &str, flags: &str) -> Ran {
    let server = torch_history("2.14.1");
    Project::needing(&server, needs)
        .run(&format!("resolve --json {flags}"))
        .ok()
}

fn resolve_without_pytorch_index(needs: &str, flags: &str) -> Ran {
    let server = torch_history("2.14.1");
    Project::needing(&server, needs)
        .set("GPUENV_PYTORCH_URL", "off")
        .run(&format!("resolve --json {flags}"))
        .ok()
}

#[test]
fn a_gtx_1060_gets_the_newest_torch_in_its_cuda_12_variant() {
    let ran = resolve("torch", "--gpu gtx1060 --driver 580 --python 3.12");
    assert_eq!(ran.pins(0), "torch 2.14.1+cu126");
    assert_eq!(ran.each("warnings", "code"), "");
}

#[test]
fn a_gtx_1060_is_held_back_without_the_pytorch_index() {
    let ran = resolve_without_pytorch_index("torch", "--gpu gtx1060 --driver 580 --python 3.12");
    assert_eq!(ran.pins(0), "torch 2.7.1");
    assert_eq!(ran.each("warnings", "code"), "held-back");
}

#[test]
fn two_pascal_gpus_keep_the_default_build_of_torch_2_7() {
    let ran = resolve(
        "torch==2.7.0",
        "--gpu 1080ti --gpu p100 --driver 570 --python 3.12",
    );
    assert_eq!(ran.pins(0), "torch 2.7.0");
    assert_eq!(ran.each("warnings", "code"), "");
}

#[test]
fn an_rtx_3080_ti_gets_the_newest_variant_of_torch_1_12() {
    let ran = resolve("torch==1.12.0", "--gpu 3080ti --driver 515 --python 3.8");
    assert_eq!(ran.pins(0), "torch 1.12.0+cu116");
    assert_eq!(ran.each("warnings", "code"), "");
}

#[test]
fn an_rtx_5060_ti_gets_torch_and_torchaudio_for_cuda_12_8() {
    let ran = resolve(
        "torch==2.7.0, torchaudio",
        "--gpu 5060ti --driver 570 --python 3.12",
    );
    assert_eq!(ran.pins(0), "torch 2.7.0+cu128, torchaudio 2.7.0+cu128");
    assert_eq!(ran.each("warnings", "code"), "");
}

#[test]
fn an_rtx_4090_gets_torch_1_10_with_two_advisories() {
    let ran = resolve("torch==1.10.0", "--gpu 4090 --driver 535 --python 3.8");
    assert_eq!(ran.pins(0), "torch 1.10.0+cu113");
    assert_eq!(ran.each("warnings", "code"), "advisory advisory");
}

#[test]
fn an_rtx_4090_gets_torch_1_13_with_one_advisory() {
    let ran = resolve("torch==1.13.0", "--gpu 4090 --driver 520 --python 3.9");
    assert_eq!(ran.pins(0), "torch 1.13.0");
    assert_eq!(ran.each("warnings", "code"), "advisory");
}

#[test]
fn a_k40_beside_a_k80_holds_torch_back_to_1_3() {
    let ran = resolve("torch", "--gpu k80 --gpu k40c --driver 470 --python 3.7");
    assert_eq!(ran.pins(0), "torch 1.3.0");
    assert_eq!(ran.each("warnings", "code"), "held-back");
}

#[test]
fn driver_470_holds_torchvision_back_without_the_pytorch_index() {
    let ran = resolve_without_pytorch_index("torchvision", "--gpu 3090 --driver 470 --python 3.11");
    assert_eq!(ran.pins(0), "numpy 1.26.4, torch 2.0.1, torchvision 0.15.2");
    assert_eq!(ran.each("warnings", "code"), "held-back");
}

#[test]
fn driver_470_gets_the_cuda_11_variant_of_torch_2_1_with_an_advisory() {
    let ran = resolve("torch==2.1.0", "--gpu a10 --driver 470 --python 3.11");
    assert_eq!(ran.pins(0), "torch 2.1.0+cu118, triton 2.1.0");
    assert_eq!(ran.each("warnings", "code"), "advisory");
}

#[test]
fn a_cpu_target_gets_the_cpu_variants() {
    let ran = resolve("torch, torchvision", "--cpu --python 3.12");
    assert_eq!(
        ran.pins(0),
        "numpy 2.2.0, torch 2.14.1+cpu, torchvision 0.28.1+cpu"
    );
    assert_eq!(ran.each("warnings", "code"), "");
}

#[test]
fn a_cpu_target_gets_the_default_build_without_the_pytorch_index() {
    let ran = resolve_without_pytorch_index("torch", "--cpu --python 3.12");
    assert_eq!(ran.pins(0), "torch 2.14.1");
    assert_eq!(ran.each("warnings", "code"), "");
}
