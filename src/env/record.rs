//! `RECORD`, the list of an installed package's files by which pip uninstalls it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io;
use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::layout::{Destination, Layout};
use crate::model::Sha256;
use crate::store::WheelContents;

/// A file that the install made, and that is no member of the wheel.
pub struct GeneratedFile {
    /// Relative to the generation.
    pub path: String,
    hash: String,
    size: String,
}

impl GeneratedFile {
    pub fn hashed(path: String, bytes: &[u8]) -> Self {
        Self {
            path,
            hash: format!("sha256={}", URL_SAFE_NO_PAD.encode(Sha256::of(bytes).0)),
            size: bytes.len().to_string(),
        }
    }

    pub fn unhashed(path: String) -> Self {
        Self {
            path,
            hash: String::new(),
            size: String::new(),
        }
    }
}

/// The `RECORD` of an installed package.
///
/// The paths come from the archive, and only the hashes from the wheel's `original` list. That list
/// may name any path at all, and pip would delete it.
pub fn render(
    contents: &WheelContents,
    layout: &Layout,
    original: &[u8],
    generated: &[GeneratedFile],
) -> io::Result<Vec<u8>> {
    let original: Vec<_> = rows(original).collect();
    let hashes: HashMap<&str, &str> = original
        .iter()
        .filter_map(|row| Some((row.get(0)?, row.get(1)?)))
        .collect();
    let private_folder = layout.private_file("");

    let mut record = csv::Writer::from_writer(Vec::new());
    for member in &contents.members {
        let destination = layout.destination(&member.path);
        let path = match &destination {
            Destination::Site(path) => Cow::Borrowed(*path),
            Destination::Root(path) if path.starts_with(&private_folder) => continue,
            Destination::Root(path) => relative_to_site(layout, path),
        };
        let hash = hashes.get(member.path.as_str()).copied();
        record.write_record([&path, hash.unwrap_or_default(), &member.size.to_string()])?;
    }
    for file in generated {
        let path = relative_to_site(layout, &file.path);
        record.write_record([&*path, &file.hash, &file.size])?;
    }
    record.into_inner().map_err(csv::IntoInnerError::into_error)
}

fn relative_to_site<'a>(layout: &Layout, path_from_root: &'a str) -> Cow<'a, str> {
    match layout.strip_site(path_from_root) {
        Some(path) => path.into(),
        None => format!("../../../{path_from_root}").into(),
    }
}

/// A row of an installed package's `RECORD`.
#[derive(Clone)]
pub struct RecordedFile {
    /// An absolute path.
    pub path: PathBuf,
    pub size: Option<u64>,
    sha256: Option<Sha256>,
}

impl RecordedFile {
    /// Does the file at `path` have the size and the hash, as far as the row gives them?
    pub fn describes(&self, path: &Path) -> bool {
        let Ok(found) = path.symlink_metadata() else {
            return false;
        };
        let has_hash = |sha256| std::fs::read(path).is_ok_and(|bytes| Sha256::of(bytes) == sha256);
        found.is_file()
            && self.size.is_none_or(|size| size == found.len())
            && self.sha256.is_none_or(has_hash)
    }
}

/// `None` if the package has no `RECORD`.
pub fn recorded_files(dist_info: &Path) -> Option<Vec<RecordedFile>> {
    let record = std::fs::read(dist_info.join("RECORD")).ok()?;
    let site = dist_info.parent()?;
    let files = rows(&record).filter_map(|row| {
        Some(RecordedFile {
            path: normalize(&site.join(row.get(0)?)),
            sha256: row.get(1).and_then(parse_hash),
            size: row.get(2).and_then(|size| size.parse().ok()),
        })
    });
    Some(files.collect())
}

/// The files of an installed package, as absolute paths. `None` if it has no `RECORD`.
pub fn record_paths(dist_info: &Path) -> Option<Vec<PathBuf>> {
    let files = recorded_files(dist_info)?;
    Some(files.into_iter().map(|file| file.path).collect())
}

/// The files that pip listed when it ran `setup.py install`.
pub fn egg_info_paths(egg_info: &Path) -> Option<Vec<PathBuf>> {
    let listing = std::fs::read_to_string(egg_info.join("installed-files.txt")).ok()?;
    let paths = listing.lines().map(|line| normalize(&egg_info.join(line)));
    Some(paths.collect())
}

fn parse_hash(field: &str) -> Option<Sha256> {
    let bytes = URL_SAFE_NO_PAD
        .decode(field.strip_prefix("sha256=")?)
        .ok()?;
    Some(Sha256(bytes.try_into().ok()?))
}

fn rows(record: &[u8]) -> impl Iterator<Item = csv::StringRecord> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .from_reader(record)
        .into_records()
        .flatten()
}

/// Resolves each `..`, without looking at the disk.
fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::testing::{PYTHON, Sandbox, contents};

    fn record_of(member: &str, original: &str, generated: &[GeneratedFile]) -> String {
        let name = "kit".parse().unwrap();
        let contents = contents("kit", &[(member, "abc")]);
        let layout = Layout::new(&name, &contents, PYTHON).unwrap();
        let record = render(&contents, &layout, original.as_bytes(), generated).unwrap();
        String::from_utf8(record).unwrap()
    }

    #[test]
    fn the_wheels_own_list_gives_hashes_and_no_paths() {
        assert_eq!(
            record_of("a.py", "a.py,sha256=x,3\n../../outside,sha256=y,1\n", &[]),
            "a.py,sha256=x,3\nkit-1.dist-info/METADATA,,0\n"
        );
    }

    #[test]
    fn a_script_is_listed_in_bin_and_its_original_not_at_all() {
        let script = GeneratedFile::hashed("bin/tool".to_owned(), b"");
        assert_eq!(
            record_of("kit-1.data/scripts/tool", "", &[script]),
            "kit-1.dist-info/METADATA,,0\n\
             ../../../bin/tool,sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU,0\n"
        );
    }

    #[test]
    fn paths_that_leave_site_packages_are_resolved() {
        let sandbox = Sandbox::new();
        sandbox.write("site/a.dist-info/RECORD", "../bin/a,,\n");
        let paths = record_paths(&sandbox.root.join("site/a.dist-info"));
        assert_eq!(paths, Some(vec![sandbox.root.join("bin/a")]));
    }
}
