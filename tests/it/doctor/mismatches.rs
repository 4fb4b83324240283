//! Installed packages that do not fit each other.

use super::{A100, findings, modern_torch, venv};
use crate::support::*;

/// C that declares `f` under the mangled name of a member of `c10::Error`.
fn declaration(member: &str) -> String {
    format!("void f(void) __asm__(\"_ZN3c105Error{member}\");")
}

fn torch_exporting(member: &str) -> Wheel {
    let code = format!("{} void f(void) {{}}", declaration(member));
    modern_torch().library("torch/lib/libc10.so", &Library::new().code(&code))
}

fn flash_attn_importing(member: &str) -> Wheel {
    let code = format!("{} void g(void) {{ f(); }}", declaration(member));
    let library = Library::kernels("80").needs("libc10.so").code(&code);
    Wheel::new("flash-attn 2.8.3")
        .needs("torch")
        .library("flash_attn_2_cuda.so", &library)
}

fn nccl(spec: &str) -> Wheel {
    Wheel::new(spec).library("nvidia/nccl/lib/libnccl.so.2", &Library::kernels("80"))
}

#[test]
fn xformers_built_for_another_torch_is_a_mismatch() {
    let built_for = r#"{"version": {"cuda": 1201, "torch": "2.1.2+cu121"}}"#;
    let xformers =
        Wheel::with_kernels("xformers 0.0.23", "80").file("xformers/cpp_lib.json", built_for);
    let project = venv(A100, &[torch("2.0.1+cu118", "11.8", "80"), xformers]);
    assert_eq!(findings(&project), "companion-mismatch");
}

#[test]
fn torchvision_built_for_another_cuda_is_a_mismatch() {
    let torchvision = companion("torchvision 0.10.0", "1.9.0", "10.2", "80")
        .library("torchvision/libcudart.so.10.2", &Library::new());
    let project = venv(A100, &[torch("1.9.0+cu111", "11.1", "80"), torchvision]);
    assert_eq!(findings(&project), "companion-mismatch");
}

#[test]
fn an_extension_whose_symbols_torch_exports_is_no_mismatch() {
    let project = venv(
        A100,
        &[torch_exporting("C2Ev"), flash_attn_importing("C2Ev")],
    );
    assert_eq!(findings(&project), "");
}

#[test]
fn an_extension_with_a_symbol_that_torch_lacks_is_a_mismatch() {
    let project = venv(
        A100,
        &[torch_exporting("C2Ev"), flash_attn_importing("C2ESs")],
    );
    assert_eq!(findings(&project), "companion-mismatch");
}

#[test]
fn nccl_for_two_versions_of_cuda_is_a_clash() {
    let wheels = [
        modern_torch(),
        nccl("nvidia-nccl-cu11 2.19.3"),
        nccl("nvidia-nccl-cu12 2.19.3"),
    ];
    assert_eq!(findings(&venv(A100, &wheels)), "nvidia-wheel-clash");
}

#[test]
fn onnxruntime_without_its_cublas_has_a_missing_library() {
    let provider = Library::kernels("80").needs("libcublasLt.so.11");
    let onnxruntime = Wheel::new("onnxruntime-gpu 1.18.0").library(
        "onnxruntime/capi/libonnxruntime_providers_cuda.so",
        &provider,
    );
    assert_eq!(findings(&venv(A100, &[onnxruntime])), "library-missing");
}

#[test]
fn old_torch_with_numpy_2_breaks_numpys_abi() {
    let project = venv(
        A100,
        &[torch("2.0.1", "11.7", "80"), Wheel::new("numpy 2.2.0")],
    );
    assert_eq!(findings(&project), "numpy-abi");
}

#[test]
fn a_broken_constraint_on_another_package_than_numpy_is_a_version_conflict() {
    let mut project = venv(A100, &[Wheel::new("a 1"), Wheel::new("protobuf 5")]);
    let rules = "[packages.a]\nbounds = [{ releases = '<2', constrains = ['protobuf<4'] }]";
    project.write("../catalog/packages.toml", rules);
    project.set_path("GPUENV_CATALOG", "../catalog");
    assert_eq!(findings(&project), "version-conflict");
}

#[test]
fn a_library_that_torch_has_loaded_answers_to_its_soname() {
    let runtime = Library::new().flag("-Wl,-soname,libcudart.so.10.2");
    let kernels = Library::kernels("80")
        .needs("libcudart-80664282.so.10.2")
        .flag("-Wl,-rpath,$ORIGIN");
    let torch = torch("1.9.0", "10.2", "80")
        .library("torch/lib/libtorch_cuda.so", &kernels)
        .library("torch/lib/libcudart-80664282.so.10.2", &runtime);
    let torchvision = companion("torchvision 0.10.0", "1.9.0", "10.2", "80");
    let found = findings(&venv(A100, &[torch, torchvision]));
    assert!(!found.contains("library-missing"), "{found}");
}
