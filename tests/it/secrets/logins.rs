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
