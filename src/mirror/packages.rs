//! Copying the wheels and source archives of locked packages into a mirror.

use std::convert::Infallible;
use std::io;
use std::path::{Path, PathBuf};

use futures_util::{StreamExt, stream};

use super::directory::{MirrorDirectory, Mirrored, in_the_way};
use super::pages::write_pages;
use super::v1::{self, Record};
use crate::context::Context;
use crate::error::Result;
use crate::install::Locator;
use crate::model::{File, Sha256};
use crate::net::Client;
use crate::project::LockedPackage;
use crate::registry::CachePolicy;
use crate::store::{self, DownloadRequest};
use crate::{disk, wheel};

const PARALLEL_DOWNLOADS: usize = 8;

struct MirrorDownload {
    file: File,
    destination: PathBuf,
}

/// Copies the files that are missing or damaged, and writes the pages.
///
/// A failure is reported only at the end, so that one nightly build that has vanished does not keep
/// the other targets' files out.
pub fn copy_packages(
    context: &Context,
    locator: &Locator,
    directory: &MirrorDirectory,
    packages: &[&LockedPackage],
) -> Result<Mirrored> {
    let client = context.client()?;
    let missing = missing_packages(directory, packages);
    let mut mirrored = Mirrored {
        verified: packages.len() - missing.len(),
        ..Mirrored::default()
    };

    // This fetches all the index pages at once. Its error would hide the files that it did find, so
    // each is looked up again, from the cache.
    let _ = locator.files(&missing, CachePolicy::Refresh);
    let mut downloads = Vec::new();
    let mut errors = Vec::new();
    for package in missing {
        let destination = destination(directory, package);
        match check_may_replace(&destination, package).and_then(|()| locator.file(package)) {
            Ok(file) => downloads.push(MirrorDownload { file, destination }),
            Err(error) => errors.push(error),
        }
    }
    for outcome in download_all(context, client, directory, &downloads) {
        match outcome {
            Ok(size) => mirrored.count_copy(size),
            Err(error) => errors.push(error),
        }
    }

    let files: Vec<_> = packages
        .iter()
        .map(|package| destination(directory, package))
        .collect();
    for folder in v1::INDEX_FOLDERS {
        directory.check_lease()?;
        write_pages(&directory.root().join(folder), &files)?;
    }
    match errors.into_iter().next() {
        Some(error) => {
            Err(error.hint("what was copied is kept, and the next run goes on from there"))
        }
        None => Ok(mirrored),
    }
}

fn destination(directory: &MirrorDirectory, package: &LockedPackage) -> PathBuf {
    let folder = v1::package_folder(&package.index, &package.name, package.sha256);
    let file_name = package.file.as_deref().unwrap_or_default();
    directory.root().join(folder).join(file_name)
}

/// Hashes the files that are there, on several threads.
fn missing_packages<'a>(
    directory: &MirrorDirectory,
    packages: &[&'a LockedPackage],
) -> Vec<&'a LockedPackage> {
    let Ok(missing) = disk::in_parallel(packages, |&package| {
        let is_missing = !is_complete(&destination(directory, package), package);
        Ok::<_, Infallible>(is_missing.then_some(package))
    });
    missing.into_iter().flatten().collect()
}

fn is_complete(path: &Path, package: &LockedPackage) -> bool {
    v1::record_path(path).exists()
        && (!package.is_wheel() || v1::metadata_path(path).exists())
        && store::hash_file(path).ok() == package.sha256
}

/// Without a record a file is someone else's, unless an interrupted run left it, with the right hash.
fn check_may_replace(path: &Path, package: &LockedPackage) -> Result<()> {
    if !path.try_exists()?
        || v1::record_path(path).try_exists()?
        || Some(store::hash_file(path)?) == package.sha256
    {
        return Ok(());
    }
    Err(in_the_way(path))
}

/// The size of each file, or why it failed, in the order in which they ended.
fn download_all(
    context: &Context,
    client: &Client,
    directory: &MirrorDirectory,
    downloads: &[MirrorDownload],
) -> Vec<Result<u64>> {
    let sizes = downloads.iter().filter_map(|download| download.file.size);
    context.progress.begin(downloads.len(), sizes.sum());
    let outcomes = stream::iter(downloads)
        .map(|download| download_one(context, client, directory, download))
        .buffer_unordered(PARALLEL_DOWNLOADS);
    let outcomes = client.block_on(outcomes.collect());
    context.progress.end();
    outcomes
}

async fn download_one(
    context: &Context,
    client: &Client,
    directory: &MirrorDirectory,
    download: &MirrorDownload,
) -> Result<u64> {
    let MirrorDownload { file, destination } = download;
    let request = DownloadRequest::for_file(file);
    let partial = v1::partial_path(destination);
    directory.check_lease()?;
    let downloaded = store::download(&client.http, &request, &partial, &context.progress).await;
    directory.check_lease()?;
    let sha256 = downloaded?;
    fs_err::rename(partial, destination)?;
    write_record(destination, file, sha256)
}

/// Returns the file's size.
fn write_record(path: &Path, file: &File, sha256: Sha256) -> Result<u64> {
    let metadata = match file.wheel {
        Some(_) => Some(extract_metadata(path, file)?),
        None => None,
    };
    let record = Record {
        sha256,
        size: fs_err::metadata(path)?.len(),
        requires_python: file.requires_python.as_ref().map(ToString::to_string),
        uploaded: file.uploaded.map(|time| time.to_string()),
        metadata,
    };
    let json = serde_json::to_vec(&record).map_err(io::Error::from)?;
    disk::write(&v1::record_path(path), &json)?;
    Ok(record.size)
}

/// Puts a wheel's `METADATA` beside it, and returns its hash.
///
/// With that, resolving against a server that has no range requests downloads no whole wheel.
fn extract_metadata(path: &Path, file: &File) -> Result<Sha256> {
    let metadata = wheel::read_metadata(path).map_err(|error| error.about(&file.name))?;
    disk::write(&v1::metadata_path(path), &metadata)?;
    Ok(Sha256::of(metadata))
}
