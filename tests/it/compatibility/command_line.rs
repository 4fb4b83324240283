//! Every command, alias and flag of 0.1.0. A later version may add to them.

use super::fixtures::read_fixture;
use crate::support::{Project, Server};

/// The parser stops at the first mistake, or else at `--help`. So this checks the arguments and
/// runs no command.
fn parses(project: &Project, arguments: &str) -> bool {
    project.run(&format!("{arguments} --help")).code == Some(0)
}

#[test]
fn every_command_line_still_parses() {
    let server = Server::new();
    let project = Project::new(&server, "");
    let lines = read_fixture("command-lines.txt");
    let refused: Vec<_> = lines
        .lines()
        .filter(|line| !parses(&project, line))
        .collect();
    assert_eq!(refused, [""; 0]);
}

/// A switch that took an optional value would swallow the argument after it.
#[test]
fn no_switch_takes_a_value() {
    let server = Server::new();
    let project = Project::new(&server, "");
    let lines = read_fixture("command-lines.txt");
    let is_switch = |line: &&str| {
        let ends_with_flag = line.rsplit(' ').next().unwrap().starts_with("--");
        ends_with_flag && !lines.contains(&format!("\n{line} "))
    };
    let switches: Vec<_> = lines.lines().filter(is_switch).collect();
    assert!(switches.contains(&"install --exact"));
    for switch in switches {
        assert!(!parses(&project, &format!("{switch}=true")), "{switch}");
    }
}

#[test]
fn help_does_not_hide_an_unknown_command_flag_or_value() {
    let server = Server::new();
    let project = Project::new(&server, "");
    for line in [
        "unknown",
        "cache unknown",
        "install --unknown",
        "run -z",
        "export --format unknown",
    ] {
        assert!(!parses(&project, line), "{line}");
    }
}
