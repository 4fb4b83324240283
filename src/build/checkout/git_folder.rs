//! Rewrites a checkout's `.git`, in which a build may run git to learn its version.
//!
//! No hash covers that folder, and its configuration and hooks can make git run programs. So only
//! the history is kept, and the rest is made anew from the commit.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sha1::{Digest, Sha1};

use super::objects::{Mode, ObjectId};
use crate::disk;

const KEPT: [&str; 5] = ["modules", "objects", "packed-refs", "refs", "shallow"];
/// They would have git take other objects than those that were checked.
const REDIRECTIONS: [&str; 2] = ["objects/info", "refs/replace"];
const CONFIG: &str = "[core]\n\trepositoryformatversion = 0\n\tbare = false\n";
/// The length of a path, in an index, stops at this.
const LONGEST_COUNTED_PATH: usize = 0xfff;

/// A file, link or submodule of the commit.
pub struct Tracked {
    /// From the top of the checkout.
    pub path: PathBuf,
    pub mode: Mode,
    pub id: ObjectId,
}

/// `tracked` must be in the order of the commit's trees, which is the order of an index too.
pub fn rewrite(git_folder: &Path, commit: ObjectId, tracked: &[Tracked]) -> io::Result<()> {
    for path in disk::list(git_folder)? {
        if !KEPT.contains(&disk::file_name(&path)) || path.is_symlink() {
            disk::remove(&path)?;
        }
    }
    for name in REDIRECTIONS {
        disk::remove(&git_folder.join(name))?;
    }
    fs_err::write(git_folder.join("HEAD"), format!("{commit}\n"))?;
    fs_err::write(git_folder.join("config"), CONFIG)?;
    fs_err::write(git_folder.join("index"), index(tracked))
}

/// Version 2 of gitformat-index(5), with zeros for all that `stat` would say, as `git read-tree`
/// writes it.
fn index(tracked: &[Tracked]) -> Vec<u8> {
    let mut index = b"DIRC\0\0\0\x02".to_vec();
    index.extend((tracked.len() as u32).to_be_bytes());
    for Tracked { path, mode, id } in tracked {
        let path = path.as_os_str().as_bytes();
        let mode: u32 = match mode {
            Mode::Folder | Mode::File => 0o100_644,
            Mode::Executable => 0o100_755,
            Mode::Link => 0o120_000,
            Mode::Submodule => 0o160_000,
        };
        let length = path.len().min(LONGEST_COUNTED_PATH) as u16;
        let (times_and_inode, owner_and_size) = ([0; 24], [0; 12]);
        let mut entry = [
            &times_and_inode[..],
            &mode.to_be_bytes(),
            &owner_and_size,
            &id.0,
            &length.to_be_bytes(),
            path,
        ]
        .concat();
        entry.resize((entry.len() + 1).next_multiple_of(8), 0);
        index.extend(entry);
    }
    let checksum = Sha1::digest(&index);
    index.extend(checksum);
    index
}
