//! Bringing a mirror's pages into line with the files that it has.

use std::path::{Path, PathBuf};

use super::directory::in_the_way;
use super::v1::{self, Page, Record};
use crate::disk;
use crate::error::Result;

/// Writes the page of an index's folder, and of every folder below it that has mirrored files.
///
/// A link is followed only on the way to one of `files`, which are those of this run.
pub fn write_pages(index: &Path, files: &[PathBuf]) -> Result<()> {
    let listing = list(index, files)?;
    write_page(index, &listing.page)
}

#[derive(Default)]
struct Listing {
    page: Page,
    /// Whether gpuenv has put anything in the folder, or below it.
    is_mirrored: bool,
}

/// Lists `folder`, and writes the pages below it.
fn list(folder: &Path, files: &[PathBuf]) -> Result<Listing> {
    let mut listing = Listing::default();
    for path in disk::list(folder)? {
        let name = disk::file_name(&path);
        if name.starts_with('.') {
            continue;
        }
        if path.is_dir() {
            listing.page.add_folder(name);
            if path.is_symlink() && !files.iter().any(|file| file.starts_with(&path)) {
                continue;
            }
            let inner = list(&path, files)?;
            if inner.is_mirrored {
                write_page(&path, &inner.page)?;
                listing.is_mirrored = true;
            }
        } else if let Some(record) = read_record(&path)? {
            listing.page.add_file(name, &record);
            listing.is_mirrored = true;
        } else if name == v1::PAGE_FILE {
            listing.is_mirrored |= read(&path)?.is_some_and(|page| Page::is_page(&page));
        }
    }
    Ok(listing)
}

fn write_page(folder: &Path, page: &Page) -> Result<()> {
    let html = page.to_html();
    let path = folder.join(v1::PAGE_FILE);
    match read(&path)? {
        // An unchanged page keeps its time, so that rsync and web caches see no change.
        Some(old) if old == html => Ok(()),
        Some(old) if !Page::is_page(&old) => Err(in_the_way(&path)),
        _ => Ok(disk::write(&path, html.as_bytes())?),
    }
}

fn read_record(file: &Path) -> Result<Option<Record>> {
    let json = read(&v1::record_path(file))?;
    Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
}

/// `None` if there is no such file.
fn read(path: &Path) -> Result<Option<String>> {
    match fs_err::read(path) {
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::testing::folder_with;

    #[test]
    fn the_pages_of_format_1_are_made_again_byte_for_byte() {
        let frozen = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1/mirror");
        let copy = tempfile::tempdir().unwrap();
        let mut pages = Vec::new();
        for file in disk::files_below(&frozen).unwrap() {
            let bytes = fs::read(frozen.join(&file)).unwrap();
            if file.ends_with(v1::PAGE_FILE) {
                pages.push((file, bytes));
            } else {
                disk::write(&copy.path().join(file), &bytes).unwrap();
            }
        }
        for folder in v1::INDEX_FOLDERS {
            write_pages(&copy.path().join(folder), &[]).unwrap();
        }
        assert!(!pages.is_empty());
        for (file, bytes) in pages {
            assert!(
                fs::read(copy.path().join(&file)).unwrap() == bytes,
                "{file:?}"
            );
        }
    }

    #[test]
    fn a_file_without_a_record_is_not_listed() {
        let folder = folder_with(&[("stray-1.0.tar.gz", "")]);
        write_pages(folder.path(), &[]).unwrap();
        let page = fs::read_to_string(folder.path().join(v1::PAGE_FILE)).unwrap();
        assert!(!page.contains("stray"));
    }
}
