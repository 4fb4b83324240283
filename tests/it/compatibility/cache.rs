//! The cache that 0.1.0 filled. Unless a test brings them back, its indexes and its git repository
//! are gone.

use std::fs;

use serde_json::json;

use super::fixtures::{
    CACHE, TARGETS, built_packages, corrected_lock, import_everything, installed_project,
    serve_upstream,
};
use crate::support::{Project, Server};

/// A project with the cache and no environment.
fn cached_project(server: &Server) -> Project {
    let project = installed_project(server);
    fs::remove_dir_all(project.path(".gpuenv")).unwrap();
    fs::remove_file(project.path(".venv")).unwrap();
    project
}

fn remove_from_cache(project: &Project, folder: &str) {
    fs::remove_dir_all(project.path(CACHE).join(folder)).unwrap();
}

#[test]
fn new_environments_install_offline_and_nothing_is_built_again() {
    let server = Server::new();
    let project = cached_project(&server);
    for (target, torch) in TARGETS {
        project
            .run(&format!("install --locked --offline --target {target}"))
            .ok();
        assert_eq!(import_everything(&project, target), torch);
    }
    assert_eq!(built_packages(&project), [""; 0]);
}

#[test]
fn its_source_archives_and_its_git_repository_build_offline() {
    let server = Server::new();
    let project = cached_project(&server);
    remove_from_cache(&project, "builds-v1");
    project.run("install --locked --offline --target ci").ok();
    assert_eq!(
        built_packages(&project),
        [
            "either",
            "extension",
            "from-archive",
            "from-git",
            "mylib",
            "plain"
        ]
    );
}

#[test]
fn its_pages_and_metadata_give_the_same_lock_offline_and_no_backend_runs() {
    let server = Server::new();
    let project = cached_project(&server);
    // Without the wheels, only what was remembered of them can answer.
    remove_from_cache(&project, "wheels-v1");
    let frozen = corrected_lock(&project);
    fs::remove_file(project.path("gpuenv.lock")).unwrap();

    project.run("resolve --offline").ok();
    assert_eq!(project.read("gpuenv.lock"), frozen);
    assert_eq!(built_packages(&project), [""; 0]);
}

/// The PyTorch index gives no hashes, so the cache knows its wheels by URL, size and ETag.
#[test]
fn a_wheel_without_a_hash_is_recognised_and_not_downloaded_again() {
    let server = Server::new();
    let project = cached_project(&server);
    serve_upstream(&server, &project);
    project.run("resolve --upgrade").ok();

    let requests = server.requests("torch-2.7.1");
    assert!(!requests.is_empty());
    for request in requests {
        let range = request.headers.get("range").map(String::as_str);
        assert_eq!(range, Some("bytes=0-0"), "{}", request.path);
    }
}

#[test]
fn what_it_learned_of_a_wheel_is_known_without_the_wheel() {
    let server = Server::new();
    let project = cached_project(&server);
    remove_from_cache(&project, "wheels-v1");
    let ran = project.run("inspect --offline --json nvidia-nccl-cu13==2.27.0");
    let facts = ran.ok().json();
    assert_eq!(facts["provenance"], "scanned");
    assert_eq!(facts["sass"], json!(["8.0", "9.0"]));
}

#[test]
fn its_updated_catalog_stays_in_use() {
    let server = Server::new();
    let pythons = cached_project(&server).run("python list --json").ok();
    let versions = pythons.each("pythons", "version");
    assert!(versions.contains("3.7.17"), "{versions}");
}

#[test]
fn verify_reads_every_wheel_and_finds_none_damaged() {
    let server = Server::new();
    let project = cached_project(&server);
    let wheels = project
        .path(CACHE)
        .join("wheels-v1")
        .read_dir()
        .unwrap()
        .count();
    let report = project.run("cache verify --json").ok().json();
    assert_eq!(report["wheels"], wheels);
    assert_eq!(report["damaged"], json!([]));
}

#[test]
fn it_serves_as_a_shared_cache() {
    let server = Server::new();
    let mut project = cached_project(&server);
    let shared = project.path("../site-cache");
    fs::rename(project.path(CACHE), &shared).unwrap();
    project.set("GPUENV_SHARED_CACHES", shared);
    project
        .run("-C ../package install --locked --offline --no-project")
        .ok();
    project
        .run("-C ../package run python -c 'import checker'")
        .ok();
}
