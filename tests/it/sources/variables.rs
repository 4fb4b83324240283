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

#[test]
fn a_secret_that_was_passed_on_under_a_plain_name_is_masked() {
    let leak = "import os; raise SystemExit('got ' + os.environ['HUB'])";
    let (_server, mut project) = building(leak, "[build.old]\nenv = { HUB = '${HF_TOKEN}' }");
    project.set("HF_TOKEN", "s3cret");
    project.run("install").exits(1).says("got ****");
}

#[test]
fn a_secret_of_more_lines_than_an_error_shows_is_masked() {
    let leak = "import os; raise SystemExit(os.environ['HF_TOKEN'])";
    let (_server, mut project) = building(leak, PASS_ON);
    project.set("HF_TOKEN", "s3cret\n".repeat(50));
    project.run("install").exits(1).never_says("s3cret");
}

/// The settings that git sees in a build, if the user's variables give it this one.
fn git_config_in_build(key: &str, value: &str) -> String {
    let list = "import subprocess
files['seen.txt'] = subprocess.check_output(['git', 'config', '--list'])";
    let (_server, mut project) = building(list, "");
    project
        .set("GIT_CONFIG_COUNT", "1")
        .set("GIT_CONFIG_KEY_0", key)
        .set("GIT_CONFIG_VALUE_0", value);
    seen_by_build(&project)
}

#[test]
fn git_in_a_build_gets_the_settings_of_the_users_variables() {
    assert!(git_config_in_build("safe.directory", "*").contains("safe.directory=*"));
}

#[test]
fn git_in_a_build_runs_without_a_setting_that_holds_a_secret() {
    let seen = git_config_in_build("http.extraHeader", "Authorization: Bearer s3cret");
    assert!(!seen.contains("s3cret"));
}
