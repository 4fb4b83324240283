//! `[tool.poetry]`, which is read in place.

use super::*;

const PYPROJECT: &str = r#"[tool.poetry]
package-mode = false

[tool.poetry.dependencies]
python = "^3.8"
a = "^1.2"
b = { version = "~1.2", optional = true }
c = { version = "*", markers = "sys_platform == 'win32'" }

[tool.poetry.extras]
more = ["b"]

[tool.poetry.group.dev.dependencies]
d = "1"

[tool.poetry.group.docs]
optional = true
dependencies = { e = "*" }
"#;

fn server() -> Server {
    let releases = [
        "a 1.2", "a 1.9", "a 2", "b 1.2.5", "b 1.3", "c 1", "d 1", "d 1.1", "e 1",
    ];
    index(releases.map(Wheel::new))
}

#[test]
fn carets_tildes_and_bare_versions_mean_what_they_do_to_poetry() {
    let server = server();
    let project = repository(&server, &[("pyproject.toml", PYPROJECT)]);
    assert_eq!(project.resolved(""), "a 1.9, b 1.2.5, d 1, e 1");
}

#[test]
fn an_install_takes_the_groups_that_are_not_optional() {
    let server = server();
    let project = repository(&server, &[("pyproject.toml", PYPROJECT)]);
    project.run("install").ok();
    let found = "from importlib.util import find_spec; print([name for name in 'abcde' if find_spec(name)])";
    assert_eq!(project.python(found), "['a', 'd']");
}

#[test]
fn init_leaves_a_young_project_as_it_is() {
    let server = server();
    let project = repository(&server, &[("pyproject.toml", PYPROJECT)]);
    commit_on(&project, "$(date +%F)");
    project.run("init").ok().says("nothing was written");
    assert_eq!(project.read("pyproject.toml"), PYPROJECT);
}

#[test]
fn a_bad_entry_is_named_with_its_line() {
    let server = server();
    let pyproject = "[tool.poetry.dependencies]\na = '1'\nb = '^^2'\n";
    let project = repository(&server, &[("pyproject.toml", pyproject)]);
    project.run("init").exits(2).says("pyproject.toml:3:");
    assert_eq!(project.read("pyproject.toml"), pyproject);
}
