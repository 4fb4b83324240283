//! What the loader finds in an environment, from a bare `.venv/bin/python`.

use super::wheels::*;
use crate::support::*;

const ASK_CUBLAS: &str = "import speech_gpu; print('copy', speech_gpu.ask('libcublas.so.12'))";
const SHOW_MAPS: &str = "print(open('/proc/self/maps').read())";
const STALE: &str = "LD_LIBRARY_PATH=$PWD/../toolkit";

fn with_cublas() -> (Server, Project) {
    let server = index([
        opener("speech-gpu 1", "libcublas.so.12"),
        cublas(),
        Wheel::new("plain 1"),
    ]);
    let project = installed(&server, "speech-gpu");
    (server, project)
}

fn add_stale_copy(project: &Project, soname: &str) {
    let path = format!("../toolkit/{soname}");
    project.write(&path, numbered(soname, 99).bytes());
}

#[test]
fn a_bare_python_finds_the_locked_library() {
    let (_server, project) = with_cublas();
    bare_python(&project, "", ASK_CUBLAS).ok().says("copy 1");
}

#[test]
fn the_locked_copy_beats_a_toolkit_on_the_library_path() {
    let (_server, project) = with_cublas();
    add_stale_copy(&project, "libcublas.so.12");
    bare_python(&project, STALE, ASK_CUBLAS).ok().says("copy 1");
}

#[test]
fn a_variable_turns_the_hook_off() {
    let (_server, project) = with_cublas();
    add_stale_copy(&project, "libcublas.so.12");
    let variables = format!("GPUENV_NO_PRELOAD=1 {STALE}");
    bare_python(&project, &variables, ASK_CUBLAS).says("copy 99");
}

#[test]
fn nothing_is_loaded_for_a_package_that_is_only_looked_up() {
    let (_server, project) = with_cublas();
    let code = format!("import importlib.util as u; assert u.find_spec('speech_gpu'); {SHOW_MAPS}");
    bare_python(&project, "", &code).ok().never_says("cublas");
}

#[test]
fn what_a_library_links_is_loaded_before_it() {
    let jit = "libnvJitLink.so.12";
    let sparse = Library::new()
        .needs(jit)
        .flag("-Wl,-soname,libcusparse.so.12");
    let server = index([
        opener("speech-gpu 1", "libcusparse.so.12 libcublas.so.12"),
        cublas(),
        provider("nvidia-cusparse-cu12 12.1", "libcusparse.so.12", &sparse)
            .needs("nvidia-nvjitlink-cu12"),
        provider("nvidia-nvjitlink-cu12 12.4", jit, &numbered(jit, 2)),
    ]);
    let project = installed(&server, "speech-gpu");
    add_stale_copy(&project, jit);
    let code = "import speech_gpu; print('copy', speech_gpu.ask('libcusparse.so.12'))";
    bare_python(&project, STALE, code).ok().says("copy 2");
}

#[test]
fn a_name_without_a_version_leads_to_the_locked_library() {
    let speech = opener("speech-gpu 1", "libcublas.so.12 libcublas.so");
    let server = index([speech, cublas()]);
    let code = "import speech_gpu; print('copy', speech_gpu.ask('libcublas.so'))";
    bare_python(&installed(&server, "speech-gpu"), "", code).says("copy 1");
}

#[test]
fn a_library_that_links_the_driver_is_not_loaded() {
    let soname = "libcublas.so.12";
    let linked = numbered(soname, 1).needs("libcuda.so.1");
    let server = index([
        opener("speech-gpu 1", soname),
        provider("nvidia-cublas-cu12 12.4.0", soname, &linked),
    ]);
    let project = installed(&server, "speech-gpu");
    add_stale_copy(&project, "libcuda.so.1");
    bare_python(&project, STALE, &format!("import speech_gpu; {SHOW_MAPS}"))
        .ok()
        .never_says("libcuda.so");
}

fn with_torch() -> (Server, Project) {
    let torch = opener("torch 9", "libcublas.so.12").needs("nvidia-cublas-cu12");
    let server = index([torch, cublas()]);
    let project = installed(&server, "torch");
    (server, project)
}

#[test]
fn a_package_that_finds_its_own_is_left_alone() {
    let (_server, project) = with_torch();
    let code = format!("import torch; {SHOW_MAPS}");
    bare_python(&project, "", &code).ok().never_says("cublas");
}

#[test]
fn a_package_that_finds_its_own_is_helped_past_a_stale_toolkit() {
    let (_server, project) = with_torch();
    add_stale_copy(&project, "libcublas.so.12");
    let code = "import torch; print('copy', torch.ask('libcublas.so.12'))";
    bare_python(&project, STALE, code).ok().says("copy 1");
}

#[test]
fn an_install_with_nothing_else_to_do_writes_a_missing_hook() {
    let (_server, project) = with_cublas();
    std::fs::remove_file(project.site().join("_gpuenv_libraries.pth")).unwrap();
    bare_python(&project, "", ASK_CUBLAS).exits(1);
    project.run("install --target local").ok();
    bare_python(&project, "", ASK_CUBLAS).ok().says("copy 1");
}

#[test]
fn the_hook_goes_with_the_last_package_that_needs_it() {
    let (_server, project) = with_cublas();
    bare_python(&project, "", ASK_CUBLAS).ok();
    project.run("add plain").ok();
    project.run("remove speech-gpu").ok();
    project
        .run("install --target local")
        .ok()
        .never_says("_kept");
    let listing = project.shell(&format!("ls {}", project.site().display()));
    listing.says("plain").never_says("_gpuenv");
}

#[test]
fn a_name_without_a_version_that_only_the_catalog_knows_leads_to_the_locked_library() {
    let paddle = opener("paddlepaddle-gpu 2.99", "libcublas.so.12");
    let server = index([paddle, cublas(), cudnn(8), Wheel::new("setuptools 80")]);
    let project = installed(&server, "paddlepaddle-gpu");
    let code = "import paddlepaddle_gpu as p; print(p.ask('libcudnn.so'))";
    assert_eq!(bare_python(&project, "", code).ok().stdout, "8\n");
}
