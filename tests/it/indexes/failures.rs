//! A private index that fails never passes a name on to the public one.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::two_indexes::TwoIndexes;
use crate::support::*;

const SIGN_IN: &str = "<html><title>Gateway</title><a href='/help'>Help</a>\
                       <form><input name='p' type='password'></form></html>";

fn with_team() -> TwoIndexes {
    TwoIndexes::declaring("team = 'PRIVATE'")
}

fn answer(server: &Server, path: &'static str, status: u16, headers: &'static str) {
    server.inject(move |request| {
        (request.path == path).then(|| Fault::Status(status, headers.to_owned()))
    });
}

#[track_caller]
fn assert_fails_closed(both: &TwoIndexes) -> Ran {
    let ran = both.project.run("resolve").exits(3).says("index `team`");
    assert!(both.public.requests("corp").is_empty());
    assert!(!both.project.path("gpuenv.lock").exists());
    ran
}

#[test]
fn a_sign_in_page_with_status_200_is_an_error() {
    for page in [
        SIGN_IN,
        "<html><body>Your session has expired. <a href='/sso'>Continue</a></body></html>",
        "<div id='app'></div><script src='/app.js'></script>",
        r#"{"error": "not signed in"}"#,
        "",
    ] {
        let both = with_team();
        both.private.put("/simple/corp/", page);
        assert_fails_closed(&both).says("not a valid index page");
    }
}

#[test]
fn a_redirect_to_a_sign_in_page_is_an_error_whatever_is_there() {
    for page in [Some(SIGN_IN), Some("<html></html>"), None] {
        let both = with_team();
        if let Some(page) = page {
            both.private.put("/login", page);
        }
        answer(&both.private, "/simple/corp/", 302, "Location: /login\r\n");
        assert_fails_closed(&both).says("/login");
    }
}

#[test]
fn a_sign_in_page_in_place_of_a_flat_page_is_an_error() {
    let both = TwoIndexes::declaring("team = { links = 'PRIVATE/all.html' }");
    both.private.put("/simple/all.html", SIGN_IN);
    assert_fails_closed(&both).says("sign-in page");
}

#[test]
fn a_sign_in_page_of_the_default_index_is_not_taken_for_a_missing_package() {
    let both = TwoIndexes::new();
    both.public.put("/simple/corp/", SIGN_IN);
    both.project.run("resolve").exits(3).says("sign-in page");
}

#[test]
fn a_real_empty_page_passes_the_name_on() {
    for page in ["<h1>Links for corp</h1>", r#"{"meta": {}, "files": []}"#] {
        let both = with_team();
        both.private.put("/simple/corp/", page);
        assert_eq!(both.project.resolved(""), "corp 9");
    }
}

#[test]
fn a_sign_in_page_is_not_believed_offline_either() {
    let both = TwoIndexes::new();
    both.project.run("resolve").ok();
    both.private.put("/simple/corp/", SIGN_IN);
    both.write(
        "gpuenv.toml",
        "dependencies = ['corp']\nindexes.team = 'PRIVATE'",
    );
    both.project.run("resolve --upgrade").exits(3);
    both.project.run("resolve --upgrade --offline").exits(3);
}

#[test]
fn a_sign_in_page_does_not_replace_the_cached_page() {
    let both = with_team();
    both.project.run("resolve").ok();
    both.private.put("/simple/corp/", SIGN_IN);
    both.project.run("resolve --upgrade").exits(3);
    assert_eq!(both.project.resolved("--upgrade --offline"), "corp 1");
}

#[test]
fn a_package_whose_files_are_of_no_use_still_hides_the_public_one() {
    let both = with_team();
    both.private
        .put("/simple/corp/", "<a href='corp-1-py2.7.egg'>corp</a>");
    both.project.run("resolve").exits(1);
    assert!(both.public.requests("corp").is_empty());
}

#[test]
fn a_missing_folder_is_an_error() {
    for index in ["team = 'wheels'", "team = { links = 'wheels' }"] {
        assert_fails_closed(&TwoIndexes::declaring(index)).says("does not exist");
    }
}

#[test]
fn a_packages_folder_that_is_a_broken_link_is_an_error() {
    let both = TwoIndexes::declaring("team = 'wheels'");
    both.vendor("wheels/inner", "inner 1");
    symlink("unmounted", both.project.path("wheels/corp")).unwrap();
    assert_fails_closed(&both).says("leads nowhere");
}

#[test]
fn a_folder_that_cannot_be_listed_is_an_error() {
    let mut both = TwoIndexes::declaring("team = { links = 'wheels' }");
    both.vendor("wheels", "corp 10");
    both.project.unprivileged(NOBODY);
    let set_mode = |mode| {
        std::fs::set_permissions(both.project.path("wheels"), PermissionsExt::from_mode(mode))
            .unwrap()
    };
    set_mode(0o111);
    assert_fails_closed(&both);
    set_mode(0o755);
}

#[test]
fn a_folder_of_wheels_that_is_given_as_url_is_not_taken_for_empty() {
    let both = TwoIndexes::declaring("team = 'wheels'");
    both.vendor("wheels", "corp 1");
    assert_eq!(both.project.resolved(""), "corp 1");
}

#[test]
fn a_403_is_an_error_that_names_the_setting() {
    let both = with_team();
    answer(&both.private, "/simple/corp/", 403, "");
    assert_fails_closed(&both).says("ignore-error-codes = [403]");
}

#[test]
fn a_403_does_not_become_a_missing_package_offline() {
    let both = TwoIndexes::new();
    both.project.run("resolve").ok();
    answer(&both.private, "/simple/corp/", 403, "");
    both.write(
        "gpuenv.toml",
        "dependencies = ['corp']\nindexes.team = 'PRIVATE'",
    );
    both.project.run("resolve --upgrade").exits(3);
    both.project.run("resolve --upgrade --offline").exits(3);
}

#[test]
fn an_ignored_status_passes_the_name_on_online_and_offline() {
    let both = TwoIndexes::new();
    both.write(
        "gpuenv.toml",
        "dependencies = ['corp', 'open']\n\
         indexes.team = { url = 'PRIVATE', ignore-error-codes = [403] }",
    );
    answer(&both.private, "/simple/open/", 403, "");
    assert_eq!(both.project.resolved(""), "corp 1, open 9");
    assert_eq!(
        both.project.resolved("--upgrade --offline"),
        "corp 1, open 9"
    );
}

#[test]
fn only_the_listed_statuses_are_ignored() {
    let both = TwoIndexes::declaring("team = { url = 'PRIVATE', ignore-error-codes = [403] }");
    answer(&both.private, "/simple/corp/", 401, "");
    assert_fails_closed(&both).says("401");
}

#[test]
fn a_locked_private_package_goes_public_only_if_it_is_upgraded_by_name() {
    let both = with_team();
    both.project.run("resolve").ok();
    both.private.remove_all("/simple/");
    for command in ["add open", "resolve --upgrade"] {
        both.project.run(command).exits(3).says("--upgrade corp");
    }
    assert_eq!(both.project.resolved("--upgrade corp"), "corp 9");
}
