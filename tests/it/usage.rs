//! Help, shell completions and usage errors.

use crate::support::*;

#[test]
fn help_has_examples() {
    let project = Project::new(&Server::new(), "");
    project.run("install --help").ok().says("Examples:");
}

#[test]
fn completions_are_valid_shell_and_list_the_commands() {
    Project::new(&Server::new(), "")
        .shell("gpuenv completions bash | bash -n && gpuenv completions zsh")
        .ok()
        .says("doctor");
}

#[test]
fn a_usage_error_is_json_when_json_was_asked_for() {
    let project = Project::new(&Server::new(), "");
    let ran = project.run("resolve --json --nonsense").exits(2);
    assert_eq!(ran.json()["error"]["code"], "usage");
}
