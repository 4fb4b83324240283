//! `init` in a folder whose `pyproject.toml` is its manifest already.

use super::alphabet;
use crate::support::*;

const PYPROJECT: &str = "[project]\nname = 'app'\nversion = '1'\ndependencies = ['a']\n";

fn project(server: &Server) -> Project {
    let project = Project::new(server, "");
    project.write("pyproject.toml", PYPROJECT);
    project
}

#[test]
fn a_typed_requirement_joins_the_projects_dependencies() {
    let server = alphabet();
    let project = project(&server);
    project.run("init b").ok();
    assert_eq!(project.resolved(""), "a 1, b 1");
}

#[test]
fn the_project_is_found_in_any_of_tomls_spellings() {
    let server = alphabet();
    for pyproject in [
        "[ project ]\ndependencies = ['a']",
        "project.dependencies = ['a']",
    ] {
        let project = Project::new(&server, "");
        project
            .write("pyproject.toml", pyproject)
            .run("init b")
            .ok();
        assert_eq!(project.resolved(""), "a 1, b 1");
    }
}

#[test]
fn a_project_whose_requirements_name_it_is_installed_once() {
    let server = alphabet();
    let project = project(&server);
    let more = "[project.optional-dependencies]\nio = ['b']\n[build-system]\n";
    project
        .write("pyproject.toml", format!("{PYPROJECT}{more}"))
        .write("requirements.txt", "-e .[io]")
        .run("init -r requirements.txt")
        .ok();
    let planned = project.run("install --dry-run").ok().says("+ b 1");
    let output = planned.stdout + &planned.stderr;
    assert_eq!(output.matches("+ app").count(), 1, "{output}");
}

#[test]
fn poetrys_dependencies_count_beside_those_that_are_typed() {
    let server = alphabet();
    let project = Project::new(&server, "");
    project
        .write("pyproject.toml", "[tool.poetry.dependencies]\na = '^1'\n")
        .run("init b")
        .ok();
    assert_eq!(project.resolved(""), "a 1, b 1");
}

#[test]
fn a_python_alone_hides_nothing() {
    let server = alphabet();
    let project = project(&server);
    project.run("init --python '>=3.7'").ok();
    assert_eq!(project.resolved(""), "a 1");
}

#[test]
fn an_import_stays_out_of_the_published_metadata() {
    let server = alphabet();
    let project = project(&server);
    project
        .write("requirements.txt", "b==1\n-f ./wheels\n--pre\n")
        .shell("gpuenv init -r requirements.txt && gpuenv init -r requirements.txt")
        .ok();
    insta::assert_snapshot!(project.read("pyproject.toml"), @r#"
    [project]
    name = 'app'
    version = '1'
    dependencies = ['a']

    [tool.gpuenv]
    python = ">=3.6"
    dependencies = [
        "b==1",
    ]
    prerelease = true

    [tool.gpuenv.indexes]
    links-1 = { links = "./wheels" }
    "#);
}

#[test]
fn an_import_never_replaces_an_index_of_the_project() {
    let project = Project::new(&Server::new(), "");
    let pyproject = format!("{PYPROJECT}[tool.gpuenv.indexes]\ndefault = './ours'\n");
    project
        .write("pyproject.toml", &pyproject)
        .write("requirements.txt", "b\n-i ./theirs\n")
        .run("init -r requirements.txt")
        .exits(2)
        .says("`tool.gpuenv.indexes.default` has another value");
    assert_eq!(project.read("pyproject.toml"), pyproject);
}

#[test]
fn a_pyproject_that_only_configures_tools_is_left_alone() {
    let project = Project::new(&Server::new(), "");
    project
        .write("pyproject.toml", "[tool.ruff]\n")
        .run("init b")
        .ok();
    assert_eq!(project.read("pyproject.toml"), "[tool.ruff]\n");
}
