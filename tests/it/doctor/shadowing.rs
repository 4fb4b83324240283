//! Libraries and modules from elsewhere that are loaded in place of the environment's own.

use super::{A100, findings, modern_torch, set_library_path, venv};
use crate::support::*;

/// The linker's options for a `RUNPATH`, which the loader searches after `LD_LIBRARY_PATH`, and for
/// an `RPATH`, which it searches before.
const RUNPATH: &str = "-Wl,--enable-new-dtags,-rpath";
const RPATH: &str = "-Wl,--disable-new-dtags,-rpath";

/// A torch that brings its own `libcudart`, and finds it through [`RUNPATH`] or [`RPATH`].
fn with_bundled_cudart(search_path: &str) -> Project {
    let library = Library::kernels("35 50 60 61")
        .needs("libcudart.so.8.0")
        .flag(&format!("{search_path},$ORIGIN"));
    let wheel = torch("0.4.0", "8.0", "35 50 60 61")
        .library("torch/lib/libtorch_cuda.so", &library)
        .library("torch/lib/libcudart.so.8.0", &Library::new());
    venv("390.30;GeForce GTX 1070=6.1", &[wheel])
}

/// Puts another `libcudart` on `LD_LIBRARY_PATH`.
fn add_system_toolkit(project: &mut Project) {
    let other = Library::new().code("int other;");
    project.write("../cuda/libcudart.so.8.0", other.bytes());
    set_library_path(project, ["../driver", "../cuda"]);
}

#[test]
fn a_system_toolkit_shadows_a_library_that_is_found_by_runpath() {
    let mut project = with_bundled_cudart(RUNPATH);
    assert_eq!(findings(&project), "");
    add_system_toolkit(&mut project);
    assert_eq!(findings(&project), "library-shadowed");
}

#[test]
fn a_system_toolkit_does_not_shadow_a_library_that_is_found_by_rpath() {
    let mut project = with_bundled_cudart(RPATH);
    assert_eq!(findings(&project), "");
    add_system_toolkit(&mut project);
    assert_eq!(findings(&project), "");
}

#[test]
fn shadowing_is_followed_through_nvidias_own_libraries() {
    let folders = "$ORIGIN/../../nvidia/cusparse/lib:$ORIGIN/../../nvidia/nvjitlink/lib";
    let global = Library::new()
        .needs("libcusparse.so.12")
        .flag(&format!("{RPATH},{folders}"));
    let sparse = Library::new()
        .needs("libnvJitLink.so.12")
        .flag(&format!("{RUNPATH},$ORIGIN/../../nvjitlink/lib"));
    let wheels = [
        modern_torch().library("torch/lib/libtorch_global_deps.so", &global),
        Wheel::new("nvidia-cusparse-cu12 12.3.1")
            .library("nvidia/cusparse/lib/libcusparse.so.12", &sparse),
        Wheel::new("nvidia-nvjitlink-cu12 12.4.127")
            .library("nvidia/nvjitlink/lib/libnvJitLink.so.12", &Library::new()),
    ];
    let project = venv(A100, &wheels);
    let old = Library::new().code("int old;");
    project
        .write("../cuda/libnvJitLink.so.12.2.140", old.bytes())
        .shell("ln -s libnvJitLink.so.12.2.140 ../cuda/libnvJitLink.so.12")
        .ok();
    project
        .shell("LD_LIBRARY_PATH+=:$PWD/../cuda gpuenv doctor")
        .exits(1)
        .says("error[library-shadowed]")
        .says("libnvJitLink.so.12.2.140")
        .says("export LD_LIBRARY_PATH=");
}

#[test]
fn an_older_torch_on_pythonpath_is_found() {
    let mut project = venv(A100, &[torch("2.8.0", "12.8", "80")]);
    project
        .write("../old/torch/__init__.py", "")
        .write("../old/torch/version.py", "__version__ = '2.1.0'");
    project
        .set_path("PYTHONPATH", "../old")
        .run("doctor")
        .exits(1)
        .says("error[library-shadowed]")
        .says("imports version 2.1.0");
}
