//! Listing all that is below a folder, empty folders and those that cannot be entered included.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

pub struct Entry {
    /// Relative to the root of the walk.
    pub path: PathBuf,
    pub kind: EntryKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    /// Anything but a folder. A link is not followed.
    File,
    EmptyFolder,
    /// A folder that cannot be read, or on which something is mounted.
    ClosedFolder,
}

pub struct Folder {
    pub path: PathBuf,
    pub mode: u32,
}

#[derive(Default)]
pub struct Listing {
    /// The leaves, in no order.
    pub entries: Vec<Entry>,
    /// Every folder that could be read, the root included.
    pub folders: Vec<Folder>,
}

/// Fails only if `root` itself cannot be read.
pub fn walk(root: &Path) -> io::Result<Listing> {
    let mut walker = Walker {
        root,
        device: fs_err::metadata(root)?.dev(),
        listing: Listing::default(),
        unvisited: Vec::new(),
    };
    walker.visit(Path::new(""))?;
    while let Some(path) = walker.unvisited.pop() {
        let kind = match walker.visit(&path) {
            Ok(0) => EntryKind::EmptyFolder,
            Ok(_) => continue,
            // A running job has just removed it.
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            Err(_) => EntryKind::ClosedFolder,
        };
        walker.listing.entries.push(Entry { path, kind });
    }
    Ok(walker.listing)
}

struct Walker<'a> {
    root: &'a Path,
    device: u64,
    listing: Listing,
    unvisited: Vec<PathBuf>,
}

impl Walker<'_> {
    /// Returns the number of the folder's entries.
    fn visit(&mut self, folder: &Path) -> io::Result<usize> {
        let full_path = self.root.join(folder);
        let metadata = fs_err::metadata(&full_path)?;
        if self.is_mount_point(&full_path, &metadata) {
            return Err(io::ErrorKind::CrossesDevices.into());
        }
        let mut count = 0;
        for entry in fs_err::read_dir(&full_path)? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                self.unvisited.push(path);
            } else {
                let kind = EntryKind::File;
                self.listing.entries.push(Entry { path, kind });
            }
            count += 1;
        }
        self.listing.folders.push(Folder {
            path: folder.to_owned(),
            mode: metadata.mode(),
        });
        Ok(count)
    }

    fn is_mount_point(&self, path: &Path, metadata: &Metadata) -> bool {
        metadata.dev() != self.device || is_bind_mount(path)
    }
}

#[cfg(target_os = "linux")]
fn is_bind_mount(path: &Path) -> bool {
    use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statx};

    statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty())
        .is_ok_and(|found| found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

#[cfg(not(target_os = "linux"))]
fn is_bind_mount(_path: &Path) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::env::testing::Sandbox;

    #[test]
    fn files_links_and_empty_folders_are_the_leaves() {
        let sandbox = Sandbox::new();
        sandbox.write("full/file", "");
        fs::create_dir(sandbox.root.join("empty")).unwrap();
        std::os::unix::fs::symlink("full", sandbox.root.join("link")).unwrap();
        let mut entries = walk(&sandbox.root).unwrap().entries;
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        let found: Vec<_> = entries
            .iter()
            .map(|entry| format!("{} {:?}", entry.path.display(), entry.kind))
            .collect();
        assert_eq!(found, ["empty EmptyFolder", "full/file File", "link File"]);
    }
}
