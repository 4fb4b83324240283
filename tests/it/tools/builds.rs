//! The tools, the settings and the switches that a source build gets.

use super::{listed, with_tools};
use crate::support::*;

const TARGET: &str = "[targets.t]\ngpus = ['v100']\ndriver = '570'\n";

/// Records what `command` prints in `seen.txt`, and adds a library with kernels.
fn setup_py(command: &str) -> String {
    format!(
        "import subprocess\n\
         files['seen.txt'] = subprocess.run({command:?}, shell=True, stdout=subprocess.PIPE).stdout\n\
         files['kernels.so'] = open({:?}, 'rb').read()",
        Library::kernels("70").path()
    )
}

fn seen(project: &Project) -> String {
    std::fs::read_to_string(project.site().join("seen.txt"))
        .unwrap()
        .trim()
        .to_owned()
}

/// A project that needs an extension of torch, which is built for CUDA 12.6.
fn extension(setup: &str) -> (Server, Project) {
    let server = torch_history("2.14.1");
    server.add(&backend());
    for spec in ["setuptools 80", "wheel 1", "packaging 1", "ninja 1"] {
        server.add(&Wheel::new(spec));
    }
    nvcc_family(&server, &["12.6", "13.0"]);
    publish(
        &server,
        "ext",
        &["torch"],
        &format!("import torch  # CUDAExtension\n{setup}"),
    );
    let project = Project::new(&server, &format!("dependencies = ['ext']\n{TARGET}"));
    (server, project)
}

fn plain_extension() -> (Server, Project) {
    extension(&setup_py("$CUDA_HOME/bin/nvcc; $CXX"))
}

const COMPILERS: &str = "Cuda compilation tools, release 12.6, V12.6.1\ng++ 12.4";

#[test]
fn a_cuda_build_gets_a_compiler_says_its_size_first_and_records_it() {
    let (server, project) = plain_extension();
    project.run("resolve").ok();
    assert!(server.requests("/conda").is_empty());
    let stderr = project.run("install").ok().says("Wrote gpuenv.lock").stderr;
    let announced = stderr
        .find("has no nvcc that suits ext, which gets nvcc 12.6.1 (5 packages, ")
        .unwrap();
    assert!(announced < stderr.find("Building ext").unwrap());
    assert_eq!(seen(&project), COMPILERS);
    assert!(listed(&project, "build-tools").contains("cuda-nvcc-impl 12.6.1, gxx 12.4"));
    project.run("resolve --locked").ok();
    project.run("run nvcc").exits(2);
}

#[test]
fn the_recorded_compiler_is_used_again_and_a_warm_cache_gives_the_same_lock() {
    let (server, project) = plain_extension();
    project.run("install").ok();
    let lock = project.read("gpuenv.lock");
    project
        .shell("rm -r gpuenv.lock .gpuenv && gpuenv install")
        .ok()
        .never_says("Building");
    assert_eq!(project.read("gpuenv.lock"), lock);

    server.remove_all("repodata");
    project
        .shell("rm -r ../home/.cache .gpuenv && gpuenv install --locked")
        .ok();
    assert_eq!(seen(&project), COMPILERS);
}

#[test]
fn a_locked_install_fetches_a_compiler_and_leaves_the_lock_alone() {
    let (_server, project) = plain_extension();
    project.run("resolve").ok();
    let lock = project.read("gpuenv.lock");
    project.run("install --locked").ok();
    assert_eq!(project.read("gpuenv.lock"), lock);
}

#[test]
fn a_toolkit_of_another_major_is_passed_over_and_one_that_suits_is_used() {
    for (version, expected) in [("13.0", "release 12.6"), ("12.9", "release 12.9")] {
        let (_server, mut project) = plain_extension();
        project.script("../cuda/bin/nvcc", &format!("echo release {version}"));
        project.set_path("CUDA_HOME", "../cuda").run("install").ok();
        assert!(seen(&project).contains(expected));
    }
}

#[test]
fn a_setting_turns_the_download_off() {
    let (server, mut project) = plain_extension();
    project.set("GPUENV_NVCC_DOWNLOADS", "0");
    project
        .run("install")
        .exits(1)
        .says("needs the nvcc of CUDA 12.6")
        .says("add --tool nvcc");
    assert!(server.requests("/conda").is_empty());
    project
        .shell("gpuenv add --tool nvcc && gpuenv install")
        .ok();
    assert_eq!(
        (
            seen(&project).as_str(),
            listed(&project, "build-tools").as_str()
        ),
        (COMPILERS, "")
    );
}

#[test]
fn metadata_that_needs_a_toolkit_gets_one() {
    let (_server, project) = extension("import os; os.environ['CUDA_HOME']");
    assert_eq!(project.resolved(""), "ext 1, torch 2.14.1+cu126");
}

