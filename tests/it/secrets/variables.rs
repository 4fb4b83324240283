//! `${VARIABLES}` in URLs: filled in for a request, and only where the user wrote them.

use super::*;

/// A project whose index for `a` is at `path` on `private`, with `TOK` set to the mark.
fn project_at(public: &Server, private: &Server, path: &str) -> Project {
    let mut project = project_with_indexes(public, &[("a", &format!("{}{path}", private.url))]);
    project.set("TOK", MARK);
    project
}

/// Installs, exports in both formats, and installs again from the cached page.
#[track_caller]
fn assert_works_and_keeps_the_token(project: &Project) {
    run_discreetly(project, "install -v").ok();
    for format in ["pylock", "requirements"] {
        run_discreetly(project, &format!("export --format {format}")).ok();
    }
    assert_no_file_holds_a_secret(project, &[]);
    let forget_wheels = "rm -r .gpuenv && cd ../home/.cache/gpuenv && \
                         find . -mindepth 1 -maxdepth 1 ! -name pages-v1 -exec rm -rf {} +";
    project.shell(forget_wheels).ok();
    run_discreetly(project, "install --locked").ok();
}

#[test]
fn a_token_in_an_indexs_path_is_sent_and_never_shown_or_stored() {
    let (public, private) = (index([]), Server::new());
    serve_index(&private, &format!("/{MARK}"), "a");
    let project = project_at(&public, &private, "/${TOK}/simple");
    assert_works_and_keeps_the_token(&project);
    project
        .run("export --format requirements")
        .says("/${TOK}/files/a-1");
}

#[test]
fn an_error_shows_the_variable_in_the_tokens_place() {
    let (public, private) = (index([]), Server::new());
    private.inject(|_| Some(unauthorized()));
    let project = project_at(&public, &private, "/${TOK}/simple");
    for flags in ["", "--json", "--offline"] {
        run_discreetly(&project, &format!("resolve {flags}"))
            .exits(3)
            .says("/${TOK}/simple/a/");
    }
}

#[test]
fn a_token_that_the_server_writes_into_its_links_is_hidden_again() {
    let (public, private, cdn) = (index([]), Server::new(), Server::new());
    let paths = [format!("/t/{MARK}/FILE"), format!("/FILE?t={MARK}")];
    for (server, path) in [(&private, &paths[0]), (&cdn, &paths[0]), (&cdn, &paths[1])] {
        let link = format!("{}{path}", server.url);
        serve_page(&private, &format!("/{MARK}/simple/a/"), "a", &link);
        serve_wheel(server, path, "a");
        assert_works_and_keeps_the_token(&project_at(&public, &private, "/${TOK}/simple"));
    }
}

#[test]
fn a_token_that_the_server_writes_into_a_redirect_is_hidden_again() {
    let (public, private, cdn) = (index([]), Server::new(), Server::new());
    serve_index(&cdn, &format!("/moved/{MARK}"), "a");
    let location = format!("{}/moved/{MARK}/simple/a/", cdn.url);
    private.inject(move |_| Some(redirect(&location)));
    assert_works_and_keeps_the_token(&project_at(&public, &private, "/${TOK}/simple"));
}

#[test]
fn a_value_with_slashes_keeps_relative_links_working() {
    let (public, private) = (index([]), Server::new());
    serve_index(&private, &format!("/t/{MARK}"), "a");
    let mut project = project_at(&public, &private, "/${REST}");
    project.set("REST", format!("t/{MARK}/simple"));
    assert_works_and_keeps_the_token(&project);
}

#[test]
fn a_token_in_a_variable_that_holds_the_whole_url_stays_hidden() {
    let (public, private) = (index([]), Server::new());
    serve_index(&private, &format!("/{MARK}"), "a");
    let mut project = project_with_indexes(&public, &[("a", "${INDEX}")]);
    let root = url_with(&private, &format!("me:{MARK}"));
    project.set("INDEX", format!("{root}/{MARK}/simple"));
    assert_works_and_keeps_the_token(&project);
}

#[test]
fn another_value_does_not_get_the_cached_page_of_the_first() {
    let (public, private) = (index([]), Server::new());
    serve_index(&private, &format!("/{MARK}"), "a");
    let mut project = project_at(&public, &private, "/${TOK}/simple");
    project.run("resolve").ok();
    project.set("TOK", "other");
    project.run("resolve --upgrade --offline").exits(3);
}

#[test]
fn a_variable_is_needed_only_for_a_request() {
    let (public, private) = (index([]), Server::new());
    serve_index(&private, &format!("/{MARK}"), "a");
    let mut project = project_at(&public, &private, "/${TOK}/simple");
    project.run("install").ok();
    project.unset("TOK");
    project
        .shell("rm -r .gpuenv && gpuenv install --locked")
        .ok();
    project
        .run("resolve --upgrade")
        .exits(2)
        .says("needs the variable TOK");
}

#[test]
fn a_variable_in_a_pages_link_is_not_filled_in() {
    let (public, private, other) = (index([]), Server::new(), Server::new());
    for host in [&other.url, &private.url] {
        for spelling in ["${TOK}", "$%7BTOK%7D", "&#36;{TOK}"] {
            let link = format!("{host}/taken/{spelling}/FILE");
            serve_page(&private, &format!("/{MARK}/simple/a/"), "a", &link);
            let project = project_at(&public, &private, "/${TOK}/simple");
            project.run("install").exits(3);
        }
    }
    for server in [&other, &private] {
        assert!(!server.requests("/taken/").is_empty());
        assert!(server.requests(&format!("/taken/{MARK}")).is_empty());
    }
}

