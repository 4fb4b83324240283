//! Pasted errors: what each means, and which package its fix is for.

use super::codes;
use crate::support::*;

const NO_KERNEL: &str = "no kernel image is available for execution on the device";

fn doctor(server: &Server, flags: &str, text: &str) -> Ran {
    Project::new(server, "")
        .write("post", text)
        .run(&format!("doctor --from post {flags}"))
}

fn judge(text: &str) -> Ran {
    doctor(&Server::new(), "--json", text)
}

fn machine(gpus: &[&str], driver: &str) -> String {
    let mut text = format!("Driver Version: {driver}\n");
    for (number, name) in gpus.iter().enumerate() {
        text += &format!("GPU {number}: {name} (UUID: GPU-{number})\n");
    }
    text
}

/// The one finding has `code`, and its fix has `words`.
#[track_caller]
fn assert_answer(ran: Ran, code: &str, words: &str) -> String {
    let fix = ran.each("findings", "fix");
    assert_eq!(codes(ran), code);
    assert!(fix.contains(words), "{fix}");
    fix
}

#[test]
fn a_missing_torch_symbol_is_blamed_on_the_librarys_package() {
    let text = "ImportError: /home/ada/vllm/site-packages/flash_attn_2_cuda.cpython-311.so: \
                undefined symbol: _ZN2at4_ops5zeros4callEv";
    assert_answer(judge(text), "companion-mismatch", "flash-attn");
}

#[test]
fn a_missing_operator_is_blamed_on_its_package() {
    let text = "RuntimeError: operator torchvision::roi_align does not exist";
    assert_answer(judge(text), "companion-mismatch", "release of torchvision");
}

#[test]
fn a_missing_cuda_library_is_named_with_its_wheel() {
    let text = "RuntimeError: Library libcublas.so.11 is not found or cannot be loaded";
    assert_answer(judge(text), "library-missing", "nvidia-cublas-cu11");
}

#[test]
fn an_old_cudnn_needs_the_minor_that_was_compiled_with() {
    let text = "Loaded runtime CuDNN library: 8.5.0 but source was compiled with: 8.9.6.";
    assert_answer(judge(text), "library-missing", "~=8.9");
}

#[test]
fn a_missing_nvjitlink_symbol_is_a_shadowed_library() {
    let text = "ImportError: /v/site-packages/nvidia/cusparse/lib/libcusparse.so.12: \
                undefined symbol: __nvJitLinkComplete_12_4, version libnvJitLink.so.12";
    assert_answer(judge(text), "library-shadowed", "LD_LIBRARY_PATH");
}

#[test]
fn jax_falling_back_after_a_library_fails_to_load_is_no_cpu_build() {
    let text = "jax==0.6.2\njax-cuda12-plugin==0.6.2\n\
                RuntimeError: Unable to load cuSOLVER. Is it installed?\nFalling back to cpu.";
    assert_answer(
        judge(text).says("likely cause"),
        "library-shadowed",
        "LD_LIBRARY_PATH",
    );
}

#[test]
fn cupys_ptx_error_gets_the_cupy_for_the_driver() {
    let server = index([Wheel::with_kernels("cupy-cuda111 12.3.0", "50 70")]);
    let text = machine(&["Tesla V100"], "460.91")
        + "cupy_backends.cuda.api.driver.CUDADriverError: CUDA_ERROR_UNSUPPORTED_PTX_VERSION";
    let ran = doctor(&server, "--json", &text);
    let fix = assert_answer(ran, "driver-too-old", "pip install cupy-cuda111==12.3.0");
    assert!(!fix.contains("torch"), "{fix}");
}

#[test]
fn a_package_without_kernels_gets_a_later_release_of_itself() {
    let releases = ["faiss-gpu-cu11 90.1.0", "faiss-gpu-cu11 90.2.0"];
    let server = index(releases.map(|spec| Wheel::with_kernels(spec, "90")));
    let text = machine(&["NVIDIA H200"], "570.86")
        + "faiss-gpu-cu11==90.1.0\nFaiss assertion 'err__ == cudaSuccess' failed: "
        + NO_KERNEL;
    let ran = doctor(&server, "--json", &text);
    assert_answer(ran, "no-kernel-image", "pip install faiss-gpu-cu11==90.2.0");
}

