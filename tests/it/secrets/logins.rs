//! Which login each request and each redirect is sent with.

use super::*;

#[test]
fn a_host_that_an_index_redirects_to_never_gets_its_password() {
    let (public, private, other) = (index([]), Server::new(), Server::new());
    serve_index(&other, "/moved", "a");
    let first_stop = format!("{}/first/a/", other.url);
    private.inject(move |_| Some(redirect(&first_stop)));
    other.inject(|request| (request.path == "/first/a/").then(|| redirect("/moved/simple/a/")));

    let url = format!("{}/simple", url_with(&private, "me:pw"));
    let project = project_with_indexes(&public, &[("a", &url)]);
    project.run("install").ok();
    assert_eq!(logins_sent(&private, ""), ["me:pw"]);
    assert_eq!(logins_sent(&other, ""), ["-"]);
}

#[test]
fn a_download_that_is_redirected_away_and_back_has_the_password_only_at_home() {
    let (public, private, other) = (index([]), Server::new(), Server::new());
    serve_index(&private, "", "a");
    serve_wheel(&private, "/back", "a");
    let (away, back) = (format!("{}/1", other.url), format!("{}/back", private.url));
    private.inject(move |request| request.path.ends_with(".whl").then(|| redirect(&away)));
    other.inject(move |request| Some(redirect(if request.path == "/1" { "/2" } else { &back })));

    let url = format!("{}/simple", url_with(&private, "me:pw"));
    let project = project_with_indexes(&public, &[("a", &url)]);
    project.run("install").ok();
    assert_eq!(logins_sent(&private, "/back"), ["me:pw"]);
    assert_eq!(logins_sent(&other, ""), ["-"]);
}

/// The indexes `a` and `b` at these roots of `private`, with the logins `a:1` and `b:2`.
fn two_indexes(public: &Server, private: &Server, a: &str, b: &str) -> Project {
    serve_index(private, a, "a");
    serve_index(private, b, "b");
    let a = format!("{}{a}/simple", url_with(private, "a:1"));
    let b = format!("{}{b}/simple", url_with(private, "b:2"));
    project_with_indexes(public, &[("a", &a), ("b", &b)])
}

#[test]
fn two_indexes_on_one_host_each_get_their_own_login() {
    let (public, private) = (index([]), Server::new());
    let project = two_indexes(&public, &private, "/team", "/team2");
    project.run("install").ok();
    assert_eq!(logins_sent(&private, "/team/"), ["a:1"]);
    assert_eq!(logins_sent(&private, "/team2/"), ["b:2"]);
}

#[test]
fn an_index_inside_another_gets_the_login_of_the_longer_prefix() {
    let (public, private) = (index([]), Server::new());
    let project = two_indexes(&public, &private, "", "/simple/inner");
    project.run("resolve").ok();
    assert_eq!(logins_sent(&private, "/simple/a/"), ["a:1"]);
    assert_eq!(logins_sent(&private, "/simple/b/"), ["b:2"]);
}

#[test]
fn files_in_a_folder_that_two_indexes_share_are_fetched_with_the_right_login() {
    let (public, private) = (index([]), Server::new());
    let project = two_indexes(&public, &private, "/a", "/b");
    for name in ["a", "b"] {
        let page = format!("/{name}/simple/{name}/");
        serve_page(&private, &page, name, "/shared/FILE");
        serve_wheel(&private, "/shared/FILE", name);
    }
    project.run("install").ok();
    assert_eq!(logins_sent(&private, "/shared/a"), ["a:1"]);
    assert_eq!(logins_sent(&private, "/shared/b"), ["b:2"]);
}

#[test]
fn a_refused_login_is_not_followed_by_that_of_another_index() {
    let (public, private) = (index([]), Server::new());
    let project = two_indexes(&public, &private, "/a", "/b");
    protect(&private, &[("/a/", "a:changed")]);
    project.run("resolve").exits(3).says("401");
    assert_eq!(logins_sent(&private, "/a/"), ["a:1"]);
}

/// Of two indexes on `private`, only `a` has a login.
fn one_login(public: &Server, private: &Server) -> Project {
    let project = two_indexes(public, private, "/a", "/b");
    project.write(
        "gpuenv.toml",
        project.read("gpuenv.toml").replace("b:2@", ""),
    );
    project
}

#[test]
fn an_open_index_gets_no_login_of_its_neighbour() {
    let (public, private) = (index([]), Server::new());
    one_login(&public, &private).run("install").ok();
    assert_eq!(logins_sent(&private, "/b/"), ["-"]);
}

#[test]
fn an_index_without_a_login_gets_its_hosts_once_it_asks_for_one() {
    let (public, private) = (index([]), Server::new());
    protect(&private, &[("/", "a:1")]);
    one_login(&public, &private).run("install").ok();
}

/// Answers a request that has no login with `fault`, and any login but `a:1` with 401.
fn turn_strangers_away(server: &Server, fault: fn() -> Fault) {
    server.inject(move |request| match request.headers.get("authorization") {
        None => Some(fault()),
        Some(header) if *header == basic("a:1") => None,
        Some(_) => Some(unauthorized()),
    });
}

fn not_found() -> Fault {
    Fault::Status(404, String::new())
}

#[test]
fn an_index_without_a_login_gets_its_hosts_however_it_turns_strangers_away() {
    let faults: [fn() -> Fault; 3] = [
        not_found,
        || Fault::Status(403, String::new()),
        || redirect("/sign-in"),
    ];
    for fault in faults {
        let (public, private) = (index([]), Server::new());
        turn_strangers_away(&private, fault);
        one_login(&public, &private).run("install").ok();
    }
}

