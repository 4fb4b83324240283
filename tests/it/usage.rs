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

#[test]
fn a_result_that_cannot_be_written_fails_the_command() {
    let server = index([Wheel::new("a 1")]);
    let project = Project::needing(&server, "a");
    project.run("resolve").ok();
    for command in [
        "export --format pylock",
        "export --format requirements --json",
        "tree",
        "completions bash",
        "why nothing --json",
        "--help",
        "--version",
    ] {
        for redirection in ["> /dev/full", "1< /dev/null"] {
            project
                .run(&format!("{command} {redirection}"))
                .exits(3)
                .says("cannot write to standard output");
        }
    }
}

#[test]
fn a_reader_that_has_gone_away_is_no_failure() {
    let server = Server::new();
    let project = Project::new(&server, "");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = project.command("gpuenv completions bash");
    let ran = Ran::from(command.stdout(writer).output().unwrap()).ok();
    assert_eq!(ran.stderr, "");
}
