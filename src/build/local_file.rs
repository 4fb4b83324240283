//! Notices that a wheel or source archive on this machine was made anew since it was locked.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use url::Url;

use crate::context::Context;
use crate::model::{Location, Sha256};
use crate::project::LockedPackage;
use crate::store::{self, CacheLayout};
use crate::{disk, settings};

/// A smaller file is hashed every time. It may be written twice within one tick of a disk's clock.
const SMALLEST_REMEMBERED_FILE: u64 = 1 << 20;

/// Does the package come from a local file that lacks the locked hash?
///
/// A file that cannot be read has not changed: the cache may still have what was locked.
pub fn has_file_changed(context: &Context, project_root: &Path, package: &LockedPackage) -> bool {
    let Some(locked) = package.sha256 else {
        return false;
    };
    let found = local_file(project_root, package).and_then(|path| hash(context, &path));
    found.is_some_and(|found| found != locked)
}

fn local_file(project_root: &Path, package: &LockedPackage) -> Option<PathBuf> {
    let origin = package.source.as_ref()?;
    match &origin.location {
        // The user has asked for those very bytes.
        Location::Url(written) | Location::Path(written) if written.contains("#sha256=") => None,
        Location::Path(_) => settings::local_path(origin, project_root),
        Location::Url(written) if written.starts_with("file:") => {
            Url::parse(written).ok()?.to_file_path().ok()
        }
        Location::Url(_) | Location::Git { .. } => None,
    }
}

/// Every install asks, so a large file's hash is remembered for as long as `stat` says the same.
fn hash(context: &Context, path: &Path) -> Option<Sha256> {
    let stat = path.metadata().ok().filter(|stat| stat.is_file())?;
    if stat.len() < SMALLEST_REMEMBERED_FILE {
        return store::hash_file(path).ok();
    }
    let times = [
        stat.mtime(),
        stat.mtime_nsec(),
        stat.ctime(),
        stat.ctime_nsec(),
    ];
    let key = Sha256::of(format!("{} {} {times:?}", path.display(), stat.len()));
    let memo = CacheLayout::new(context.cache().ok()?)
        .metadata()
        .join(format!("{key}.sha256"));
    if let Ok(text) = std::fs::read_to_string(&memo)
        && let Ok(sha256) = text.parse()
    {
        return Some(sha256);
    }
    let sha256 = store::hash_file(path).ok()?;
    let _ = disk::write(&memo, sha256.to_string().as_bytes());
    Some(sha256)
}
