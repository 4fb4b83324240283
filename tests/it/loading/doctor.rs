//! What doctor says of the libraries that a package opens, in an environment that pip made.

use super::wheels::*;
use crate::support::*;

fn doctor_on_venv_with(wheels: &[Wheel]) -> Ran {
    venv_with(wheels).run(&format!("doctor --env .venv {A100}"))
}

fn venv_with(wheels: &[Wheel]) -> Project {
    let project = Project::new(&index([]), "");
    project.shell("python3 -m venv --without-pip .venv").ok();
    for wheel in wheels {
        wheel.unpack(&project.site());
    }
    project
}

fn ctranslate2() -> Wheel {
    opener("ctranslate2 4.6", "libcublas.so.12")
}

#[test]
fn a_library_that_is_opened_and_nowhere_is_named_with_its_wheel() {
    doctor_on_venv_with(&[ctranslate2()])
        .exits(1)
        .says("needs libcublas.so.12")
        .says("pip install nvidia-cublas-cu12");
}

#[test]
fn a_library_that_is_installed_where_the_loader_does_not_look_is_an_error() {
    doctor_on_venv_with(&[ctranslate2(), cublas()])
        .exits(1)
        .says("the loader will not find")
        .says("nvidia/cublas/lib");
}

#[test]
fn an_unknown_package_may_find_such_a_library_by_itself() {
    doctor_on_venv_with(&[opener("speech-gpu 1", "libcublas.so.12"), cublas()])
        .ok()
        .says("unless the package opens them itself");
}

#[test]
fn the_hook_counts_in_an_environment_of_gpuenvs() {
    let server = index([opener("speech-gpu 1", "libcublas.so.12"), cublas()]);
    installed(&server, "speech-gpu")
        .run(&format!("doctor {A100}"))
        .ok()
        .never_says("library-missing");
}

#[test]
fn an_old_nvjitlink_on_the_library_path_is_found_beneath_jax() {
    let jit = "libnvJitLink.so.12";
    let sparse = Library::new()
        .needs(jit)
        .flag("-Wl,--enable-new-dtags,-rpath,$ORIGIN/../../nvjitlink/lib");
    let mut project = venv_with(&[
        opener("jax-cuda12-plugin 0.6.1", ""),
        provider("nvidia-cusparse-cu12 12.5", "libcusparse.so.12", &sparse),
        provider("nvidia-nvjitlink-cu12 12.9", jit, &numbered(jit, 9)),
    ]);
    project.write(&format!("../toolkit/{jit}"), numbered(jit, 1).bytes());
    project
        .set_path("LD_LIBRARY_PATH", "../toolkit")
        .run(&format!("doctor --env .venv {A100}"))
        .says("in place of the libnvJitLink.so.12 of nvidia-nvjitlink-cu12");
}
