//! The cache of index pages, and `--offline`.

use crate::support::*;

/// A project that was resolved twice. The server has a record of the second time only.
fn resolved_twice() -> (Server, Project) {
    let server = Server::with([Wheel::new("a 1")]);
    let project = Project::needing(&server, "a");
    project.run("resolve").ok();
    server.forget();
    project.run("resolve --upgrade").ok();
    (server, project)
}

#[test]
fn offline_with_an_empty_cache_fails_without_a_request() {
    let server = Server::with([Wheel::new("a 1")]);
    let project = Project::needing(&server, "a");
    project.run("resolve --offline").exits(3).says("offline");
    assert!(server.requests("").is_empty());
}

#[test]
fn a_cached_page_is_revalidated_and_not_sent_again() {
    let (server, _project) = resolved_twice();
    assert_eq!(server.sent(), 0);
    assert!(
        server.requests("/simple/a/")[0]
            .headers
            .contains_key("if-none-match")
    );
}

#[test]
fn cached_pages_serve_offline() {
    let (server, project) = resolved_twice();
    server.stop();
    assert_eq!(project.resolved("--upgrade --offline"), "a 1");
}
