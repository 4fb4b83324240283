//! Tells what gpuenv made in a cache folder from what anyone else keeps there.
//!
//! The cache may be a folder that has other uses, such as a user's scratch. So nothing is removed
//! for where it lies alone: it must also have the name and the type that gpuenv gives such a thing,
//! and no link leads to it.

use std::io;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::text::regex;

/// A kind of entry of the cache.
#[derive(Debug, Clone, Copy)]
pub enum EntryKind {
    /// A file that is named by a hash: a page, metadata, facts, or an interpreter's answer.
    Record,
    /// A folder that is named by a hash: a wheel, an archive or a build's result.
    HashedFolder,
    /// The folder of one package's facts. Only the records in it are known to be gpuenv's.
    PackageFolder,
    Repository,
    Download,
    /// The lease on a download, a repository or a source folder.
    Lease,
    BuildLog,
    /// A retired generation, which is being deleted.
    Trash,
}

impl EntryKind {
    /// The entries of this kind in `folder`, sorted. There are none in a link to a folder.
    pub fn list(self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        if folder.is_symlink() {
            return Ok(Vec::new());
        }
        let mut entries = disk::list(folder)?;
        entries.retain(|path| self.has_name(disk::file_name(path)) && self.has_form(path));
        Ok(entries)
    }

    fn has_name(self, name: &str) -> bool {
        let pattern = match self {
            Self::Record => regex!(
                r"(?x) ^[0-9a-f]{12}(\.(declared|probed|scanned)\.json)?$
                     | ^[0-9a-f]{32}$
                     | ^[0-9a-f]{64}\.[a-z0-9-]+$"
            ),
            Self::HashedFolder => regex!(r"^[0-9a-f]{64}(-plain)?$"),
            Self::PackageFolder => regex!(r"^[a-z0-9-]+$"),
            Self::Repository => regex!(r"^[0-9a-f]{12}$"),
            Self::Download => regex!(r"^[0-9a-f]{64}\.(pieces|whole)$"),
            Self::Lease => regex!(r"^([0-9a-f]{12}|[0-9a-f]{64})\.lease$"),
            Self::BuildLog => regex!(r"^gpuenv-build-[a-z0-9-]+\.log$"),
            Self::Trash => regex!(r"^\.trash-[0-9a-f]{8}-[0-9]+-[0-9]+\.[0-9]+$"),
        };
        pattern.is_match(name)
    }

    fn has_form(self, path: &Path) -> bool {
        let Ok(stat) = path.symlink_metadata() else {
            return false;
        };
        match self {
            Self::Record | Self::Download | Self::Lease | Self::BuildLog => stat.is_file(),
            Self::HashedFolder | Self::PackageFolder | Self::Trash => stat.is_dir(),
            Self::Repository => stat.is_dir() && path.join("objects").is_dir(),
        }
    }
}
