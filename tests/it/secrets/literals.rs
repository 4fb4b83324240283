//! Secrets that are written out in a URL: they work, and are neither locked nor shown.

use super::*;

/// Passwords as people paste them, without percent-encoding.
fn awkward_passwords() -> Vec<String> {
    let marks = ["/", "@", "\"", "#", "?", ":", "@x/"];
    let mut passwords = Vec::from(marks.map(|mark| format!("{MARK}{mark}{MARK}")));
    passwords.push(format!("12/{MARK}"));
    passwords
}

fn project_needing(server: &Server, dependency: &str) -> Project {
    Project::new(server, &format!("dependencies = ['{dependency}']"))
}

#[test]
fn an_indexs_password_may_hold_any_character() {
    let (public, private) = (index([]), Server::new());
    serve_index(&private, "", "a");
    for password in awkward_passwords() {
        let login = format!("me:{password}");
        let url = format!("{}/simple", url_with(&private, &login));
        let project = project_with_indexes(&public, &[("a", &url)]);
        private.forget();
        run_discreetly(&project, "resolve -v").ok();
        assert_eq!(logins_sent(&private, ""), [login]);
        assert_no_file_holds_a_secret(&project, &["gpuenv.toml"]);
    }
}

#[test]
fn a_dependencys_password_is_not_locked_and_it_still_installs() {
    let server = index([]);
    serve_wheel(&server, "/direct/FILE", "a");
    let login = format!("me:{MARK}/#{MARK}");
    protect(&server, &[("/direct", &login)]);
    let url = format!("{}/direct/{}", url_with(&server, &login), file_name("a"));
    let project = project_needing(&server, &format!("a @ {url}"));
    run_discreetly(&project, "resolve --json").ok();
    install_afresh(&project);
    assert_no_file_holds_a_secret(&project, &["gpuenv.toml"]);
}

/// A locked project that needs a wheel whose URL has a token in its query.
fn with_query_token(server: &Server) -> Project {
    let path = format!("/direct/FILE?ref=1&private_token={MARK}");
    serve_wheel(server, &path, "a");
    let url = format!("{}{}", server.url, path.replace("FILE", &file_name("a")));
    let project = project_needing(server, &format!("a @ {url}"));
    run_discreetly(&project, "resolve --json").ok();
    project
}

#[test]
fn a_token_in_the_query_is_not_locked_and_it_still_installs() {
    let server = index([]);
    let project = with_query_token(&server);
    install_afresh(&project);
    assert_no_file_holds_a_secret(&project, &["gpuenv.toml"]);
}

#[test]
fn a_token_that_only_a_wheel_names_is_not_locked_and_it_still_installs() {
    let server = index([]);
    let path = format!("/direct/{}?token={MARK}", file_name("b"));
    serve_wheel(&server, &path, "b");
    let wheel = Wheel::new("a 1").needs(&format!("b @ {}{path}", server.url));
    let own_path = format!("/direct/{}", wheel.file_name());
    server.put(&own_path, wheel.bytes());
    let project = project_needing(&server, &format!("a @ {}{own_path}", server.url));
    run_discreetly(&project, "resolve --json").ok();
    assert!(!project.read("gpuenv.lock").contains(MARK));
    install_afresh(&project);
}

#[test]
fn a_lock_that_holds_the_token_is_up_to_date_and_does_not_pass_it_on() {
    let server = index([]);
    let project = with_query_token(&server);
    let with_token = format!("?ref=1&private_token={MARK}");
    let lock = project.read("gpuenv.lock").replace("?ref=1", &with_token);
    project.write("gpuenv.lock", lock);
    install_afresh(&project);
    run_discreetly(&project, "export --format pylock").ok();
    assert_no_file_holds_a_secret(&project, &["gpuenv.toml", "gpuenv.lock"]);
}

#[test]
fn a_password_in_a_locks_source_is_not_exported() {
    let server = index([]);
    let project = with_query_token(&server);
    let with_password = format!("source = \"http://me:{MARK}@");
    let lock = project.read("gpuenv.lock");
    project.write(
        "gpuenv.lock",
        lock.replace("source = \"http://", &with_password),
    );
    for format in ["pylock", "requirements"] {
        run_discreetly(&project, &format!("export --format {format}")).ok();
    }
}

