//! Requirements that name a folder, a file or a URL.

use crate::support::*;

/// Resolves a folder whose metadata is static. Its build backend is on no index.
fn resolve_static_folder() -> (Server, Project, String) {
    let server = index([Wheel::new("dep 1")]);
    let project = Project::new(&server, "dependencies = ['lib[x] @ ./lib']");
    let metadata = "[project]\nname = 'lib'\nversion = '2'\n\
                    [project.optional-dependencies]\nx = ['dep']\ny = ['absent']";
    project.write("lib/pyproject.toml", format!("{BUILD_SYSTEM}{metadata}"));
    let pins = project.resolved("--no-build");
    (server, project, pins)
}

/// Adds `a 1` by URL and `b 1` by path, and installs. `b` needs `dep`, which needs any `a`.
fn install_direct_wheels() -> (Project, Ran) {
    let server = index([Wheel::new("a 9"), Wheel::new("dep 1").needs("a")]);
    let remote = "/elsewhere/a-1-py3-none-any.whl";
    server.put(remote, Wheel::new("a 1").bytes());
    let project = Project::new(&server, "dependencies = []\n");
    let local = Wheel::new("b 1").needs("dep");
    project
        .write(&local.file_name(), local.bytes())
        .run(&format!(
            "add ./{} {}{remote}",
            local.file_name(),
            server.url
        ))
        .ok();
    let installed = project.run("install --json").ok();
    (project, installed)
}

#[test]
fn static_metadata_is_read_without_running_anything() {
    let (_server, _project, pins) = resolve_static_folder();
    assert_eq!(pins, "dep 1, lib 2");
}

#[test]
fn no_build_refuses_to_install_a_folder() {
    let (_server, project, _) = resolve_static_folder();
    project
        .run("install --no-build")
        .exits(1)
        .says("no-build forbids");
}

#[test]
fn a_change_to_a_folders_metadata_makes_the_lock_stale() {
    let (_server, project, _) = resolve_static_folder();
    project
        .shell("sed -i s/absent/other/ lib/pyproject.toml; gpuenv resolve --locked")
        .exits(1)
        .says("metadata: lib");
}

#[test]
fn wheels_from_urls_and_paths_win_over_the_index() {
    let (_project, installed) = install_direct_wheels();
    assert_eq!(installed.pins(0), "a 1, b 1, dep 1");
}

#[test]
fn direct_wheels_are_locked_with_their_hash_and_no_absolute_path() {
    let (project, _) = install_direct_wheels();
    let lock = project.read("gpuenv.lock");
    assert!(lock.contains(&sha256(&Wheel::new("a 1").bytes())));
    assert!(!lock.contains(project.root.to_str().unwrap()));
}
