//! Unpacked conda packages in the cache, by hash. An entry enters by `rename`, so it is whole or absent.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rattler_conda_types::package::{PathType, PathsEntry};

use super::unpack::{listed_paths, unpack};
use crate::disk::{self, Lease, TempPath};
use crate::error::{Error, Result};
use crate::model::Sha256;
use crate::net::Client;
use crate::progress::Progress;
use crate::project::LockedTool;
use crate::store::{self, DownloadRequest, Store, Verified};

pub struct ToolCache<'a> {
    store: &'a Store,
    own: PathBuf,
    shared: Vec<PathBuf>,
}

impl<'a> ToolCache<'a> {
    pub fn new(store: &'a Store) -> Self {
        let (own, shared) = store.tool_folders();
        Self { store, own, shared }
    }

    /// An entry that has all its files. A prefix links them, so an edit there changes the entry too.
    pub fn find(&self, tool: &LockedTool) -> Option<PathBuf> {
        let folders = self.shared.iter().chain([&self.own]);
        let mut entries = folders.map(|folder| folder.join(tool.sha256.to_string()));
        entries.find(|entry| {
            let paths = listed_paths(entry);
            paths.is_ok_and(|paths| paths.iter().all(|listed| is_intact(entry, listed)))
        })
    }

    pub fn fetch(
        &self,
        tool: &LockedTool,
        client: &Client,
        request: &DownloadRequest,
        progress: &Arc<dyn Progress>,
    ) -> Result<()> {
        let _lease = Lease::take(&self.own.join(format!("{}.lease", tool.sha256)), || {
            progress.note(&format!(
                "Waiting for another gpuenv, which is fetching {}",
                tool.file
            ));
        })?;
        if self.find(tool).is_some() {
            return Ok(());
        }
        let archive = self.store.fetch_archive(client, request, progress)?;
        let outcome = self.find_or_unpack(tool, &archive.path);
        let _ = disk::remove(&archive.path.with_file_name(""));
        outcome.map(drop)
    }

    /// `archive` must have been checked against the tool's hash.
    pub fn find_or_unpack(&self, tool: &LockedTool, archive: &Path) -> Result<PathBuf> {
        if let Some(entry) = self.find(tool) {
            return Ok(entry);
        }
        let work = TempPath::folder(&self.own)?;
        let unpacked = unpack(archive, work.path()).map_err(|error| error.about(&tool.file))?;
        let entry = self.own.join(tool.sha256.to_string());
        if entry.exists() {
            disk::discard(&entry)?;
        }
        fs_err::rename(unpacked, &entry)?;
        Ok(entry)
    }
}

/// Reads every file of this cache's own entries, and throws out those in which one has changed.
pub fn verify_cache(store: &Store, verified: &mut Verified) -> Result<()> {
    let mut entries = disk::children(&store.tool_folders().0);
    entries.retain(|entry| disk::file_name(entry).parse::<Sha256>().is_ok() && !entry.is_symlink());
    let damage = disk::in_parallel(&entries, |entry| {
        let Some(file) = first_changed_file(entry)? else {
            return Ok(None);
        };
        disk::discard(entry)?;
        Ok::<_, Error>(Some(format!("the tool that has {}", file.display())))
    })?;
    verified.tools += entries.len();
    verified.damaged.extend(damage.into_iter().flatten());
    Ok(())
}

/// An entry whose list is lost is never used, and the next install replaces it.
fn first_changed_file(entry: &Path) -> Result<Option<PathBuf>> {
    for listed in listed_paths(entry).unwrap_or_default() {
        let path = entry.join(&listed.relative_path);
        let has_changed = match listed.sha256 {
            Some(sha256) if path.is_file() && !path.is_symlink() => {
                store::hash_file(&path)? != Sha256(sha256.into())
            }
            _ => !is_intact(entry, &listed),
        };
        if has_changed {
            return Ok(Some(listed.relative_path));
        }
    }
    Ok(None)
}

fn is_intact(entry: &Path, listed: &PathsEntry) -> bool {
    match entry.join(&listed.relative_path).symlink_metadata() {
        Ok(found) => {
            !found.is_file() || listed.size_in_bytes.is_none_or(|size| size == found.len())
        }
        Err(_) => listed.path_type == PathType::Directory,
    }
}
