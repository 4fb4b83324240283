//! From the links on a page to a package's files, and from files to builds.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use url::Url;
use uv_distribution_filename::{SourceDistExtension, SourceDistFilename};
use uv_pypi_types::LenientVersionSpecifiers;

use super::links::{self, Link, Links};
use super::page_check::{self, Expected};
use crate::error::Result;
use crate::model::{
    Build, File, IndexName, PackageName, Sha256, Version, VersionSpecifiers, parse_wheel_name,
};
use crate::net::Page;
use crate::text;

const SOURCE_EXTENSIONS: [&str; 3] = [".tar.gz", ".zip", ".tgz"];

/// A package's builds, oldest first.
pub type Builds = Arc<[Arc<Build>]>;

pub struct ListedFile {
    pub index: IndexName,
    pub version: Version,
    pub file: File,
}

/// What an index has of one package.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<ListedFile>,
    /// True too if gpuenv can use none of its files, as when all are eggs.
    pub has_package: bool,
}

/// The files of the package `name` on a page. `index_of` says which index each counts as coming
/// from, or leaves it out. Links to anything else are passed over.
pub fn files_on_page(
    page: &Page,
    expected: Expected,
    name: &PackageName,
    index_of: impl Fn(&Version, &File) -> Option<IndexName>,
) -> Result<Listing> {
    let text = match str::from_utf8(&page.body) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => Cow::Owned(text::decode(&page.body)),
    };
    let Links { base, links } = links::parse(&page.url, &text)?;
    let has_package = links.iter().any(|link| is_file_of(&link.filename, name));
    if !has_package {
        page_check::check(page, &text, &links, expected, name)?;
    }
    let base = Arc::new(base);
    let mut python_ranges = PythonRanges::default();
    let mut listed = Vec::new();
    for link in links {
        let wheel = parse_wheel_name(&link.filename);
        let version = match &wheel {
            Some(wheel) if wheel.name == *name => Some(wheel.version.clone()),
            Some(_) => None,
            None => source_version(&link.filename, name),
        };
        let Some(version) = version else {
            continue;
        };
        if !is_safe(&link, &base) {
            continue;
        }
        let file = File {
            sha256: parse_sha256(&link, &page.url)?,
            has_metadata: link.has_metadata(),
            name: link.filename.into_owned(),
            wheel,
            page: base.clone(),
            link: link.url.into_owned(),
            size: link.size,
            requires_python: link
                .requires_python
                .and_then(|range| python_ranges.parse(range)),
            yanked: link.yanked,
            uploaded: link.upload_time.and_then(|time| time.parse().ok()),
        };
        if let Some(index) = index_of(&version, &file) {
            listed.push(ListedFile {
                index,
                version,
                file,
            });
        }
    }
    Ok(Listing {
        has_package: has_package || !listed.is_empty(),
        files: listed,
    })
}

/// Is this a file of the package in any format, however its name is spelled?
fn is_file_of(file_name: &str, name: &PackageName) -> bool {
    let starts_version = |(at, _): &(usize, &str)| {
        let rest = file_name.get(at + 1..).unwrap_or_default();
        rest.trim_start_matches('v')
            .starts_with(|first: char| first.is_ascii_digit())
    };
    let is_name = |(at, _): (usize, &str)| {
        let start = file_name.get(..at).unwrap_or_default();
        start
            .parse::<PackageName>()
            .is_ok_and(|start| start == *name)
    };
    page_check::is_distribution(file_name)
        && file_name
            .match_indices('-')
            .filter(starts_version)
            .any(is_name)
}

/// One build for each version and index, and those of one version in the order of `listed`. Of two
/// files with one name in a build, the first counts.
pub fn group_into_builds(name: &PackageName, listed: Vec<ListedFile>) -> Builds {
    let mut groups: IndexMap<(Version, IndexName), Vec<Arc<File>>> = IndexMap::new();
    for ListedFile {
        index,
        version,
        file,
    } in listed
    {
        let files = groups.entry((version, index)).or_default();
        if !files.iter().any(|other| other.name == file.name) {
            files.push(Arc::new(file));
        }
    }
    groups.sort_by(|(a, _), _, (b, _), _| a.cmp(b));
    groups
        .into_iter()
        .map(|((version, index), files)| {
            Arc::new(Build {
                name: name.clone(),
                version,
                index,
                files,
            })
        })
        .collect()
}

