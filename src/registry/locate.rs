//! Finds where a locked file is now. A lock names its index, and holds no URL.

use std::sync::Arc;

use super::lister::Lister;
use crate::error::Result;
use crate::model::{File, IndexName, PackageName, Sha256};
use crate::net::Freshness;

/// A file as a lock names it.
pub struct LockedFile<'a> {
    pub package: &'a PackageName,
    pub index: &'a IndexName,
    pub file: &'a str,
    pub sha256: Sha256,
}

/// Whether a cached index page may say where a locked file is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CachePolicy {
    /// Ask the index only if the cached page, however old, does not list the file.
    CacheFirst,
    Refresh,
}

/// `None` if its index no longer lists it.
pub async fn locate(
    lister: &Lister,
    locked: &LockedFile<'_>,
    lookup: CachePolicy,
) -> Result<Option<Arc<File>>> {
    if lookup == CachePolicy::CacheFirst
        && let Some(file) = find(lister, locked, Freshness::Any).await?
    {
        return Ok(Some(file));
    }
    find(lister, locked, Freshness::Revalidate).await
}

/// The file of that name and hash, or else any of that name: an index may list no hashes, and the
/// download is checked anyway.
async fn find(
    lister: &Lister,
    locked: &LockedFile<'_>,
    freshness: Freshness,
) -> Result<Option<Arc<File>>> {
    let builds = lister
        .builds_on(locked.index, locked.package, locked.file, freshness)
        .await?;
    let files = builds.iter().flat_map(|build| &build.files);
    let mut with_name = files.filter(|file| file.name == locked.file);
    let with_hash = with_name
        .clone()
        .find(|file| file.sha256 == Some(locked.sha256));
    Ok(with_hash.or_else(|| with_name.next()).cloned())
}
