//! Flags of `install`: groups, `--dry-run` and `--compile-bytecode`.

use crate::support::*;

/// Resolves a project that needs `a`, with `b` in the group `dev` and `c` in the group `docs`.
fn resolve_with_groups() -> (Server, Project, String) {
    let server = index(["a 1", "b 1", "c 1"].map(Wheel::new));
    let manifest = "dependencies = ['a']\n[groups]\ndev = ['b']\ndocs = ['c']";
    let project = Project::new(&server, manifest);
    let pins = project.resolved("");
    (server, project, pins)
}

fn large_wheel() -> Wheel {
    Wheel::new("a 1").file("a/data", vec![7; 3 << 20])
}

#[test]
fn every_group_is_locked() {
    let (_server, _project, pins) = resolve_with_groups();
    assert_eq!(pins, "a 1, b 1, c 1");
}

#[test]
fn only_dev_is_installed_unasked() {
    let (_server, project, _) = resolve_with_groups();
    for (flags, pins) in [
        ("", "a 1, b 1"),
        ("--group docs", "a 1, b 1, c 1"),
        ("--no-dev", "a 1"),
    ] {
        assert_eq!(
            project.run(&format!("install --json {flags}")).ok().pins(0),
            pins
        );
    }
    project.run("run python -c 'import b'").exits(1);
}

#[test]
fn an_unknown_group_lists_the_known_ones() {
    let (_server, project, _) = resolve_with_groups();
    project
        .run("install --group nope")
        .exits(2)
        .says("group docs");
}

#[test]
fn dry_run_counts_bytes_and_files() {
    let wheel = large_wheel();
    let server = index([wheel.clone()]);
    let project = Project::needing(&server, "a");
    let cost = &project.run("install --dry-run --json").ok().json()["targets"][0]["cost"];
    let unpacked: usize = wheel.members().iter().map(|(_, bytes)| bytes.len()).sum();
    assert_eq!(cost["fetch_bytes"], wheel.bytes().len());
    assert_eq!(cost["cache_bytes"], unpacked);
    assert_eq!(cost["environment_files"], 5);
}

#[test]
fn dry_run_downloads_no_wheel_and_writes_nothing() {
    let server = index([large_wheel()]);
    let project = Project::needing(&server, "a");
    project.run("install --dry-run --json").ok();
    assert!(server.sent() < 1 << 20);
    assert!(!project.path("gpuenv.lock").exists());
    assert!(!project.path(".gpuenv").exists());
}

#[test]
fn bytecode_is_compiled_only_on_request() {
    let server = index([Wheel::new("a 1")]);
    let project = Project::needing(&server, "a");
    project.run("install").ok();
    assert!(!project.site().join("a/__pycache__").exists());
    project.run("install --compile-bytecode").ok();
    assert!(project.site().join("a/__pycache__").exists());
}

#[test]
fn compiling_bytecode_runs_no_code_of_a_package() {
    let server = index([]);
    let project = Project::needing(&server, "a");
    let code = format!(
        "import os; os.makedirs({:?}, exist_ok=True)\n",
        project.path("../ran")
    );
    let names = [
        "a.pth",
        "sitecustomize.py",
        "usercustomize.py",
        "compileall.py",
    ];
    let wheel = names
        .iter()
        .fold(Wheel::new("a 1"), |wheel, name| wheel.file(name, &*code));
    server.add(&wheel);
    project.run("--no-build install --compile-bytecode").ok();
    assert!(project.site().join("a/__pycache__").exists());
    assert!(!project.path("../ran").exists());
}