#[test]
fn a_wheel_that_was_built_for_a_newer_glibc_is_built_again() {
    let (_server, project) = plain_extension();
    project.run("install").ok();
    project.write(
        "gpuenv.toml",
        format!("dependencies = ['ext']\n{TARGET}glibc = '2.27'"),
    );
    project
        .shell("rm -r .gpuenv && gpuenv install")
        .ok()
        .says("Building ext");
    assert!(listed(&project, "build-tools").ends_with("sysroot_linux-64 2.17"));
}

#[test]
fn a_mirror_holds_the_compiler_that_a_build_would_fetch() {
    let (server, mut project) = plain_extension();
    project.run("mirror ../mirror --no-python").ok();
    server.stop();
    project
        .set_path("GPUENV_MIRROR", "../mirror")
        .set_path("GPUENV_CACHE_DIR", "../empty");
    project.run("install --locked").ok();
    assert_eq!(seen(&project), COMPILERS);
}

#[test]
fn the_manifests_tools_serve_a_build_and_its_metadata() {
    let (server, project) = with_tools("");
    server.add(&backend());
    let setup = "import subprocess\nfiles['seen.txt'] = subprocess.check_output(['x264'])";
    publish(&server, "pkg", &[], setup);
    project
        .write("gpuenv.toml", "dependencies = ['pkg']\ntools = ['x264']")
        .run("install")
        .ok();
    assert_eq!(seen(&project), "x264 1");
}

#[test]
fn a_build_that_finds_no_compiler_gets_a_hint_for_tools() {
    let server = index([backend()]);
    publish(
        &server,
        "pkg",
        &[],
        "raise SystemExit(\"error: command 'gcc' failed: No such file or directory\")",
    );
    Project::needing(&server, "pkg")
        .run("install")
        .exits(1)
        .says("gpuenv add --tool gxx");
}

#[test]
fn config_settings_reach_the_backend_and_a_change_builds_again() {
    let server = index([backend()]);
    publish(&server, "pkg", &[], "files['seen.txt'] = repr(settings)");
    let project = Project::needing(&server, "pkg");
    for (table, expected) in [
        ("", "None"),
        (
            "config-settings = { 'cmake.args' = ['-DA=1', '-DB=2'], mode = 'x' }",
            "{'cmake.args': ['-DA=1', '-DB=2'], 'mode': 'x'}",
        ),
    ] {
        project
            .write(
                "gpuenv.toml",
                format!("dependencies = ['pkg']\n[build.pkg]\n{table}"),
            )
            .run("install")
            .ok();
        assert_eq!(seen(&project), expected);
    }
}

/// llama-cpp-python, whose build records `CMAKE_ARGS`.
fn llama(keys: &str) -> (Server, Project) {
    let server = index([
        backend(),
        Wheel::new("nvidia-cuda-runtime-cu12 12.9.79"),
        Wheel::new("nvidia-cublas-cu12 99"),
    ]);
    nvcc_family(&server, &["12.9", "13.0"]);
    let archive = tar_gz(&[
        ("s/pyproject.toml", BUILD_SYSTEM),
        (
            "s/about.json",
            r#"{"name": "llama_cpp_python", "version": "0.3.9"}"#,
        ),
        ("s/setup.py", &setup_py("echo $CMAKE_ARGS $CUDAARCHS")),
        ("s/kernel.cu", ""),
    ]);
    server.add_file(
        &Wheel::new("llama-cpp-python 0.3.9"),
        "llama_cpp_python-0.3.9.tar.gz",
        archive,
    );
    let project = Project::new(
        &server,
        &format!("dependencies = ['llama-cpp-python']\n{keys}"),
    );
    (server, project)
}

#[test]
fn the_catalogs_switch_builds_a_package_for_cuda_and_locks_its_libraries() {
    let (_server, mut project) = llama(TARGET);
    let pins = project.resolved("");
    assert_eq!(
        pins,
        "llama-cpp-python 0.3.9, nvidia-cublas-cu12 99, nvidia-cuda-runtime-cu12 12.9.79"
    );
    project
        .set("CMAKE_ARGS", "-DMINE=1")
        .run("install")
        .ok()
        .says("nvcc 12.9.1");
    assert_eq!(seen(&project), "-DGGML_CUDA=ON -DMINE=1 70");
}

#[test]
fn a_build_without_the_switch_says_so_unless_it_was_asked_for() {
    let (_server, project) = llama("");
    project
        .run("install")
        .ok()
        .says("does not switch on the CUDA code of llama-cpp-python, since the target has no GPU");
    assert_eq!(seen(&project), "");

    let (_server, project) = llama(&format!("{TARGET}[build.llama-cpp-python]\ncuda = false"));
    project.run("install").ok().never_says("CUDA code");
    assert_eq!(seen(&project), "");

    let (_server, project) = llama(&format!("exclude = ['nvidia-cublas-cu12']\n{TARGET}"));
    project
        .run("install")
        .ok()
        .says("the lock lacks CUDA's libraries");
}
