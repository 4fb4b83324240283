//! `same-versions`, and the warning without it.

use crate::support::*;

const TARGETS: &str = "[targets.ci]\ngpus = []\n[targets.lab]\ngpus = ['V100']\ndriver = '535'\n";

fn server() -> Server {
    index([
        torch("2.6.0", "12.4", "70 80"),
        torch("2.7.1", "12.8", "70 80 100").needs("helper==1"),
        torch("2.14.1", "13.0", "80 100").needs("helper==2"),
        Wheel::new("helper 1"),
        Wheel::new("helper 2"),
    ])
}

fn project(server: &Server, options: &str, targets: &str) -> Project {
    Project::new(
        server,
        &format!("{options}\ndependencies = ['torch']\n{targets}"),
    )
}

#[test]
fn without_it_a_warning_says_who_gets_which_release() {
    let server = server();
    let project = project(&server, "", TARGETS);
    project
        .run("resolve")
        .ok()
        .says("torch is 2.14.1 on ci, and 2.7.1 on lab")
        .never_says("helper is");
    project.run("resolve").ok().never_says("on ci");
    let ignoring = self::project(
        &server,
        "ignore-warnings = ['different-versions:torch']",
        TARGETS,
    );
    ignoring
        .run("resolve --json")
        .ok()
        .never_says("different-versions");
}

#[test]
fn every_target_gets_the_newest_release_that_suits_all() {
    let server = server();
    let project = project(&server, "same-versions = true", TARGETS);
    let ran = project
        .run("resolve --json")
        .ok()
        .never_says("different-versions");
    assert_eq!([ran.pins(0), ran.pins(1)], ["helper 1, torch 2.7.1"; 2]);
    project.run("resolve --locked").ok();
    project
        .run("why torch --target ci")
        .ok()
        .says("`same-versions`");
    assert_eq!(project.resolved("--upgrade"), "helper 1, torch 2.7.1");
}

#[test]
fn builds_may_differ() {
    let server = torch_history("2.14.1");
    let ran = project(&server, "same-versions = true", TARGETS)
        .run("resolve --json")
        .ok();
    assert!(ran.pins(0).ends_with("torch 2.14.1+cpu"), "{}", ran.pins(0));
    assert!(
        ran.pins(1).ends_with("torch 2.14.1+cu126"),
        "{}",
        ran.pins(1)
    );
}

#[test]
fn turning_it_on_puts_the_lock_out_of_date() {
    let server = server();
    let project = project(&server, "", TARGETS);
    project.run("resolve").ok();
    project.write(
        "gpuenv.toml",
        format!("same-versions = true\n{}", project.read("gpuenv.toml")),
    );
    project
        .run("resolve --locked")
        .exits(1)
        .says("same-versions");
    assert_eq!(project.resolved(""), "helper 1, torch 2.7.1");
}

#[test]
fn a_new_target_moves_the_others_up_where_it_cannot_come_down() {
    let server = index([torch("2.6.0", "12.4", "70 80")]);
    let project = project(&server, "same-versions = true", TARGETS);
    project.run("resolve").ok();
    server.add(&torch("2.8.0", "12.8", "70 100"));
    server.add(&torch("2.14.1", "13.0", "100"));
    let new = "[targets.new]\ngpus = ['B200']\ndriver = '580'\n";
    project.write("gpuenv.toml", project.read("gpuenv.toml") + new);
    let ran = project.run("resolve --json").ok();
    assert_eq!([ran.pins(0), ran.pins(1), ran.pins(2)], ["torch 2.8.0"; 3]);
}

#[test]
fn where_no_release_suits_all_it_names_the_targets() {
    let server = index([torch("2.6.0", "12.4", "70"), torch("2.14.1", "13.0", "100")]);
    let targets = "[targets.lab]\ngpus = ['V100']\ndriver = '535'\n[targets.new]\ngpus = ['B200']\ndriver = '580'\n";
    insta::assert_snapshot!(
        project(&server, "same-versions = true", targets).transcript("resolve")
    );
}

#[test]
fn a_dependency_that_differs_by_python_is_brought_together_too() {
    let mut newer = Wheel::new("numpy 2");
    newer.requires_python = Some(">=3.12".into());
    let server = index([
        Wheel::new("app 1").needs("numpy"),
        Wheel::new("numpy 1"),
        newer,
    ]);
    let targets =
        "[targets.a]\ngpus = []\npython = '3.12'\n[targets.b]\ngpus = []\npython = '3.10'\n";
    let project = Project::new(
        &server,
        &format!("same-versions = true\ndependencies = ['app']\n{targets}"),
    );
    assert_eq!(project.resolved(""), "app 1, numpy 1");
}
