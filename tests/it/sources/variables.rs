//! The environment variables that a build gets.

use crate::support::*;

const RECORD: &str = "import os; files['seen.txt'] = str(dict(os.environ))";

/// Needs `old`, a source archive whose build runs `setup`. The manifest ends with `settings`.
fn building(setup: &str, settings: &str) -> (Server, Project) {
    let server = index([backend()]);
    publish(&server, "old", &[], setup);
    let project = Project::new(&server, &format!("dependencies = ['old']\n{settings}"));
    (server, project)
}

fn seen_by_build(project: &Project) -> String {
    project.run("install").ok();
    std::fs::read_to_string(project.site().join("seen.txt")).unwrap()
}

#[test]
fn a_build_sees_no_variable_that_is_named_like_a_secret() {
    let (_server, mut project) = building(RECORD, "");
    for name in ["GITHUB_PAT", "DB_PASS", "AWS_ACCESS_KEY_ID", "NPM_AUTH"] {
        project.set(name, "s3cret");
    }
    assert!(!seen_by_build(&project).contains("s3cret"));
}

#[test]
fn a_build_sees_tokenizers_parallelism() {
    let (_server, mut project) = building(RECORD, "");
    project.set("TOKENIZERS_PARALLELISM", "false");
    assert!(seen_by_build(&project).contains("TOKENIZERS_PARALLELISM"));
}

#[test]
fn a_build_sees_no_variable_that_a_url_of_the_project_names() {
    let unused =
        "[groups]\nlater = ['far @ https://example.org/${LAB}/far-1.zip ; os_name == \"nt\"']";
    let (_server, mut project) = building(RECORD, unused);
    project.set("LAB", "s3cret");
    assert!(!seen_by_build(&project).contains("s3cret"));
}

const PASS_ON: &str = "[build.old]\nenv = { HF_TOKEN = '${HF_TOKEN}' }";

#[test]
fn the_manifest_can_pass_a_secret_on() {
    let (_server, mut project) = building(RECORD, PASS_ON);
    project.set("HF_TOKEN", "s3cret");
    assert!(seen_by_build(&project).contains("'HF_TOKEN': 's3cret'"));
}

#[test]
fn a_secret_that_was_passed_on_is_masked_in_a_failed_builds_output_and_log() {
    let leak = "import os; raise SystemExit('got ' + os.environ['HF_TOKEN'])";
    let (_server, mut project) = building(leak, PASS_ON);
    project.set("HF_TOKEN", "s3cret");
    project.run("install").exits(1).says("got ****");
    project.shell("grep -r s3cret ../home").exits(1);
}
