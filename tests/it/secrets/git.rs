//! Secrets in the URL of a git repository.

use super::*;

/// A project that needs the repository at `url`, which `server` has at `path`. The arguments of
/// each git that gpuenv starts go to `../git-arguments`.
fn project_at(server: &Server, path: &str, url: &str) -> Project {
    let mut project = Project::needing(server, &format!("paper @ git+{url}@main"));
    commit(&project, "paper", "1");
    serve_repository(server, &project, path);
    record_git_arguments(&mut project);
    project
}

pub fn record_git_arguments(project: &mut Project) {
    let (git, log) = (require("git"), project.path("../git-arguments"));
    let script = format!(
        "echo \"$@\" >> '{}'\nexec '{}' \"$@\"",
        log.display(),
        git.display()
    );
    project.script("../bin/git", &script);
}

#[test]
fn a_password_reaches_the_server_and_is_no_argument_of_any_process() {
    let server = index([backend()]);
    let password = format!("{MARK}/'{MARK}");
    protect(&server, &[("/repo", &format!("me:{password}"))]);
    let mut project = project_at(
        &server,
        "/repo",
        &(url_with(&server, "me:${TOK}") + "/repo"),
    );
    // The trace has the arguments of the programs that git itself starts.
    project
        .set("TOK", password)
        .set_path("GIT_TRACE", "../trace");
    run_discreetly(&project, "resolve -v").ok();
    install_afresh(&project);
    assert!(project.read("../git-arguments").contains("fetch"));
    assert!(project.read("../trace").contains("remote-http"));
    assert_no_file_holds_a_secret(&project, &[]);
}

#[test]
fn a_token_in_the_place_of_the_user_works() {
    let server = index([backend()]);
    protect(&server, &[("/repo", &format!("{MARK}:"))]);
    let project = project_at(&server, "/repo", &(url_with(&server, MARK) + "/repo"));
    run_discreetly(&project, "install -v").ok();
    assert_no_file_holds_a_secret(&project, &["gpuenv.toml"]);
}

#[test]
fn the_users_credential_store_is_not_given_the_password() {
    let server = index([backend()]);
    let login = format!("me:{MARK}");
    protect(&server, &[("/repo", &login)]);
    let project = project_at(&server, "/repo", &(url_with(&server, &login) + "/repo"));
    project.write("../home/.gitconfig", "[credential]\nhelper = store\n");
    run_discreetly(&project, "resolve").ok();
    assert_no_file_holds_a_secret(&project, &["gpuenv.toml"]);
}

#[test]
fn the_users_credential_store_supplies_the_password_of_a_name() {
    let server = index([backend()]);
    protect(&server, &[("/repo", "me:stored")]);
    let project = project_at(&server, "/repo", &(url_with(&server, "me") + "/repo"));
    let stored = ["you:other", "me:stored"].map(|login| url_with(&server, login) + "\n");
    project
        .write("../home/.gitconfig", "[credential]\nhelper = store\n")
        .write("../home/.git-credentials", stored.concat());
    assert_eq!(project.resolved(""), "paper 1");
}

#[test]
fn a_rewriting_rule_for_urls_without_a_login_does_not_divert_one_with_a_login() {
    let server = index([backend()]);
    let project = project_at(&server, "/repo", &(url_with(&server, "me:pw") + "/repo"));
    let rule = format!("[url \"file:///nowhere/\"]\ninsteadOf = {}/\n", server.url);
    project.write("../home/.gitconfig", rule);
    assert_eq!(project.resolved(""), "paper 1");
}

#[test]
fn a_host_that_the_repository_redirects_to_does_not_get_the_password() {
    let (server, other) = (index([backend()]), Server::new());
    let location = format!("{}/repo/info/refs?service=git-upload-pack", other.url);
    server.inject(move |request| {
        request
            .path
            .starts_with("/repo")
            .then(|| redirect(&location))
    });
    other.inject(|_| Some(unauthorized()));
    let project = project_at(&server, "/repo", &(url_with(&server, "me:pw") + "/repo"));
    project.run("resolve").exits(3);
    assert_eq!(logins_sent(&other, ""), ["-"]);
}

#[test]
fn a_token_in_the_path_is_in_no_file_and_no_error() {
    let server = index([backend()]);
    let url = format!("{}/${{TOK}}/repo", server.url);
    let mut project = project_at(&server, &format!("/{MARK}/repo"), &url);
    project.set("TOK", MARK);
    run_discreetly(&project, "install -v").ok();
    server.remove_all(MARK);
    run_discreetly(&project, "resolve --upgrade")
        .exits(3)
        .says("/${TOK}/repo");
    assert_no_file_holds_a_secret(&project, &[]);
}

#[test]
fn a_relative_submodule_is_fetched_with_the_same_secrets() {
    let server = index([backend()]);
    let url = url_with(&server, "me:${TOK}") + "/${TOK}/repo";
    let mut project = project_at(&server, &format!("/{MARK}/inner"), &url);
    let add_submodule = "cd ../repo && \
        printf '[submodule \"inner\"]\\npath = inner\\nurl = ../inner\\n' > .gitmodules && \
        git add . && git update-index --add --cacheinfo \"160000,$(git rev-parse HEAD),inner\" && \
        git -c user.name=a -c user.email=a@example.org commit -qm b";
    project.shell(add_submodule).ok();
    serve_repository(&server, &project, &format!("/{MARK}/repo"));
    protect(&server, &[("/S3CR3T", &format!("me:{MARK}"))]);
    project.set("TOK", MARK);
    run_discreetly(&project, "install -v").ok();
    run_discreetly(&project, "mirror ../mirror").ok();
    assert!(!server.requests("/inner/objects").is_empty());
    assert_no_file_holds_a_secret(&project, &[]);
}

#[test]
fn the_password_of_an_ssh_url_is_neither_locked_nor_given_to_ssh() {
    let server = index([backend()]);
    let mut project = Project::new(&server, "");
    commit(&project, "paper", "1");
    // This stands in for ssh, and runs the remote command here.
    let log = project.path("../ssh-arguments");
    let ssh = format!(
        "echo \"$@\" >> '{}'\nshift\nexec sh -c \"$1\"",
        log.display()
    );
    project.script("../bin/ssh", &ssh);
    project.set("GIT_SSH_VARIANT", "simple");
    let repo = project.path("../repo");
    let url = format!("git+ssh://me:{MARK}@localhost{}", repo.display());
    project.write("gpuenv.toml", format!("dependencies = ['paper @ {url}']"));

    run_discreetly(&project, "install --json").ok();
    assert!(project.read("../ssh-arguments").starts_with("me@localhost"));
    assert_no_file_holds_a_secret(&project, &["gpuenv.toml"]);
}
