//! Tells an index's page that lacks a package from one that is no index's page at all.
//!
//! A gateway answers 200 with its sign-in page once a session has expired. Read as "no such
//! package", that would hand a private name to the public index. Sign-in pages have no common form,
//! so a page must show that it is a listing.

use url::Url;

use super::links::{self, Link};
use crate::error::Result;
use crate::model::PackageName;
use crate::net::{self, Page};
use crate::text;

const DISTRIBUTION_EXTENSIONS: [&str; 10] = [
    ".whl", ".tar.gz", ".zip", ".tgz", ".tar.bz2", ".tar.xz", ".tar", ".tbz", ".egg", ".exe",
];

/// What a page was asked for as.
#[derive(Debug, Clone, Copy)]
pub enum Expected<'a> {
    PackagePage,
    /// The files of all packages, at this URL.
    FlatPage(&'a Url),
    /// A page that is only worth a try.
    Anything,
}

/// Why a page is not believed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Flaw {
    Empty,
    SignIn,
    Redirected,
    NoListing,
}

/// Is this the name of a package's file, in a format of today or of old?
pub fn is_distribution(file_name: &str) -> bool {
    let mut extensions = DISTRIBUTION_EXTENSIONS.iter();
    file_name.contains('-') && extensions.any(|extension| file_name.ends_with(extension))
}

/// Checks a page that has no file of the package `name`. `text` is its body.
pub fn check(
    page: &Page,
    text: &str,
    links: &[Link],
    expected: Expected,
    name: &PackageName,
) -> Result<()> {
    let cause = match flaw(&page.url, text, links, expected, name) {
        None => return Ok(()),
        Some(Flaw::Empty) => "it is empty",
        Some(Flaw::SignIn) => "it is a sign-in page",
        Some(Flaw::Redirected) => "the index redirects here, as to a sign-in page",
        Some(Flaw::NoListing) => "it is no list of files, and may be a sign-in page",
    };
    Err(links::invalid_page(&page.url, cause)
        .hint("check the index's URL and credentials, and any proxy or VPN on the way to it"))
}

fn flaw(
    url: &Url,
    text: &str,
    links: &[Link],
    expected: Expected,
    name: &PackageName,
) -> Option<Flaw> {
    let is_where_asked = match expected {
        // No gateway stands before the local disk.
        _ if url.scheme() == "file" => return None,
        Expected::Anything => return None,
        Expected::PackagePage => is_name(&last_folder(url), name),
        Expected::FlatPage(asked) => last_folder(url) == last_folder(asked),
    };
    let text = text.trim_start_matches('\u{feff}').trim();
    let is_json = text.starts_with('{');
    if text.is_empty() {
        return Some(Flaw::Empty);
    }
    if !is_json && asks_to_sign_in(text, name) {
        return Some(Flaw::SignIn);
    }
    let has_files = links.iter().any(|link| is_versioned_file(&link.filename));
    // A flat page may be any page with links, such as a project's list of releases.
    if has_files && matches!(expected, Expected::FlatPage(_)) && has_package_files(text, links) {
        return None;
    }
    if !is_where_asked && !has_files {
        return Some(Flaw::Redirected);
    }
    if is_json || calls_itself_a_listing(text, name) || is_bare_listing(text, links) {
        return None;
    }
    Some(Flaw::NoListing)
}

