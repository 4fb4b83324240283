//! A `pyproject.toml` as the manifest, with its extras, its groups and uv's settings.

use crate::support::*;

const PYPROJECT: &str = "[project]
name = 'p'
version = '1'
requires-python = '>=3.8'
dependencies = ['b']
[project.optional-dependencies]
old = ['a<2']
new = ['a>=2']
more = ['c']
all = ['p[more]']
[dependency-groups]
lint = ['d']
dev = [{ include-group = 'lint' }]
[tool.uv]
constraint-dependencies = ['b<2']
conflicts = [[{ extra = 'old' }, { extra = 'new' }]]
link-mode = 'copy'
";

fn resolve_pyproject() -> (Server, Project, Ran) {
    let server = index(["a 1", "a 2", "b 1", "b 2", "c 1", "d 1"].map(Wheel::new));
    let project = Project::new(&server, "");
    project.write("pyproject.toml", PYPROJECT);
    let resolved = project.run("resolve").ok();
    (server, project, resolved)
}

/// The project with the extra `new` installed.
fn installed() -> (Server, Project) {
    let (server, project, _) = resolve_pyproject();
    project.run("install --json --extra new --no-dev").ok();
    (server, project)
}

#[test]
fn a_uv_setting_that_is_not_followed_is_named() {
    let (_server, _project, resolved) = resolve_pyproject();
    resolved.says("does not follow `link-mode`");
}

#[test]
fn extras_and_groups_choose_what_is_installed() {
    let (_server, project, _) = resolve_pyproject();
    for (flags, pins) in [
        ("", "b 1, d 1"),
        ("--extra old --extra all", "a 1, b 1, c 1, d 1"),
        ("--extra new --no-dev", "a 2, b 1"),
    ] {
        assert_eq!(
            project.run(&format!("install --json {flags}")).ok().pins(0),
            pins
        );
    }
}

#[test]
fn conflicting_extras_cannot_be_installed_together() {
    let (_server, project) = installed();
    project
        .run("install --extra old --extra new")
        .exits(2)
        .says("conflict");
}

#[test]
fn add_and_detect_edit_pyproject_in_place() {
    let (_server, project) = installed();
    project
        .shell("gpuenv add c && gpuenv detect --cpu --save ci")
        .ok();
    let pyproject = project.read("pyproject.toml");
    assert!(pyproject.contains("dependencies = [\n    'b',\n    'c',\n]"));
    assert!(pyproject.contains("[tool.gpuenv.targets.ci]"));
}