#[test]
fn the_release_that_failed_is_not_offered_again() {
    let server = index([Wheel::with_kernels("xformers 0.0.99", "120")]);
    let text = machine(&["NVIDIA GeForce RTX 5080"], "575.51")
        + "[pip3] xformers==0.0.99\nCUDA error (/src/xformers/third_party/flash-attention/a.h:9): "
        + NO_KERNEL;
    let fix = assert_answer(
        doctor(&server, "--json", &text),
        "no-kernel-image",
        "compile xformers",
    );
    assert!(!fix.contains("pip install"), "{fix}");
}

#[test]
fn tensorflows_log_gives_the_gpu_that_its_release_lacks() {
    let text = "TensorFlow version: 2.3.0\n\
                pciBusID: 0000:02:00.0 name: Quadro M620 computeCapability: 5.0\n\
                CUDA runtime implicit initialization on GPU:0 failed. Status: device kernel image is invalid";
    let ran = judge(text).says("no kernels for 5.0").never_says("torch");
    assert_answer(ran, "no-kernel-image", "tensorflow");
}

#[test]
fn error_803_also_points_to_ld_so_conf() {
    let text = "Unexpected error from cudaGetDeviceCount(). Error 803";
    assert_answer(judge(text), "driver-library-mismatch", "ld.so.conf");
}

fn out_of_memory_under_wsl(gpus: &[&str]) -> Ran {
    let system = "Kernel: 5.15.133.1-microsoft-standard-WSL2\n";
    judge(&(machine(gpus, "546.33") + system + "cudaGetDeviceCount returned 2"))
}

#[test]
fn out_of_memory_under_wsl_with_four_gpus_asks_for_fewer() {
    let ran = out_of_memory_under_wsl(&["NVIDIA RTX A6000"; 4]).never_says("ulimit");
    assert_answer(ran, "advisory", "CUDA_VISIBLE_DEVICES=0,1,2");
}

#[test]
fn out_of_memory_under_wsl_with_one_gpu_does_not() {
    assert_eq!(
        codes(out_of_memory_under_wsl(&["NVIDIA RTX A6000"])),
        "address-space-limit"
    );
}

#[test]
fn an_executable_stack_is_blamed_on_the_librarys_package() {
    let text = "ImportError: libctranslate2-ff00.so.4.3.1: cannot enable executable stack";
    assert_answer(judge(text), "advisory", "newer release of ctranslate2");
}

#[test]
fn triton_on_a_pascal_gpu_is_an_advisory() {
    let text = "Found Tesla P40 which is too old to be supported by the triton GPU compiler, \
                but your device is of CUDA capability 6.1";
    assert_answer(judge(text), "advisory", "TORCHDYNAMO_DISABLE");
}

#[test]
fn torchs_warning_gets_no_version_made_up() {
    let text = "NVIDIA GeForce RTX 4090 with CUDA capability sm_89 is not compatible with the \
                current PyTorch installation.\nIt supports CUDA capabilities sm_50 sm_70.";
    assert_eq!(codes(judge(text).never_says("torch 0")), "no-kernel-image");
}

#[test]
fn an_unknown_error_is_never_no_problem() {
    let error = "Error named symbol not found at line 7 in file kernels.cu";
    for text in [error.to_owned(), report("collect-env") + error] {
        doctor(&Server::new(), "", &text)
            .ok()
            .says("note[unrecognised]")
            .says(error)
            .never_says("No problem");
    }
}

#[test]
fn gpus_without_a_package_get_the_newest_release_of_each_framework() {
    let text = machine(&["Tesla K80"], "470.57");
    let ran = judge(&text).ok();
    assert_eq!(
        ran.each("newest-releases", "name"),
        "cupy jax onnxruntime tensorflow torch"
    );
    doctor(&Server::new(), "", &text)
        .says("torch 2.")
        .never_says("No problem");
}

#[test]
fn a_gpu_that_no_framework_serves_is_named_with_the_setting_that_hides_it() {
    let ran = judge(&report("device-query")).says("serves Quadro K420");
    assert_answer(ran, "no-kernel-image", "CUDA_VISIBLE_DEVICES=0 ");
}
