//! A wheel is judged by the libraries and the kernels that would be used.

use crate::support::*;

/// Makes `library` need a symbol of this glibc version.
fn needing_glibc(library: Library, version: &str) -> Library {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    let script = folder.join(format!("glibc-{version}.map"));
    let scratch = tempfile::NamedTempFile::new_in(folder).unwrap();
    std::fs::write(&scratch, format!("GLIBC_{version} {{ recent; }};")).unwrap();
    scratch.persist(&script).unwrap();
    let provider = Library::new()
        .code("void recent(void) {}")
        .flag("-Wl,-soname,libm.so.6")
        .flag(&format!("-Wl,--version-script={}", script.display()));
    library
        .code("void recent(void); void call(void) { recent(); }")
        .flag(provider.path().to_str().unwrap())
}

fn for_intel_gpus() -> Library {
    needing_glibc(Library::new().needs("libsycl.so.8"), "2.32")
}

/// FlashAttention-2 for 8.0, with PTX of this version.
fn vllm(version: &str, [ptx_major, ptx_minor]: [u8; 2]) -> Wheel {
    let mut attention = Library::kernels("80 +80").bytes();
    let is_ptx_header = |bytes: &[u8]| bytes == [1, 0, 1, 1, 64, 0, 0, 0];
    let header = attention.windows(8).position(is_ptx_header).unwrap();
    attention[header + 24] = ptx_minor;
    attention[header + 26] = ptx_major;
    Wheel::new(&format!("vllm {version}"))
        .library("vllm/_C.abi3.so", &Library::kernels("75 80 90 120"))
        .file("vllm/vllm_flash_attn/_vllm_fa2_C.abi3.so", attention)
}

#[test]
fn bitsandbytes_is_not_held_back_by_its_libraries_for_intel_gpus() {
    let server = Server::with([torch("2.8.0", "12.8", "80 120")]);
    for version in ["0.98.0", "0.99.0"] {
        let cuda = Library::kernels("80 120");
        let wheel = Wheel::new(&format!("bitsandbytes {version}"))
            .library("bitsandbytes/libbitsandbytes_cuda128.so", &cuda)
            .library("bitsandbytes/libbitsandbytes_xpu2025.so", &for_intel_gpus());
        server.add(&wheel);
    }
    let project = Project::needing(&server, "torch, bitsandbytes");
    let ran = project.run("install --json --gpu 5090 --driver 580 --glibc 2.28");
    assert_eq!(ran.ok().pins(0), "bitsandbytes 0.99.0, torch 2.8.0");
}

#[test]
fn a_library_for_another_vendor_does_not_count_in_an_unlisted_wheel() {
    let wheel = Wheel::with_kernels("ops-cuda 1", "80").library("intel.so", &for_intel_gpus());
    let server = Server::with([wheel]);
    let pins =
        Project::needing(&server, "ops-cuda").resolved("--gpu a100 --driver 570 --glibc 2.28");
    assert_eq!(pins, "ops-cuda 1");
}

#[test]
fn of_a_library_for_each_toolkit_the_one_for_the_gpu_says_which_glibc_is_needed() {
    let newer = needing_glibc(Library::kernels("80 120"), "2.34");
    let server = Server::with([Wheel::new("ops-cuda 1")
        .library("ops/libops_cuda124.so", &Library::kernels("70 80"))
        .library("ops/libops_cuda128.so", &newer)]);
    let resolve = |gpu: &str| {
        let arguments = format!("resolve --gpu {gpu} --driver 570 --glibc 2.28");
        Project::needing(&server, "ops-cuda").run(&arguments)
    };
    resolve("v100").ok().never_says("warning");
    resolve("5090").exits(1).says("needs glibc 2.34");
}

#[test]
fn vllm_runs_on_a_t4_although_its_marlin_kernels_outweigh_the_rest() {
    let mut library = Library::new().fatbin("75 80 90 120", 64);
    for _ in 0..7 {
        library = library.fatbin("80 90 120 +90", 640).fatbin("75", 64);
    }
    let server = Server::with([Wheel::new("vllm 0.99.0").library("vllm/_C.abi3.so", &library)]);
    let pins = Project::needing(&server, "vllm").resolved("--gpu t4 --driver 580");
    assert_eq!(pins, "vllm 0.99.0");
}

#[test]
fn a_small_body_of_code_for_an_older_gpu_does_not_pass_for_the_main_code() {
    let library = Library::new().fatbin("80 90", 640).fatbin("75 80 90", 64);
    let server = Server::with([Wheel::new("vllm 0.99.0").library("vllm/_C.abi3.so", &library)]);
    Project::needing(&server, "vllm")
        .run("resolve --gpu t4 --driver 580")
        .exits(1)
        .says("has no kernels for 7.5");
}

#[test]
fn vllm_is_held_back_on_an_rtx_5090_whose_driver_cannot_compile_its_attention() {
    let server = Server::with([vllm("0.98.0", [9, 0]), vllm("0.99.0", [9, 2])]);
    Project::needing(&server, "vllm")
        .run("resolve --gpu 5090 --driver 580")
        .ok()
        .says("vllm is held back at 0.98.0")
        .says("needs driver 595");
}

#[test]
fn vllm_only_warns_on_an_h100_where_that_attention_is_not_its_default() {
    let server = Server::with([vllm("0.99.0", [9, 2])]);
    Project::needing(&server, "vllm")
        .run("resolve --gpu h100 --driver 580")
        .ok()
        .says("runs, but without _vllm_fa2_C.abi3.so");
}