/// Parses each `requires-python` once: a page repeats a handful of them thousands of times.
#[derive(Default)]
struct PythonRanges(HashMap<String, Option<Arc<VersionSpecifiers>>>);

impl PythonRanges {
    fn parse(&mut self, range: String) -> Option<Arc<VersionSpecifiers>> {
        let parsed = self.0.entry(range).or_insert_with_key(|range| {
            let specifiers: LenientVersionSpecifiers = range.parse().ok()?;
            Some(Arc::new(specifiers.into()))
        });
        parsed.clone()
    }
}

fn source_version(file_name: &str, name: &PackageName) -> Option<Version> {
    if !SOURCE_EXTENSIONS
        .iter()
        .any(|extension| file_name.ends_with(extension))
    {
        return None;
    }
    let extension = SourceDistExtension::from_path(file_name).ok()?;
    let parsed = SourceDistFilename::parse(file_name, extension, name).ok()?;
    Some(parsed.version)
}

/// A file's name must not be a path, and a page from the network must not link to the local disk.
fn is_safe(link: &Link, base: &Url) -> bool {
    const FILE_SCHEME: &str = "file:";
    let start = link.url.trim_start().get(..FILE_SCHEME.len());
    let is_local = start.is_some_and(|start| start.eq_ignore_ascii_case(FILE_SCHEME));
    !link.filename.contains(['/', '\0']) && (!is_local || base.scheme() == "file")
}

fn parse_sha256(link: &Link, page: &Url) -> Result<Option<Sha256>> {
    let parsed = link.sha256.as_deref().map(str::parse).transpose();
    parsed.map_err(|cause| {
        links::invalid_page(page, format!("the link to {}: {cause}", link.filename))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorCode;

    /// The names of the files in each build of `a`, on a page with these links.
    fn builds(hrefs: &[&str]) -> Result<Vec<Vec<String>>> {
        let anchors = hrefs.iter().map(|href| format!("<a href=\"{href}\"></a>"));
        let page = Page {
            url: "https://a.test/simple/a/".parse().unwrap(),
            body: anchors.collect::<Vec<_>>().concat().into_bytes(),
        };
        let name = "a".parse().unwrap();
        let listed = files_on_page(&page, Expected::Anything, &name, |_, _| {
            Some(IndexName::Default)
        })?
        .files;
        let names = |build: &Arc<Build>| build.files.iter().map(|file| file.name.clone()).collect();
        Ok(group_into_builds(&name, listed).iter().map(names).collect())
    }

    #[test]
    fn files_are_grouped_by_version_oldest_first() {
        let builds = builds(&["a-10.tar.gz", "a-9.zip", "a-10-py3-none-any.whl"]).unwrap();
        assert_eq!(
            builds,
            [
                vec!["a-9.zip"],
                vec!["a-10.tar.gz", "a-10-py3-none-any.whl"]
            ]
        );
    }

    #[test]
    fn a_file_that_is_linked_twice_is_listed_once() {
        assert_eq!(builds(&["x/a-1.zip", "y/a-1.zip"]).unwrap(), [["a-1.zip"]]);
    }

    #[test]
    fn other_packages_and_other_formats_are_passed_over() {
        let hrefs = [
            "b-1-py3-none-any.whl",
            "b-1.tar.gz",
            "a-1.egg",
            "a-1.tar.bz2",
        ];
        assert!(builds(&hrefs).unwrap().is_empty());
    }

    #[test]
    fn a_file_of_any_format_shows_that_the_index_has_the_package() {
        let is_of_a_b = |file| is_file_of(file, &"a-b".parse().unwrap());
        assert!(is_of_a_b("A.B-1.0-py2.7.egg"));
        assert!(is_of_a_b("a-b-1.0.tar.bz2"));
        assert!(!is_of_a_b("a-b-c-1.0.tar.gz"));
        assert!(!is_of_a_b("a-b-1.html"));
    }

    #[test]
    fn a_page_from_the_network_cannot_link_to_the_local_disk() {
        assert!(builds(&[" FILE:///srv/a-1.zip"]).unwrap().is_empty());
    }

    #[test]
    fn a_malformed_hash_makes_the_page_invalid() {
        let error = builds(&["a-1.zip#sha256=xyz"]).unwrap_err();
        assert_eq!(error.code, ErrorCode::BadIndex);
    }
}
