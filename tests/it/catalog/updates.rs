//! `index scan`, `index update` and `matrix`: making a catalog, taking it in, and showing it.

use super::fast_cuda_index;
use crate::support::*;

/// A catalog version that is newer than the built-in one.
const NEWER: &str = "version = '1.99990101.0'";

/// Scans `fast-cuda` into the folder `measured`.
fn scan(server: &Server) -> (Project, Ran) {
    let maker = Project::new(server, "");
    let scanned = maker.run("index scan fast-cuda --output measured").ok();
    (maker, scanned)
}

/// Serves a scanned catalog as an archive, and returns its URL.
fn publish_catalog(server: &Server) -> String {
    let (maker, _) = scan(server);
    maker
        .write("measured/catalog.toml", NEWER)
        .shell("tar czf measured.tar.gz measured")
        .ok();
    let archive = std::fs::read(maker.path("measured.tar.gz")).unwrap();
    server.put("/measured.tar.gz", archive);
    format!("{}/measured.tar.gz", server.url)
}

/// A project whose user has updated to a scanned catalog.
fn updated() -> (Server, Project) {
    let server = fast_cuda_index();
    let url = publish_catalog(&server);
    let user = Project::needing(&server, "fast-cuda");
    user.run(&format!("index update {url}")).ok();
    (server, user)
}

#[test]
fn scan_records_each_wheel_by_its_hash() {
    let server = fast_cuda_index();
    let (maker, scanned) = scan(&server);
    scanned.says("scanned 2");
    let hash = sha256(&Wheel::with_kernels("fast-cuda 2", "80 90").bytes());
    assert!(maker.read("measured/builds/fast-cuda.toml").contains(&hash));
}

#[test]
fn update_takes_only_a_valid_catalog() {
    let server = fast_cuda_index();
    let url = publish_catalog(&server);
    let user = Project::needing(&server, "fast-cuda");
    user.write("bad/catalog.toml", NEWER)
        .write("bad/builds/x.toml", "package = 3 3")
        .run("index update bad")
        .exits(2)
        .says("x.toml:1");
    user.run(&format!("index update {url}"))
        .ok()
        .says("1.99990101.0");
}

#[test]
fn an_updated_catalog_spares_the_download() {
    let (_server, user) = updated();
    user.run("resolve -v --gpu v100 --driver 570")
        .ok()
        .says("fast-cuda 1")
        .never_says("Reading the GPU code");
}

#[test]
fn matrix_judges_the_builds_of_an_updated_catalog() {
    let (_server, user) = updated();
    let matrix = user.run("matrix fast-cuda --json --gpu v100").ok();
    assert_eq!(matrix.each("builds", "verdict"), "no native");
}

#[test]
fn an_update_keeps_the_built_in_packages() {
    let (_server, user) = updated();
    user.run("matrix torch --all")
        .ok()
        .says("torch +cu111")
        .says("K40");
}
