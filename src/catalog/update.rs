//! `index update`: taking a newer catalog without a new binary.

use std::io;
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
use crate::text::regex;
use crate::{archive, net, text};

/// Lays `source` over the catalog that is in use, and returns the version of the result.
///
/// `source` is the path or URL of a catalog's folder, of an archive of one, or of one package's
/// file of builds. A catalog that measures only some packages adds to what is known of the others.
pub fn update(context: &Context, source: &str) -> Result<semver::Version> {
    let cache = context.cache()?;
    check_link_is_ours(cache)?;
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
    let offered = Catalog::of(CatalogFiles::at(&find_catalog(&folder)?)?);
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
        // Another process may still be reading the previous one, or be about to link its own.
        let is_previous = path.canonicalize().ok() == previous;
        let is_finished = maker(&path).is_some_and(|process| process.is_alive() != Some(true));
        let is_catalog = !path.is_symlink() && path.join(HEADER_FILE).is_file();
        if is_catalog && is_finished && !is_previous {
            let _ = disk::discard(&path);
        }
    }
    disk::remove_stale_temp_files(&updates);
    Ok(())
}

/// The process that a catalog in the cache is named after.
fn maker(catalog: &Path) -> Option<ProcessId> {
    let name = disk::file_name(catalog);
    if !regex!(r"^[0-9a-f]{8}-").is_match(name) {
        return None;
    }
    name.parse().ok()
}

/// The cache may be a folder in which the user has a `catalog` of their own.
fn check_link_is_ours(cache: &Path) -> Result<()> {
    let link = v1::update_link(cache);
    let is_ours = match fs_err::read_link(&link) {
        Ok(target) => maker(&target).is_some(),
        Err(error) if error.kind() == io::ErrorKind::NotFound => true,
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => false,
        Err(error) => return Err(error.into()),
    };
    if is_ours {
        return Ok(());
    }
    let message = format!(
        "{} is in the way, and gpuenv did not make it",
        link.display()
    );
    Err(Error::usage(message).hint("move it, or point GPUENV_CACHE_DIR at a folder of its own"))
}

#[cfg(test)]
mod tests {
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
        let [oldest, previous, new] =
            ["0a1b2c3d-1-1", "0a1b2c3d-2-2", ".new"].map(|name| updates.join(name));
        for folder in [&oldest, &previous, &new] {
            disk::write(&folder.join(HEADER_FILE), b"").unwrap();
        }
        disk::swap_link(&v1::update_link(cache.path()), &previous).unwrap();
        make_current(&new, cache.path()).unwrap();
        assert!(previous.exists());
        assert!(!oldest.exists());
    }
}
