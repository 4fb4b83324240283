//! Bringing a mirror's pages into line with the files that it has.

use std::io;
use std::path::Path;

use super::v1::{self, Page, Record};
use crate::disk;

/// Writes the page of `folder`, and of every folder below it.
pub fn write_pages(folder: &Path) -> io::Result<()> {
    let mut page = Page::default();
    for path in disk::children(folder) {
        let name = disk::file_name(&path);
        if name.starts_with('.') {
            continue;
        }
        if path.is_dir() {
            write_pages(&path)?;
            page.add_folder(name);
        } else if let Some(record) = read_record(&path) {
            page.add_file(name, &record);
        }
    }
    // An unchanged page keeps its time, so that rsync and web caches see no change.
    let html = page.to_html();
    let path = folder.join(v1::PAGE_FILE);
    if std::fs::read_to_string(&path).is_ok_and(|old| old == html) {
        return Ok(());
    }
    disk::write(&path, html.as_bytes())
}

fn read_record(file: &Path) -> Option<Record> {
    serde_json::from_slice(&std::fs::read(v1::record_path(file)).ok()?).ok()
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
            write_pages(&copy.path().join(folder)).unwrap();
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
        write_pages(folder.path()).unwrap();
        let page = fs::read_to_string(folder.path().join(v1::PAGE_FILE)).unwrap();
        assert!(!page.contains("stray"));
    }
}
