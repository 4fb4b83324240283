//! What doctor says of the libraries that a package opens, in an environment that pip made.

use super::wheels::*;
use crate::support::*;

fn doctor_on_venv_with(wheels: &[Wheel]) -> Ran {
    let server = index([]);
    let project = Project::needing(&server, "");
    project.shell("python3 -m venv --without-pip .venv").ok();
    for wheel in wheels {
        wheel.unpack(&project.site());
    }
    project.run(&format!("doctor --env .venv {A100}"))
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
