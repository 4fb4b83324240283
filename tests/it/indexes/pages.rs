//! Reading index pages and package metadata.

use crate::support::*;

fn link(wheel: &Wheel, attributes: &str) -> String {
    format!(
        "<a href=\"/files/{}\" {attributes}>x</a>\n",
        wheel.file_name()
    )
}

/// An HTML page on which `a 1` has a metadata file, `a 2` is yanked, and `a 3` needs Python 3.99.
fn html_index() -> Server {
    let usable = Wheel::new("a 1");
    let server = Server::with([usable.clone()]);
    let mut page = format!(
        "<a href=\"/files/{}#sha256={}\" data-core-metadata=\"true\" data-size=\"9\">x</a>",
        usable.file_name(),
        sha256(&usable.bytes())
    );
    page += &link(&Wheel::new("a 2"), "data-yanked");
    page += &link(&Wheel::new("a 3"), "data-requires-python=\"&gt;=3.99\"");
    server.put("/simple/a/", page);
    server.put(
        &format!("/files/{}.metadata", usable.file_name()),
        usable.metadata(),
    );
    server
}

/// `a` is 3 MiB, needs `b`, and has no metadata file.
fn index_with_a_large_wheel() -> Server {
    let large = Wheel::new("a 1")
        .needs("b")
        .file("a/data", vec![7; 3 << 20]);
    Server::with([large, Wheel::new("b 1")])
}

#[test]
fn an_html_page_rules_out_yanked_files_and_other_pythons() {
    let server = html_index();
    assert_eq!(Project::needing(&server, "a").resolved(""), "a 1");
}

#[test]
fn a_metadata_file_spares_the_wheel() {
    let server = html_index();
    Project::needing(&server, "a").run("resolve --json").ok();
    let requests = server.requests("/files/");
    assert_eq!(requests.len(), 1);
    assert!(requests[0].path.ends_with(".metadata"));
}

#[test]
fn metadata_is_read_by_range_requests() {
    let server = index_with_a_large_wheel();
    assert_eq!(Project::needing(&server, "a").resolved(""), "a 1, b 1");
    assert!(server.sent() < 1 << 20);
}

#[test]
fn metadata_is_read_by_download_from_a_server_without_ranges() {
    let server = index_with_a_large_wheel();
    server.inject(|_| Some(Fault::NoRanges));
    assert_eq!(Project::needing(&server, "a").resolved(""), "a 1, b 1");
}

#[test]
fn a_malformed_page_is_named_with_its_line() {
    let server = Server::new();
    server.put("/simple/a/", "{\"files\": [{\"filename\": ");
    Project::needing(&server, "a")
        .run("resolve")
        .exits(3)
        .says("/simple/a/ is not a valid index page")
        .says("line 1");
}

#[test]
fn a_wheel_that_is_no_zip_is_named() {
    let server = Server::new();
    server.add_file(
        &Wheel::new("b 1"),
        "b-1-py3-none-any.whl",
        b"no zip".to_vec(),
    );
    Project::needing(&server, "b")
        .run("resolve")
        .exits(2)
        .says("b-1-py3-none-any.whl");
}

#[test]
fn a_wheel_with_malformed_metadata_is_named() {
    let server = Server::with([Wheel::new("c 1").needs("d >== (")]);
    Project::needing(&server, "c")
        .run("resolve")
        .exits(2)
        .says("c-1-py3-none-any.whl: its METADATA");
}
