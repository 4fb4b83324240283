//! Extras and groups that nobody has asked for.

use super::*;

fn project(server: &Server, extra: &str) -> Project {
    let pyproject = format!(
        "[project]\nname = 'app'\nversion = '1'\ndependencies = ['six']\n\
         [project.optional-dependencies]\nold = ['{extra}']\nfine = ['toml']\n"
    );
    repository(server, &[("pyproject.toml", &pyproject)])
}

fn server() -> Server {
    index([
        Wheel::new("six 1"),
        Wheel::new("six 2"),
        Wheel::new("toml 1"),
    ])
}

#[test]
fn an_extra_without_a_solution_is_named_and_left_out() {
    let server = server();
    let project = project(&server, "absent==1");
    project
        .run("resolve")
        .ok()
        .says("extra old is left out of the lock")
        .says("absent");
    project
        .run("install --locked --extra fine")
        .ok()
        .says("+ six 2")
        .says("+ toml 1");
}

#[test]
fn asking_for_it_is_an_error() {
    let server = server();
    let project = project(&server, "absent==1");
    project
        .run("install --extra old")
        .exits(1)
        .says("extra old")
        .says("absent");
}

#[test]
fn an_extra_does_not_hold_the_base_back() {
    let server = server();
    let project = project(&server, "six==1");
    project.run("install").ok();
    assert_eq!(project.python("import six; print(six.__version__)"), "2");
    project.run("install --locked --extra old").ok();
    assert_eq!(project.python("import six; print(six.__version__)"), "1");
}