#[test]
fn a_variable_in_a_redirect_is_not_filled_in() {
    let (public, private, other) = (index([]), Server::new(), Server::new());
    let location = format!("{}/${{TOK}}/a/", url_with(&other, "me:${TOK}"));
    private.inject(move |_| Some(redirect(&location)));
    project_at(&public, &private, "/${TOK}/simple").run("resolve");
    assert_eq!(logins_sent(&other, ""), ["me:${TOK}"]);
    assert!(other.requests(MARK).is_empty());
}

/// A project that depends on a wheel by its URL, whose metadata has `requirement`.
fn project_whose_wheel_needs(server: &Server, requirement: &str) -> Project {
    let wheel = Wheel::new("a 1").needs(requirement);
    server.put(&format!("/direct/{}", wheel.file_name()), wheel.bytes());
    let dependency = format!("a @ {}/direct/{}", server.url, wheel.file_name());
    let mut project = Project::needing(server, &dependency);
    project.set("MY_TOKEN", MARK);
    project
}

#[test]
fn a_variable_in_a_wheels_own_requirement_is_not_filled_in() {
    let server = index([]);
    for url in [
        "URL/${MY_TOKEN}/b.zip",
        "URL/b.zip?x=${MY_TOKEN}",
        "git+URL/${MY_TOKEN}",
    ] {
        let requirement = format!("b @ {}", url.replace("URL", &server.url));
        let project = project_whose_wheel_needs(&server, &requirement);
        run_discreetly(&project, "resolve")
            .exits(2)
            .says("${MY_TOKEN}")
            .says("is not in the manifest");
    }
    assert!(server.requests(MARK).is_empty());
}

#[test]
fn a_variable_in_the_credentials_of_a_wheels_own_requirement_is_left_out() {
    let server = index([]);
    serve_wheel(&server, "/direct/FILE", "b");
    let root = url_with(&server, "me:${MY_TOKEN}");
    let requirement = format!("b @ {root}/direct/{}", file_name("b"));
    let project = project_whose_wheel_needs(&server, &requirement);
    assert_eq!(project.resolved(""), "a 1, b 1");
    assert_eq!(logins_sent(&server, ""), ["-"]);
}

#[test]
fn metadata_cannot_have_a_variables_value_printed() {
    for url in [
        "${MY_TOKEN}",
        "file:///${MY_TOKEN}/b.zip",
        "https://a.test/${MY_TOKEN}/b",
    ] {
        let server = index([Wheel::new("a 1").needs(&format!("b @ {url}"))]);
        let mut project = Project::needing(&server, "a");
        project.set("MY_TOKEN", MARK);
        assert_ne!(run_discreetly(&project, "resolve -v").code, Some(0));
    }
}

#[test]
fn a_variable_in_a_source_archives_build_requirements_is_not_filled_in() {
    let server = index([]);
    let pyproject = format!(
        "[build-system]\nrequires = ['b @ {}/${{MY_TOKEN}}/{}']\nbuild-backend = 'b'",
        server.url,
        file_name("b")
    );
    let archive = tar_gz(&[("s/pyproject.toml", &pyproject)]);
    server.add_file(&Wheel::new("a 1"), "a-1.tar.gz", archive);
    let mut project = Project::needing(&server, "a");
    project.set("MY_TOKEN", MARK);
    run_discreetly(&project, "resolve").says("is not in the manifest");
    assert!(server.requests(MARK).is_empty());
}

#[test]
fn a_variable_that_only_the_lock_has_is_not_filled_in() {
    let server = index([]);
    serve_wheel(&server, "/direct/FILE", "b");
    let requirement = format!("b @ {}/direct/{}", server.url, file_name("b"));
    let project = project_whose_wheel_needs(&server, &requirement);
    project.shell("gpuenv resolve && rm -r ../home/.cache").ok();
    let lock = project.read("gpuenv.lock");
    project.write("gpuenv.lock", lock.replace("/direct/b-", "/${MY_TOKEN}/b-"));
    assert_ne!(run_discreetly(&project, "install --locked").code, Some(0));
    assert!(server.requests(MARK).is_empty());
}

#[test]
fn a_folder_that_the_project_depends_on_may_use_variables() {
    let server = index([backend()]);
    serve_wheel(&server, &format!("/{MARK}/FILE"), "b");
    let requirement = format!("b @ {}/${{TOK}}/{}", server.url, file_name("b"));
    let mut project = Project::needing(&server, "lib @ ./lib");
    source_tree(&project, "lib", "lib", "1", &[&requirement]);
    let metadata =
        format!("[project]\nname = 'lib'\nversion = '1'\ndependencies = ['{requirement}']");
    project.write("lib/pyproject.toml", format!("{BUILD_SYSTEM}{metadata}"));
    project.set("TOK", MARK);
    run_discreetly(&project, "resolve").ok();
    install_afresh(&project);
    assert_no_file_holds_a_secret(&project, &[]);
}

#[test]
fn a_url_on_the_command_line_may_use_variables() {
    let server = index([]);
    serve_wheel(&server, &format!("/{MARK}/FILE"), "b");
    let url = format!("{}/${{TOK}}/{}", server.url, file_name("b"));
    let mut project = Project::new(&server, "");
    project.set("TOK", MARK);
    for command in [
        format!("inspect '{url}'"),
        format!("mirror ../mirror 'b @ {url}'"),
        format!("init '{url}'"),
        "install".to_owned(),
    ] {
        run_discreetly(&project, &command).ok();
    }
    assert_no_file_holds_a_secret(&project, &[]);
}