#[test]
fn add_writes_no_literal_secret_into_the_manifest() {
    let server = index([]);
    let query = format!("?private_token={MARK}");
    serve_wheel(&server, "/direct/FILE", "a");
    serve_wheel(&server, &format!("/direct/FILE{query}"), "a");
    let logins = [
        format!("me:{MARK}/{MARK}"),
        format!("{MARK}:${{PASS}}"),
        MARK.to_owned(),
    ];
    let path = format!("/direct/{}", file_name("a"));
    let urls = logins.map(|login| url_with(&server, &login) + &path);
    for url in urls
        .into_iter()
        .chain([format!("{}{path}{query}", server.url)])
    {
        let mut project = Project::new(&server, "dependencies = []");
        project.set("PASS", "x");
        run_discreetly(&project, &format!("add 'a @ {url}'"))
            .ok()
            .says("Left the credentials out");
        assert_no_file_holds_a_secret(&project, &[]);
    }
}

#[test]
fn an_import_writes_no_literal_secret_into_the_manifest() {
    let server = index([]);
    let project = Project::new(&server, "");
    let requirements = format!(
        "--index-url https://me:{MARK}/{MARK}@example.org/simple\n\
         --extra-index-url https://example.org/simple?token={MARK}\n\
         --find-links https://{MARK}:${{PASS}}@example.org/wheels\n\
         a @ git+ssh://me:{MARK}@example.org/a.git@v1\n\
         b @ https://example.org/b.zip?private_token={MARK}\n"
    );
    project.write("requirements.txt", requirements);
    run_discreetly(&project, "--offline init -r requirements.txt").ok();
    assert!(
        project
            .read("gpuenv.toml")
            .contains("git+ssh://me@example.org/a.git@v1")
    );
    assert_no_file_holds_a_secret(&project, &["requirements.txt"]);
}

#[test]
fn a_manifest_with_a_literal_secret_earns_a_warning() {
    let server = index([]);
    let ran = run_discreetly(&with_query_token(&server), "resolve --json").ok();
    assert!(ran.each("warnings", "code").contains("credentials"));
}

#[test]
fn an_error_in_a_file_does_not_quote_its_secret() {
    let server = index([]);
    let mut lines = vec![
        format!("dependencies = ['-e a; https://me:{MARK}@example.org/a']"),
        format!("dependencies = ['https://example.org/a.zip?token={MARK}']"),
        format!("indexes.lab = {{ url = 'https://example.org', password = '{MARK}' }}"),
        format!("indexes.lab = \"https://me:{MARK}"),
        format!("indexes.lab = 'me:{MARK}@example.org/simple'"),
    ];
    for password in awkward_passwords() {
        lines.push(format!(
            "indexes.lab = \"https://me:{password}@example.org/\" x"
        ));
    }
    for line in lines {
        let project = Project::new(&server, &line);
        run_discreetly(&project, "resolve --json").exits(2);
    }
}

#[test]
fn a_mistake_in_the_arguments_does_not_repeat_a_secret() {
    let server = index([]);
    let project = Project::new(&server, "");
    for password in awkward_passwords() {
        let url = format!("https://me:{password}@example.org/simple?token={MARK}");
        run_discreetly(&project, &format!("resolve --json '{url}'")).exits(2);
    }
}

#[test]
fn pip_install_uses_the_password_of_an_extra_index_and_keeps_it_nowhere() {
    let private = Server::with([Wheel::new("lab 1")]);
    let login = format!("me:{MARK}");
    protect(&private, &[("/", &login)]);
    let option = format!("--extra-index-url {}/simple", url_with(&private, &login));
    let public = Server::new();
    for arguments in [option.as_str(), "-r needs.txt"] {
        let project = Project::new(&public, "");
        project.shell("python3 -m venv --without-pip .venv").ok();
        project.write("needs.txt", &option);
        let command = format!("pip install lab --env .venv --cpu -v {arguments}");
        run_discreetly(&project, &command)
            .ok()
            .says("+ lab 1")
            .never_says("manifest");
        assert_no_file_holds_a_secret(&project, &["needs.txt"]);
    }
}
