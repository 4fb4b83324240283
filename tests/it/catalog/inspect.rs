//! `inspect`: the verdict on one wheel.

use serde_json::{Value, json};

use crate::support::*;

fn inspect(wheel: &Wheel, flags: &str) -> Value {
    Project::new(&Server::new(), "")
        .write(&wheel.file_name(), wheel.bytes())
        .run(&format!("inspect ./{} --json {flags}", wheel.file_name()))
        .json()
}

fn verdict_on_an_a100(wheel: &Wheel) -> Value {
    inspect(wheel, "--gpu a100 --driver 570")["verdict"].clone()
}

/// torch's own kernels start at 3.7. The NVIDIA libraries that are linked into it start at 3.5.
fn torch_with_static_libraries() -> Wheel {
    let library = Library::new()
        .fatbin("37 50 60 70", 4096)
        .fatbin("35 50 60 70", 64)
        .fatbin("35 50 60 70", 64)
        .fatbin("70", 40_000);
    torch("1.8.1", "10.2", "37 50 60 70").library("torch/lib/libtorch_cuda.so", &library)
}

#[test]
fn k40_is_refused_although_static_libraries_hold_sm_35() {
    let k40 = inspect(&torch_with_static_libraries(), "--gpu k40");
    assert_eq!(k40["verdict"], "no");
    assert_eq!(k40["provenance"], "scanned");
    assert_eq!(k40["cuda"], "10.2");
    assert_eq!(k40["sass"], json!(["3.7", "5.0", "6.0", "7.0"]));
}

#[test]
fn k80_is_served_although_static_libraries_lack_sm_37() {
    let wheel = torch_with_static_libraries();
    assert_eq!(inspect(&wheel, "--gpu k80")["verdict"], "native");
}

#[test]
fn older_ptx_alone_is_jit() {
    let wheel = Wheel::with_kernels("a 1", "60 70 +70");
    assert_eq!(verdict_on_an_a100(&wheel), "jit");
}

#[test]
fn one_library_of_two_is_partial() {
    let hopper = Library::kernels("90");
    let wheel = Wheel::with_kernels("two 1", "70 80").library("two/hopper.so", &hopper);
    assert_eq!(verdict_on_an_a100(&wheel), "partial");
}

#[test]
fn a_pure_wheel_is_cpu() {
    assert_eq!(verdict_on_an_a100(&Wheel::new("pure 1")), "cpu");
}

#[test]
fn a_truncated_library_is_unreadable() {
    let truncated = Library::kernels("80").truncated();
    let wheel = Wheel::with_kernels("cut 1", "80").file("cut/_C.so", truncated);
    assert_eq!(verdict_on_an_a100(&wheel), "unreadable");
}

#[test]
fn a_wheel_past_the_size_limit_is_refused_from_its_central_directory() {
    let mut wheel = Wheel::new("bomb 1");
    for number in 0..9 {
        wheel = wheel.file(&format!("bomb/{number}"), "x");
    }
    let mut bytes = wheel.bytes();
    claim_huge_members(&mut bytes, "bomb");
    Project::new(&Server::new(), "")
        .write(&wheel.file_name(), bytes)
        .run(&format!("inspect ./{}", wheel.file_name()))
        .exits(2)
        .says("32.0 GiB");
}
