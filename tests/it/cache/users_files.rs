//! A cache in a folder that also holds the user's own files.

use crate::support::*;

/// A project whose cache is `scratch/`, and has a built source archive and a git repository in it.
fn with_scratch() -> (Server, Project) {
    let server = index([backend()]);
    publish(&server, "old", &[], "");
    let mut project = Project::new(&server, "");
    commit(&project, "paper", "1");
    let repo = project.path("../repo");
    let needs = format!("'old', 'paper @ git+file://{}'", repo.display());
    project
        .set_path("GPUENV_CACHE_DIR", "scratch")
        .write("gpuenv.toml", format!("dependencies = [{needs}]"))
        .run("install")
        .ok();
    (server, project)
}

fn files_in_scratch(project: &Project) -> Vec<String> {
    let found = project.shell("cd scratch && find * ! -type d | LC_ALL=C sort");
    found.ok().stdout.lines().map(str::to_owned).collect()
}

#[test]
fn prune_all_removes_all_that_gpuenv_made_and_nothing_else() {
    let (_server, project) = with_scratch();
    let users = [
        "builds-v1/mine/a.whl",
        "busy/notes.txt",
        "facts-v1/mine/notes.txt",
        "files-v1/data.csv",
        "git-v1/paper/HEAD",
        "logs/old.log",
        "logs/runs/1.log",
        "metadata-v1/notes.txt",
        "pages-v1/index.html",
        "partial-v1/film.whole",
        "wheels-v1/mine/a.whl",
    ];
    for file in users {
        project.write(&format!("scratch/{file}"), "mine");
    }
    project.run("cache prune --all").ok();
    assert_eq!(files_in_scratch(&project), users);
}

#[test]
fn neither_prune_nor_verify_follows_a_link() {
    let (_server, project) = with_scratch();
    let file = format!("elsewhere/{}/data", sha256(b""));
    project
        .write(&file, "mine")
        .shell("for name in wheels-v1 files-v1; do rm -r scratch/$name; ln -s ../elsewhere scratch/$name; done")
        .ok();
    project.run("cache verify").ok();
    project.run("cache prune --all").ok();
    assert_eq!(project.read(&file), "mine");
}

fn after_a_failed_build() -> Project {
    let server = index([backend()]);
    publish(&server, "train", &[], "raise SystemExit('broken')");
    let mut project = Project::needing(&server, "train");
    project
        .set_path("GPUENV_CACHE_DIR", "scratch")
        .write("scratch/logs/train.log", "mine")
        .run("install")
        .exits(1)
        .says("the whole log is in");
    project
}

#[test]
fn a_failed_builds_log_replaces_none_of_the_users_and_is_pruned_alone() {
    let project = after_a_failed_build();
    project.run("cache prune --all").ok();
    assert_eq!(files_in_scratch(&project), ["logs/train.log"]);
    assert_eq!(project.read("scratch/logs/train.log"), "mine");
}

/// A project whose cache is `scratch/`, beside a catalog in `newer/`.
fn with_a_newer_catalog(server: &Server) -> Project {
    let mut project = Project::new(server, "");
    project
        .set_path("GPUENV_CACHE_DIR", "scratch")
        .write("newer/catalog.toml", "version = '1.99990101.0'");
    project
}

#[test]
fn index_update_removes_its_old_catalogs_and_none_of_the_users() {
    let project = with_a_newer_catalog(&index([]));
    project.write("scratch/catalogs/stars-1-2/catalog.toml", "mine");
    project.write("scratch/catalogs/galaxies.csv", "mine");
    for _ in 0..4 {
        project.run("index update newer").ok();
    }
    let left = project.shell("ls scratch/catalogs").stdout;
    assert_eq!(left.lines().count(), 4, "{left}");
    assert!(left.ends_with("galaxies.csv\nstars-1-2\n"), "{left}");
}

#[test]
fn index_update_does_not_replace_the_users_file_named_catalog() {
    let project = with_a_newer_catalog(&index([]));
    project
        .write("scratch/catalog", "mine")
        .run("index update newer")
        .exits(2)
        .says("gpuenv did not make it");
    assert_eq!(project.read("scratch/catalog"), "mine");
}

#[test]
fn index_scan_does_not_replace_a_catalog_toml_that_is_no_catalogs() {
    let server = index([Wheel::with_kernels("fast 1", "80")]);
    let project = Project::new(&server, "");
    project
        .write("data/catalog.toml", "stars = 1")
        .run("index scan fast --output data")
        .exits(2);
    assert_eq!(project.read("data/catalog.toml"), "stars = 1");
}

/// A cache whose wheels no environment links to, and where `path` has no permissions.
fn with_unreadable(path: &str) -> Project {
    let server = index([Wheel::new("a 1")]);
    let mut project = Project::needing(&server, "a");
    project
        .set_path("GPUENV_CACHE_DIR", "scratch")
        .unprivileged(NOBODY)
        .shell(&format!(
            "gpuenv install && rm -r .gpuenv && chmod 0 {path}"
        ))
        .ok();
    project
}

const STORED_FILE: &str = "scratch/wheels-v1/*/files/a/__init__.py";

#[test]
fn verify_keeps_a_wheel_that_it_cannot_read() {
    let project = with_unreadable(STORED_FILE);
    project.run("cache verify").exits(3).says("a/__init__.py");
    project.shell(&format!("ls {STORED_FILE}")).ok();
}

#[test]
fn prune_keeps_every_wheel_if_it_cannot_tell_whether_an_install_is_running() {
    let project = with_unreadable("scratch/busy");
    project.run("cache prune").exits(3).says("busy");
    project
        .shell(&format!("chmod 700 scratch/busy && ls {STORED_FILE}"))
        .ok();
}