fn asks_to_sign_in(html: &str, name: &PackageName) -> bool {
    let password_field = text::regex!(r#"(?i)<input[^>]*type\s*=\s*["']?password"#);
    let wording = text::regex!(r"(?i)\b((sign|log)[ -]?(in|on)|sso|authentication)\b");
    // `Links for django-login` has the wording too.
    password_field.is_match(html)
        || (headings(html).any(|heading| wording.is_match(heading))
            && !calls_itself_a_listing(html, name))
}

fn headings(html: &str) -> impl Iterator<Item = &str> {
    let found = text::regex!(r"(?i)<(?:title|h1)[^>]*>([^<]*)").captures_iter(html);
    found.filter_map(|found| Some(found.get(1)?.as_str()))
}

fn is_versioned_file(file_name: &str) -> bool {
    is_distribution(file_name) && text::regex!(r"-v?[0-9]").is_match(file_name)
}

/// A sign-in page may offer a client for download. So beside a form, only a wheel or a source
/// archive in Python's own format counts.
fn has_package_files(html: &str, links: &[Link]) -> bool {
    let is_python =
        |link: &Link| link.filename.ends_with(".whl") || link.filename.ends_with(".tar.gz");
    links.iter().any(is_python) || !is_interactive(html)
}

/// The last segment of a URL's path, apart from any `index.html`.
fn last_folder(url: &Url) -> String {
    let path = url.path().trim_end_matches("index.html");
    net::file_name(path.trim_end_matches('/'))
}

fn is_name(text: &str, name: &PackageName) -> bool {
    text.trim()
        .parse::<PackageName>()
        .is_ok_and(|text| text == *name)
}

/// Does it have the version tag of PEP 629, or a heading that index and file servers write?
fn calls_itself_a_listing(html: &str, name: &PackageName) -> bool {
    let usual = text::regex!(r"(?i)links for |^\s*(index of |directory listing|simple index)");
    html.contains("pypi:repository-version")
        || headings(html).any(|heading| usual.is_match(heading) || is_name(heading, name))
}

/// Is it nothing but links to files and to the folder above, or nothing at all?
fn is_bare_listing(html: &str, links: &[Link]) -> bool {
    let markup = text::regex!(r"(?is)<!--.*?-->|<a\s.*?</a>|<[^>]*>");
    let is_file_or_parent =
        |link: &Link| is_versioned_file(&link.filename) || link.url.trim_end_matches('/') == "..";
    links.iter().all(is_file_or_parent)
        && !is_interactive(html)
        && markup.replace_all(html, "").trim().is_empty()
}

fn is_interactive(html: &str) -> bool {
    text::regex!(r#"(?i)<(form|input|script|i?frame)\b|http-equiv\s*=\s*["']?refresh|\sonload\s*="#)
        .is_match(html)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(path: &str) -> Url {
        format!("https://a.test{path}").parse().unwrap()
    }

    fn flaw_at(path: &str, text: &str, expected: Expected) -> Option<Flaw> {
        let links = links::parse(&url(path), text).unwrap().links;
        flaw(
            &url(path),
            text,
            &links,
            expected,
            &"my-lib".parse().unwrap(),
        )
    }

    #[test]
    fn the_empty_pages_of_real_servers_are_believed() {
        for page in [
            r#"{"meta": {"api-version": "1.1"}, "files": []}"#,
            "<!DOCTYPE html>\n<html><body>\n</body></html>\n",
            "<html><head><title>Links for my-lib</title></head><body><h1>Links for my-lib</h1>",
            "<h1>root/dev: links for my-lib</h1><form action='refresh'><input type='submit'></form>",
            "<meta name='pypi:repository-version' content='1.0'><p>Nothing yet</p>",
            "<h1>Index of /simple/my-lib/</h1><a href='?C=N'>Name</a><a href='../'>../</a>",
            "<title>My_Lib</title>",
            "<a href='other-1.0-py3-none-any.whl'>other</a>",
        ] {
            assert_eq!(
                flaw_at("/simple/My_Lib/", page, Expected::PackagePage),
                None,
                "{page}"
            );
        }
    }

    #[test]
    fn a_sign_in_page_of_any_form_is_not_believed() {
        for page in [
            " \n",
            "<h1>Links for my-lib</h1><INPUT name=p TYPE=Password>",
            "<html><body>Please sign in to see my-lib</body></html>",
            "<a href='/sso'>Continue</a>",
            "<div id='app'></div><script src='app.js'></script>",
            "<meta http-equiv='refresh' content='0; url=/sso'>",
            "<form action='/sso'><a href='vpn-client-1.0.zip'>Client</a></form>",
            "<title>Sign in</title><a href='client-1.0-py3-none-any.whl'>Client</a>",
            "<Error><Code>AccessDenied</Code></Error>",
        ] {
            for expected in [Expected::PackagePage, Expected::FlatPage(&url("/my-lib/"))] {
                assert!(flaw_at("/my-lib/", page, expected).is_some(), "{page}");
            }
        }
    }

    #[test]
    fn a_blank_page_somewhere_else_is_not_believed() {
        let flaw = flaw_at("/login", "<html></html>", Expected::PackagePage);
        assert_eq!(flaw, Some(Flaw::Redirected));
    }

    #[test]
    fn a_flat_page_may_have_anything_beside_its_files() {
        let page = "<h1>Releases</h1><form></form><a href='/'>Home</a><a href='b-1.tar.gz'>b</a>";
        assert_eq!(
            flaw_at("/moved", page, Expected::FlatPage(&url("/releases"))),
            None
        );
    }
}
