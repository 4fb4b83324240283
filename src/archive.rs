//! Packs and unpacks source and Python archives. Nothing is unpacked outside the given folder.

use std::fmt::Display;
use std::io::{self, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use fs_err::os::unix::fs::OpenOptionsExt;
use fs_err::{File, OpenOptions};

use crate::error::{Error, ErrorCode, Result};
use crate::wheel::{self, CentralDirectory, MAX_MEMBERS, MAX_UNPACKED_BYTES};
use crate::{disk, text};

/// 2 January 1980. An older `wheel` fails on a file from before any date that a zip can hold.
const ZIP_EPOCH: Duration = Duration::from_hours(3653 * 24);
const ZIP_MAGIC: [u8; 2] = *b"PK";

/// Packs `folder` as a gzipped tar, in which it is called `source`. The same files give the same
/// bytes, whatever their times and owners.
pub fn pack(folder: &Path, archive: &Path) -> Result<()> {
    let encoder = GzEncoder::new(File::create(archive)?, Compression::fast());
    let mut builder = tar::Builder::new(encoder);
    builder.follow_symlinks(false);
    builder.mode(tar::HeaderMode::Deterministic);
    let mut unvisited = vec![PathBuf::new()];
    while let Some(name) = unvisited.pop() {
        let path = folder.join(&name);
        builder.append_path_with_name(&path, Path::new("source").join(&name))?;
        if path.symlink_metadata()?.is_dir() {
            let children = disk::list(&path)?.into_iter().rev();
            unvisited.extend(children.filter_map(|child| Some(name.join(child.file_name()?))));
        }
    }
    builder.into_inner()?.finish()?;
    Ok(())
}

/// Unpacks a zip or a gzipped tar into `folder`.
///
/// Returns the root of its contents: the archive's one top-level folder if it has nothing beside
/// that, and otherwise `folder`.
pub fn unpack(archive: &Path, folder: &Path) -> Result<PathBuf> {
    let is_zip = is_zip(archive)?;
    fs_err::create_dir_all(folder)?;
    let file = File::open(archive)?;
    let unpacked = if is_zip {
        unzip(file, folder).map_err(as_archive_error)
    } else {
        untar(file, folder)
    };
    unpacked.map_err(|error| error.about(disk::file_name(archive)))?;
    match disk::children(folder).as_slice() {
        [only] if only.is_dir() => Ok(only.clone()),
        _ => Ok(folder.to_owned()),
    }
}

fn is_zip(archive: &Path) -> io::Result<bool> {
    let mut magic = [0; ZIP_MAGIC.len()];
    Ok(File::open(archive)?.read_exact(&mut magic).is_ok() && magic == ZIP_MAGIC)
}

/// A wheel is a zip, so the wheel reader does the work, with its checks on paths and sizes.
fn unzip(file: File, folder: &Path) -> Result<()> {
    let directory = CentralDirectory::read_file(&file)?;
    wheel::walk(BufReader::new(file), &directory, |member, content| {
        let path = folder.join(&member.path);
        fs_err::create_dir_all(path.parent().unwrap_or(folder))?;
        let mut output = OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(if member.executable { 0o777 } else { 0o666 })
            .open(path)?;
        while let Some(chunk) = content.next_chunk()? {
            output.write_all(chunk)?;
        }
        Ok(())
    })
}

/// The zip reader's errors say "wheel", and this file is not one.
fn as_archive_error(error: Error) -> Error {
    match &error.defect {
        Some(defect) if error.code == ErrorCode::BadWheel => invalid_archive(defect),
        Some(defect) => Error::invalid(error.code, "archive", defect),
        None => error,
    }
}

fn untar(file: File, folder: &Path) -> Result<()> {
    let mut archive = tar::Archive::new(MultiGzDecoder::new(BufReader::new(file)));
    let mut bytes = 0_u64;
    for (count, entry) in (1..).zip(archive.entries().map_err(tar_error)?) {
        let mut entry = entry.map_err(tar_error)?;
        check_paths(&entry)?;
        bytes = bytes.saturating_add(entry.size());
        if count > MAX_MEMBERS || bytes > MAX_UNPACKED_BYTES {
            let max_size = text::size(MAX_UNPACKED_BYTES);
            let message = format!("it is past the limits of {max_size} and {MAX_MEMBERS} files");
            return Err(Error::input(ErrorCode::TooLarge, message));
        }
        let kind = entry.header().entry_type();
        if kind.is_file() || kind.is_dir() || kind.is_symlink() || kind.is_hard_link() {
            // `unpack_in` also refuses a path that leads out through an earlier link.
            entry.unpack_in(folder).map_err(tar_error)?;
        }
        let is_before_zip = entry
            .header()
            .mtime()
            .is_ok_and(|time| time < ZIP_EPOCH.as_secs());
        if kind.is_file() && is_before_zip {
            let path = folder.join(entry.path().map_err(tar_error)?);
            // A file that cannot be opened will stop the build, which then says so.
            let _ = std::fs::File::open(path)
                .and_then(|file| file.set_modified(UNIX_EPOCH + ZIP_EPOCH));
        }
    }
    Ok(())
}

/// Refuses an entry that would lie outside the folder, or link to something outside it.
fn check_paths(entry: &tar::Entry<impl Read>) -> Result<()> {
    let path = entry.path().map_err(tar_error)?;
    // A symbolic link's target starts at the link's folder, and a hard link's at the root.
    let link_base = match path.parent() {
        Some(parent) if entry.header().entry_type().is_symlink() => parent,
        _ => Path::new(""),
    };
    let link_target = entry.link_name().map_err(tar_error)?;
    let link_leaves = link_target.is_some_and(|target| leaves_root(&link_base.join(target)));
    let goes_up = path.components().any(|part| part == Component::ParentDir);
    if goes_up || leaves_root(&path) || link_leaves {
        let defect = format!("the path {} leaves its folder", path.display());
        return Err(invalid_archive(defect));
    }
    Ok(())
}

/// Is the path absolute, or does it at any point go above where it starts?
fn leaves_root(path: &Path) -> bool {
    let mut depth = 0_usize;
    for component in path.components() {
        match component {
            Component::Normal(_) => depth += 1,
            Component::CurDir => {}
            Component::ParentDir if depth > 0 => depth -= 1,
            Component::ParentDir | Component::RootDir | Component::Prefix(_) => return true,
        }
    }
    false
}

/// The `tar` crate reports a corrupt archive and a failing disk alike, as I/O errors.
fn tar_error(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::StorageFull
        | io::ErrorKind::QuotaExceeded
        | io::ErrorKind::PermissionDenied => error.into(),
        _ => invalid_archive(error),
    }
}

