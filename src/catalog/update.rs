//! `index update`: taking a newer catalog without a new binary.

use std::path::{Path, PathBuf};

use super::files::CatalogFiles;
use super::lookup::Catalog;
use super::v1::{self, HEADER_FILE};
use crate::context::Context;
use crate::disk::{self, ProcessId, TempPath};
use crate::error::{Error, ErrorCode, Result};
use crate::model::File;
use crate::settings::parse_url;
use crate::store::DownloadRequest;
use crate::{archive, net, text};

/// Lays `source` over the catalog that is in use, and returns the version of the result.
///
/// `source` is the path or URL of a catalog's folder, of an archive of one, or of one package's
/// file of builds. A catalog that measures only some packages adds to what is known of the others.
pub fn update(context: &Context, source: &str) -> Result<semver::Version> {
    let cache = context.cache()?;
    let source = fetch(context, source)?;
    let current = context.catalog()?.files();
    let merged = TempPath::folder(&v1::updates_folder(cache))?;
    if is_builds_file(&source) {
        merge_builds_file(current, &source, merged.path())?;
    } else {
        merge_catalog(current, &source, merged.path(), cache)?;
    }
    let version = CatalogFiles::at(merged.path())?.version()?;
    make_current(merged.path(), cache)?;
    Ok(version)
}

/// The source's path on this machine.
fn fetch(context: &Context, source: &str) -> Result<PathBuf> {
    let client = context.client()?;
    let url = parse_url(source, Path::new(""))?;
    let url = client.http.credentials().take_from(&url);
    if let Some(path) = net::local_path(&url) {
        if !path.exists() {
            let message = format!("{} does not exist", path.display());
            return Err(Error::input(ErrorCode::MissingFile, message));
        }
        return Ok(path);
    }
    let request = DownloadRequest::for_file(&File::at(&url, &net::file_name(url.as_str())));
    let stored = context
        .store()?
        .fetch_archive(client, &request, &context.progress)?;
    Ok(stored.path)
}

fn is_builds_file(path: &Path) -> bool {
    let name = disk::file_name(path);
    name.to_lowercase().ends_with(".toml") && name != HEADER_FILE
}

fn merge_builds_file(current: &CatalogFiles, file: &Path, merged: &Path) -> Result<()> {
    let source = text::read(file, text::LIMIT)?;
    let package = v1::parse_builds(&source, file.display())?.package;
    current.copy_into(merged)?;
    disk::write(&merged.join(v1::builds_file(&package)), source.as_bytes())?;
    Ok(())
}

/// `source` is a folder, the header file in one, or an archive.
fn merge_catalog(current: &CatalogFiles, source: &Path, merged: &Path, cache: &Path) -> Result<()> {
    let unpacked = TempPath::folder(&v1::updates_folder(cache))?;
    let folder = if source.is_dir() {
        source.to_owned()
    } else if disk::file_name(source) == HEADER_FILE {
        source.with_file_name("")
    } else {
        archive::unpack(source, unpacked.path())?
    };
    let offered = Catalog::of(CatalogFiles::at(&find_catalog(&folder)?)?, cache);
    refuse_if_outdated(offered.files())?;
    offered.check()?;
    current.copy_into(merged)?;
    offered.files().copy_into(merged)
}

/// The folder itself, or its `index/` if it is a copy of gpuenv's source.
fn find_catalog(folder: &Path) -> Result<PathBuf> {
    for candidate in [folder.to_owned(), folder.join("index")] {
        if candidate.join(HEADER_FILE).is_file() {
            return Ok(candidate);
        }
    }
    let message = format!("there is no {HEADER_FILE} in it, so it is no catalog");
    Err(Error::input(ErrorCode::BadCatalog, message))
}

fn refuse_if_outdated(files: &CatalogFiles) -> Result<()> {
    let offered = files.version()?;
    let built_in = CatalogFiles::BuiltIn.version()?;
    if offered < built_in {
        let message =
            format!("catalog {offered} is older than the {built_in} that this gpuenv has");
        return Err(Error::input(ErrorCode::BadCatalog, message));
    }
    Ok(())
}

/// Moves a complete catalog into the cache, points the link at it, and removes older ones.
fn make_current(catalog: &Path, cache: &Path) -> Result<()> {
    let updates = v1::updates_folder(cache);
    let link = v1::update_link(cache);
    let new = updates.join(ProcessId::current().to_string());
    fs_err::rename(catalog, &new)?;
    let previous = link.canonicalize().ok();
    disk::swap_link(&link, new.strip_prefix(cache).unwrap_or(&new))?;
    for path in disk::children(&updates) {
        // Another process may still be reading the previous one, or writing a temporary one.
        let is_previous = path.canonicalize().ok() == previous;
        let is_temporary = disk::file_name(&path).starts_with('.');
        if path != new && !is_previous && !is_temporary {
            let _ = disk::discard(&path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::tempdir;

    use super::*;
    use crate::catalog::testing::catalog_folder;

    fn merge(source: &Path, merged: &Path) -> Result<()> {
        let cache = tempdir().unwrap();
        merge_catalog(&CatalogFiles::BuiltIn, source, merged, cache.path())
    }

    #[test]
    fn a_catalog_without_builds_keeps_those_that_were_known() {
        let merged = tempdir().unwrap();
        merge(catalog_folder("1.99999999.0").path(), merged.path()).unwrap();
        let files = CatalogFiles::at(merged.path()).unwrap();
        assert_eq!(files.version().unwrap().minor, 99_999_999);
        assert!(files.read("builds/torch.toml").unwrap().is_some());
    }

    #[test]
    fn a_catalog_older_than_the_built_in_one_is_refused() {
        let error = merge(catalog_folder("1.0.0").path(), tempdir().unwrap().path()).unwrap_err();
        assert!(error.message.starts_with("catalog 1.0.0 is older than"));
    }

    #[test]
    fn an_update_spares_the_previous_catalog_and_no_older_one() {
        let cache = tempdir().unwrap();
        let updates = v1::updates_folder(cache.path());
        for name in ["oldest", "previous", ".new"] {
            fs::create_dir_all(updates.join(name)).unwrap();
        }
        disk::swap_link(&v1::update_link(cache.path()), &updates.join("previous")).unwrap();
        make_current(&updates.join(".new"), cache.path()).unwrap();
        assert!(updates.join("previous").exists());
        assert!(!updates.join("oldest").exists());
    }
}