/// Needs `b`, and searches an index without a login at `/b`. Its neighbours have `logins`.
fn beside(public: &Server, private: &Server, logins: &[&str]) -> Project {
    let url = &private.url;
    let mut manifest = format!("dependencies = ['b']\n[indexes]\nteam = '{url}/b/simple'\n");
    for (number, login) in logins.iter().enumerate() {
        let url = url_with(private, login);
        manifest += &format!("n{number} = {{ url = '{url}/n{number}', packages = ['other'] }}\n");
    }
    Project::new(public, &manifest)
}

#[test]
fn a_404_for_strangers_does_not_let_the_public_package_in() {
    let (public, private) = (index([Wheel::new("b 9")]), Server::new());
    serve_index(&private, "/b", "b");
    turn_strangers_away(&private, not_found);
    assert_eq!(beside(&public, &private, &["a:1"]).resolved(""), "b 1");
    let expired = beside(&public, &private, &["a:expired"]);
    expired.run("resolve").exits(3).says("401");
}

#[test]
fn a_404_for_a_login_that_was_accepted_passes_the_name_on() {
    let (public, private) = (index([Wheel::new("b 9")]), Server::new());
    turn_strangers_away(&private, unauthorized);
    let project = beside(&public, &private, &["a:1", "c:3"]);
    assert_eq!(project.resolved(""), "b 9");
}

#[test]
fn the_login_of_a_direct_url_does_not_replace_that_of_an_index() {
    let private = index([Wheel::new("a 1")]);
    serve_wheel(&private, "/files/FILE", "b");
    protect(&private, &[("/files/b", "b:2"), ("/", "a:1")]);
    let direct = format!("{}/files/{}", url_with(&private, "b:2"), file_name("b"));
    let mut project = Project::needing(&private, &format!("a, b @ {direct}"));
    project.set("GPUENV_INDEX_URL", url_with(&private, "a:1") + "/simple");
    project.run("install").ok();
}

#[test]
fn uvs_variables_give_an_index_its_login() {
    let (public, private) = (index([]), Server::new());
    serve_index(&private, "", "a");
    let url = format!("{}/simple", private.url);
    let mut project = project_with_indexes(&public, &[("a", &url)]);
    project
        .set("UV_INDEX_A_USERNAME", "me")
        .set("UV_INDEX_A_PASSWORD", "p%40${w}");
    project.run("resolve").ok();
    assert_eq!(logins_sent(&private, ""), ["me:p%40${w}"]);
}

/// A project whose `uv.toml` calls the default index `corp`, with uv's variables for that name.
fn with_uvs_default(public: &Server, private: &Server) -> Project {
    let mut project = Project::needing(public, "a");
    let url = &private.url;
    let table = format!("[[index]]\nname = 'corp'\nurl = '{url}/simple'\ndefault = true");
    project.write("uv.toml", table);
    project
        .set("UV_INDEX_CORP_USERNAME", "me")
        .set("UV_INDEX_CORP_PASSWORD", "pw");
    project
}

#[test]
fn uvs_default_index_gets_the_login_of_the_name_that_uv_has_for_it() {
    let (public, private) = (index([]), index([Wheel::new("a 1")]));
    protect(&private, &[("/", "me:pw")]);
    let mut project = with_uvs_default(&public, &private);
    project.unset("GPUENV_INDEX_URL").run("resolve").ok();

    project
        .shell("rm -r uv.toml gpuenv.lock ../home/.cache")
        .ok();
    project.set("UV_DEFAULT_INDEX", format!("corp={}/simple", private.url));
    project.run("resolve").ok();
}

#[test]
fn an_index_that_replaces_uvs_default_one_does_not_get_its_login() {
    let (public, private) = (index([Wheel::new("a 1")]), Server::new());
    with_uvs_default(&public, &private).run("resolve").ok();
    assert_eq!(logins_sent(&public, ""), ["-"]);
}

#[test]
fn a_netrc_from_windows_reads_like_any_other() {
    let server = index([Wheel::new("a 1")]);
    protect(&server, &[("/", "me:pw")]);
    let project = Project::needing(&server, "a");
    let netrc = "\u{feff}machine localhost\r\nlogin me\r\npassword pw\r\n";
    project.write("../home/.netrc", netrc).run("resolve").ok();
}

#[test]
fn a_malformed_netrc_is_named_and_not_quoted() {
    let server = index([Wheel::new("a 1")]);
    let project = Project::needing(&server, "a");
    let netrc = format!("machine a.test login me password with {MARK}");
    project.write("../home/.netrc", netrc);
    run_discreetly(&project, "resolve")
        .ok()
        .says("sends no login from .netrc");
}

#[test]
fn a_login_that_a_redirect_hands_out_is_used_and_not_kept() {
    let (public, private, other) = (index([]), Server::new(), Server::new());
    serve_index(&other, "", "a");
    let login = format!("me:{MARK}");
    protect(&other, &[("/", &login)]);
    let location = format!("{}/simple/a/", url_with(&other, &login));
    private.inject(move |_| Some(redirect(&location)));

    let project = project_with_indexes(&public, &[("a", &format!("{}/simple", private.url))]);
    run_discreetly(&project, "install -v").ok();
    assert_no_file_holds_a_secret(&project, &[]);
}
