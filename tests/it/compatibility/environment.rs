//! The environments that 0.1.0 made. With pip, the user has added the package `added` and its
//! command, and by hand a `.pth` file.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::fixtures::{
    CACHE, built_packages, import_everything, installed_project, serve_upstream,
};
use crate::support::{Project, Server};

/// The environment has the extra `new`, so this changes the release of tabular.
const CHANGE: &str = "install --locked --json --target cluster --extra old";

fn generation(project: &Project) -> PathBuf {
    project.path(".venv").canonicalize().unwrap()
}

fn output_of(project: &Project, command: &str) -> String {
    let ran = project.run(&format!("run --target cluster {command}"));
    ran.ok().stdout.trim().to_owned()
}

#[test]
fn run_uses_it_without_a_warning() {
    let server = Server::new();
    let project = installed_project(&server);
    assert_eq!(project.run("run --target cluster true").ok().stderr, "");
    assert_eq!(import_everything(&project, "cluster"), "2.7.1+cu126");
}

#[test]
fn run_warns_once_the_lock_has_moved_on() {
    let server = Server::new();
    let project = installed_project(&server);
    let lock = project
        .read("gpuenv.lock")
        .replace("\"1.26.4\"", "\"1.26.5\"");
    project.write("gpuenv.lock", lock);
    assert_ne!(project.run("run --target cluster true").ok().stderr, "");
}

#[test]
fn install_finds_it_up_to_date() {
    let server = Server::new();
    let project = installed_project(&server);
    let before = generation(&project);
    let ran = project.run("install --locked --offline --json --target cluster --extra new");
    assert_eq!(ran.ok().json()["targets"][0]["changes"], json!([]));
    assert_eq!(generation(&project), before);
}

#[test]
fn install_finds_an_editable_project_under_the_env_root_up_to_date() {
    let server = Server::new();
    let mut project = installed_project(&server);
    let env_root = project.path("../envs");
    project.set("GPUENV_ENV_ROOT", env_root);
    let venv = project.path("../package/.venv");
    let before = venv.canonicalize().unwrap();
    let ran = project.run("-C ../package install --locked --offline --json");
    assert_eq!(ran.ok().json()["targets"][0]["changes"], json!([]));
    assert_eq!(venv.canonicalize().unwrap(), before);
}

#[test]
fn a_change_keeps_the_package_that_the_user_added() {
    let server = Server::new();
    let project = installed_project(&server);
    let before = generation(&project);
    let report = project.run(CHANGE).ok().json();
    assert_eq!(report["targets"][0]["kept"], json!(["added 1.0"]));

    // The command must work without the generation in which pip wrote it.
    fs::remove_dir_all(before).unwrap();
    assert_eq!(output_of(&project, "added"), "added ran");
}

#[test]
fn a_change_keeps_the_file_that_the_user_added() {
    let server = Server::new();
    let project = installed_project(&server);
    let before = generation(&project);
    project.run(CHANGE).ok();
    assert_ne!(generation(&project), before);
    let search_path = output_of(&project, "python -c 'import sys; print(sys.path)'");
    assert!(search_path.contains("project/plain"), "{search_path}");
}

#[test]
fn a_change_leaves_no_file_of_the_release_that_it_replaces() {
    let server = Server::new();
    let project = installed_project(&server);
    project.run(CHANGE).ok();
    assert!(project.site().join("tabular-1.0.dist-info").exists());
    assert!(!project.site().join("tabular-2.0.dist-info").exists());
}

#[test]
fn a_change_takes_the_other_packages_from_it_when_the_cache_is_gone() {
    let server = Server::new();
    let project = installed_project(&server);
    serve_upstream(&server, &project);
    let before = generation(&project);
    fs::remove_dir_all(project.path(CACHE)).unwrap();
    project.run(CHANGE).ok();
    assert_eq!(
        server.requests(".whl").len(),
        server.requests("tabular-1.0").len()
    );
    assert_eq!(built_packages(&project), [""; 0]);

    fs::remove_dir_all(before).unwrap();
    assert_eq!(import_everything(&project, "cluster"), "2.7.1+cu126");
    assert_eq!(output_of(&project, "kit"), "kit ran");
    assert_eq!(output_of(&project, "kit-script"), "kit-script ran");
    assert_eq!(project.read(".venv/share/kit.txt"), "data\n");
}

#[test]
fn exact_removes_what_the_user_added() {
    let server = Server::new();
    let project = installed_project(&server);
    let ran = project.run("install --locked --json --target cluster --extra new --exact");
    assert_eq!(
        ran.ok().json()["targets"][0]["changes"],
        json!([["added", "1.0", null]])
    );
    assert!(!project.path(".venv/bin/added").exists());
    assert!(!project.site().join("loose.pth").exists());
}
