//! The locks that 0.1.0 wrote.

use std::fs;

use serde_json::Value;

use super::fixtures::{
    corrected_lock, fixture, frozen_project, installable_project, read_fixture, serve_upstream,
};
use crate::support::Server;

#[test]
fn the_locks_are_up_to_date() {
    let server = Server::new();
    let project = frozen_project(&server);
    project.run("resolve --locked --offline").ok();
    project.run("-C ../package resolve --locked --offline").ok();
}

#[test]
fn a_plain_resolve_leaves_the_lock_alone_and_makes_no_request() {
    let server = Server::new();
    let project = frozen_project(&server);
    project.run("resolve").ok();
    assert_eq!(
        project.read("gpuenv.lock"),
        read_fixture("project/gpuenv.lock")
    );
    assert!(server.requests("").is_empty());
}

#[test]
fn the_lock_is_stale_once_the_metadata_of_a_folder_changes() {
    let server = Server::new();
    let project = frozen_project(&server);
    project.write("plain/setup.cfg", "[metadata]\nlicense = BSD\n");
    let ran = project.run("resolve --locked --offline --json").exits(1);
    assert_eq!(ran.json()["error"]["code"], "stale-lock");
}

#[test]
fn removing_a_target_writes_the_others_byte_for_byte() {
    let server = Server::new();
    let project = frozen_project(&server);
    project.run("remove --offline --target ci").ok();

    let frozen = read_fixture("project/gpuenv.lock");
    let others: Vec<_> = frozen
        .split("[[targets]]\n")
        .filter(|entry| !entry.starts_with("name = \"ci\""))
        .collect();
    assert_eq!(project.read("gpuenv.lock"), others.join("[[targets]]\n"));
    assert_ne!(project.read("gpuenv.lock"), frozen);
}

#[test]
fn a_fresh_resolve_with_the_same_indexes_and_catalog_writes_the_same_bytes() {
    let server = Server::new();
    let mut project = installable_project(&server);
    serve_upstream(&server, &project);
    project.set("GPUENV_CATALOG", fixture("catalog"));
    let frozen = corrected_lock(&project);
    fs::remove_file(project.path("gpuenv.lock")).unwrap();

    project.run("resolve").ok();
    assert_eq!(project.read("gpuenv.lock"), frozen);
}

#[test]
fn tree_shows_every_field_of_every_locked_package() {
    let server = Server::new();
    let shown = frozen_project(&server).run("tree --json").ok().json();
    let lock: Value = toml::from_str(&read_fixture("project/gpuenv.lock")).unwrap();
    for (number, target) in lock["targets"].as_array().unwrap().iter().enumerate() {
        for (place, package) in target["packages"].as_array().unwrap().iter().enumerate() {
            let shown = &shown["targets"][number]["packages"][place];
            for (field, value) in package.as_object().unwrap() {
                assert_eq!(&shown[field], value, "{field} of {package}");
            }
        }
    }
}

#[test]
fn why_names_the_locked_variant() {
    let server = Server::new();
    let project = installable_project(&server);
    serve_upstream(&server, &project);
    let answer = project.run("why torch --target cluster --json").ok().json();
    assert_eq!(answer["targets"][0]["package"]["version"], "2.7.1+cu126");
    assert_eq!(answer["targets"][0]["package"]["index"], "pytorch/cu126");
}

fn assert_same_export(format: &str, frozen: &str) {
    let without_comments = |text: &str| {
        let lines: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).collect();
        lines.join("\n")
    };
    let server = Server::new();
    let project = frozen_project(&server);
    serve_upstream(&server, &project);
    let ran = project.run(&format!(
        "export --format {format} --target cluster --extra new"
    ));
    assert_eq!(
        without_comments(&ran.ok().stdout),
        without_comments(&read_fixture(frozen))
    );
}

#[test]
fn export_gives_the_same_pylock() {
    assert_same_export("pylock", "exports/pylock.toml");
}

#[test]
fn export_gives_the_same_requirements() {
    assert_same_export("requirements", "exports/requirements.txt");
}