fn invalid_archive(defect: impl Display) -> Error {
    Error::invalid(ErrorCode::BadArchive, "archive", defect)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    /// Packs a tree of `file` and a link `sub/link` to `target`, and unpacks it below `root`.
    fn round_trip(root: &Path, target: &str) -> Result<PathBuf> {
        let tree = root.join("tree");
        fs_err::create_dir_all(tree.join("sub")).unwrap();
        fs_err::write(tree.join("file"), "contents").unwrap();
        symlink(target, tree.join("sub/link")).unwrap();
        let archive = root.join("a.tar.gz");
        pack(&tree, &archive).unwrap();
        unpack(&archive, &root.join("out"))
    }

    #[test]
    fn the_one_top_level_folder_is_the_root() {
        let root = tempfile::tempdir().unwrap();
        let unpacked = round_trip(root.path(), "../file").unwrap();
        assert_eq!(unpacked, root.path().join("out/source"));
    }

    #[test]
    fn a_link_within_the_archive_is_kept() {
        let root = tempfile::tempdir().unwrap();
        let link = round_trip(root.path(), "../file").unwrap().join("sub/link");
        assert!(link.is_symlink());
        assert_eq!(fs_err::read_to_string(link).unwrap(), "contents");
    }

    #[test]
    fn a_link_out_of_the_folder_is_refused() {
        for target in ["../../../outside", "/outside"] {
            let root = tempfile::tempdir().unwrap();
            assert_eq!(
                round_trip(root.path(), target).unwrap_err().message,
                "a.tar.gz: not a valid archive: the path source/sub/link leaves its folder"
            );
        }
    }

    #[test]
    fn a_file_that_is_no_archive_is_bad_input() {
        let root = tempfile::tempdir().unwrap();
        let archive = root.path().join("a.tar.gz");
        fs_err::write(&archive, "<html>Sign in first</html>").unwrap();
        let error = unpack(&archive, &root.path().join("out")).unwrap_err();
        assert_eq!(error.code, ErrorCode::BadArchive);
    }

    #[test]
    fn an_invalid_zip_is_a_bad_archive_and_no_bad_wheel() {
        let root = tempfile::tempdir().unwrap();
        let archive = root.path().join("a.zip");
        fs_err::write(&archive, "PK, and then nothing").unwrap();
        let error = unpack(&archive, &root.path().join("out")).unwrap_err();
        assert_eq!(
            error.message,
            "a.zip: not a valid archive: it is not a zip file, or is cut off"
        );
        assert_eq!(error.code, ErrorCode::BadArchive);
    }
}
