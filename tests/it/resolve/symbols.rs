//! An extension's symbols say which torch it loads with.

use crate::support::*;

const A100: &str = "--gpu a100 --driver 595";
const OLD: &str = "_ZN3c103oldEv";
const NEW: &str = "_ZN3c103newEv";

fn torch_exporting(version: &str, symbols: &[&str]) -> Wheel {
    let mut library = Library::new();
    for symbol in symbols {
        library = library.code(&format!("void {symbol}(void) {{}}"));
    }
    torch(version, "12.4", "80").library("torch/lib/libc10.so", &library)
}

fn extension(spec: &str, symbol: &str) -> Wheel {
    let library = Library::new()
        .code(&format!(
            "void {symbol}(void); void run(void) {{ {symbol}(); }}"
        ))
        .needs("libc10.so");
    Wheel::new(spec)
        .needs("torch")
        .library("ops/_C.so", &library)
}

/// An index whose torch drops [`OLD`] and gains [`NEW`] in 2.5, with `more`.
fn index(more: impl IntoIterator<Item = Wheel>) -> Server {
    let frameworks = [
        torch_exporting("2.3.0", &[OLD]),
        torch_exporting("2.4.1", &[OLD]),
        torch_exporting("2.5.0", &[NEW]),
    ];
    Server::with(frameworks.into_iter().chain(more))
}

/// A project whose catalog was scanned from `server`, for these packages.
fn project(server: &Server, needs: &str, scanned: &str) -> Project {
    let mut project = Project::needing(server, needs);
    project
        .write("../own/catalog.toml", "version = '1.99990101.0'")
        .write("../own/symbols.toml", "");
    project.set("GPUENV_PYTORCH_URL", "off");
    project
        .run(&format!("index scan {scanned} --output ../own"))
        .ok();
    project.set_path("GPUENV_CATALOG", "../own");
    project
}

#[test]
fn torch_is_held_back_at_the_last_release_that_exports_them() {
    let server = index([extension("ops 1", OLD)]);
    project(&server, "torch, ops", "torch")
        .run(&format!("resolve {A100}"))
        .ok()
        .says("torch is held back at 2.4.1")
        .says("ops 1, which needs torch<2.5 (by the symbols that it links)");
}

#[test]
fn the_catalogs_record_gives_the_same_bound_as_the_wheel() {
    let server = index([extension("ops 1", OLD)]);
    let project = project(&server, "torch, ops", "torch ops");
    assert!(
        project
            .read("../own/builds/ops.toml")
            .contains("symbols = ")
    );
    assert_eq!(project.resolved(A100), "ops 1, torch 2.4.1");
}

#[test]
fn an_older_torch_gets_the_release_that_was_compiled_against_it() {
    let server = index([extension("ops 1", OLD), extension("ops 2", NEW)]);
    let pins = project(&server, "torch==2.3.0, ops", "torch").resolved(A100);
    assert_eq!(pins, "ops 1, torch 2.3.0");
}

#[test]
fn pins_that_break_the_bound_give_a_warning() {
    let server = index([extension("ops 1", OLD)]);
    project(&server, "torch==2.5.0, ops", "torch")
        .run(&format!("resolve {A100}"))
        .ok()
        .says("ops 1 needs torch<2.5 (by the symbols that it links), and may not work");
}

#[test]
fn a_symbol_that_the_wheel_defines_itself_bounds_nothing() {
    let shim = Library::new()
        .code(&format!("void {OLD}(void) {{}}"))
        .needs("libc10.so");
    let server = index([extension("ops 1", OLD).library("ops/libshim.so", &shim)]);
    let pins = project(&server, "torch, ops", "torch").resolved(A100);
    assert_eq!(pins, "ops 1, torch 2.5.0");
}

#[test]
fn a_later_scan_adds_a_new_minor_to_the_table() {
    let server = index([extension("ops 1", NEW)]);
    let project = project(&server, "torch, ops", "torch");
    server.add(&torch_exporting("2.6.0", &[OLD]));
    project.shell("rm -r ../home/.cache").ok();
    project.run("index scan torch --output ../own").ok();
    assert_eq!(project.resolved(A100), "ops 1, torch 2.5.0");
}

#[test]
fn a_plug_in_of_a_package_that_stands_by_itself_bounds_nothing() {
    let plugin = Library::new()
        .code(&format!("void {OLD}(void); void run(void) {{ {OLD}(); }}"))
        .needs("libc10.so");
    let viewer = Wheel::new("viewer 1")
        .library("viewer/core.abi3.so", &Library::kernels("80"))
        .library("viewer/torch_ops.so", &plugin);
    let pins = project(&index([viewer]), "torch, viewer", "torch").resolved(A100);
    assert_eq!(pins, "torch 2.5.0, viewer 1");
}

#[test]
fn an_extension_is_refused_if_the_gpu_leaves_no_torch_that_it_loads_with() {
    let server = index([extension("ops 1", NEW), torch("2.2.0", "12.1", "70")]);
    project(&server, "torch, ops", "torch")
        .run("resolve --gpu V100 --driver 535")
        .exits(1)
        .says("by the symbols that it links");
}
