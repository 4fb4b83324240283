//! `init`, `add` and `remove`.

use crate::support::*;

const COMMENTED: &str = "# Ours\r\n\
                         dependencies = [\r\n    \
                         \"a\",  # the first\r\n    \
                         \"b\"  # the last\r\n\
                         ]\r\n";

fn commented() -> (Server, Project) {
    let server = Server::with(["a 1", "b 1", "c 1"].map(Wheel::new));
    let project = Project::new(&server, COMMENTED);
    (server, project)
}

/// [`commented`], after `c` was added and `b` was moved to the group `dev`.
fn edited() -> (Server, Project) {
    let (server, project) = commented();
    project.run("add 'c>=1'").ok();
    project.run("remove b").ok();
    project.run("add --group dev b").ok();
    (server, project)
}

#[test]
fn init_writes_the_dependencies_and_this_machines_python() {
    let project = Project::new(&Server::new(), "");
    project.run("-C ../home init numpy").ok();
    assert_eq!(
        project.read("../home/gpuenv.toml"),
        format!(
            "python = \"3.{}\"\ndependencies = [\n    \"numpy\",\n]\n",
            python_minor()
        )
    );
}

#[test]
fn init_refuses_to_replace_a_manifest() {
    let project = Project::new(&Server::new(), "");
    project.run("-C ../home init numpy").ok();
    project
        .run("-C ../home init")
        .exits(2)
        .says("exists already");
}

#[test]
fn add_changes_nothing_when_the_solve_fails() {
    let (_server, project) = commented();
    project.run("add 'c>5'").exits(1).says("unchanged");
    assert_eq!(project.read("gpuenv.toml"), COMMENTED);
    assert!(!project.path("gpuenv.lock").exists());
    project.run("add 'c>=1'").ok();
}

#[test]
fn add_and_remove_keep_comments_and_line_endings() {
    let (_server, project) = edited();
    assert_eq!(
        project.read("gpuenv.toml"),
        "# Ours\r\ndependencies = [\r\n    \"a\",  # the first\r\n    \"c>=1\",\r\n]\r\n\r\n\
         [groups]\r\ndev = [\r\n    \"b\",\r\n]\r\n"
    );
}

#[test]
fn remove_names_the_group_that_holds_the_package() {
    let (_server, project) = edited();
    project.run("remove b").exits(2).says("--group dev");
}

#[test]
fn a_named_path_starts_at_the_working_folder_or_else_at_the_root() {
    for folder in ["sub/lib", "lib"] {
        let project = Project::new(&Server::new(), "dependencies = []\n");
        let metadata = "[project]\nname = 'lib'\nversion = '1'\n";
        project.write(&format!("{folder}/pyproject.toml"), metadata);
        project.write("sub/notes", "");
        project.run("-C sub add 'lib @ ./lib'").ok();
        let expected = format!("\"lib @ ./{folder}\"");
        assert!(project.read("gpuenv.toml").contains(&expected), "{folder}");
    }
}
