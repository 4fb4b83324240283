//! Source and Python archives, unpacked so that nothing lands outside their folder.

use std::io::{BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};

use fs_err::os::unix::fs::OpenOptionsExt;

use crate::error::{Error, ErrorCode, Result};
use crate::wheel::{self, Directory, MOST_BYTES, MOST_MEMBERS};
use crate::{disk, text};

/// Unpacks a zip or a gzipped tar below `folder`, and returns the one folder in it, or else `folder`.
pub fn unpack(archive: &Path, folder: &Path) -> Result<PathBuf> {
    let mut start = [0; 2];
    let is_zip = fs_err::File::open(archive)?.read_exact(&mut start).is_ok() && start == *b"PK";
    fs_err::create_dir_all(folder)?;
    let file = fs_err::File::open(archive)?;
    let unpacked = if is_zip {
        unzip(file, folder)
    } else {
        untar(file, folder)
    };
    unpacked.map_err(|error| {
        Error {
            message: error.message.replace("sound wheel", "sound archive"),
            ..error
        }
        .about(disk::file_name(archive))
    })?;
    Ok(match &disk::children(folder)[..] {
        [only] if only.is_dir() => only.clone(),
        _ => folder.to_owned(),
    })
}

fn unzip(file: fs_err::File, folder: &Path) -> Result<()> {
    let directory = Directory::read_file(&file)?;
    wheel::walk(BufReader::new(file), &directory, |member, content| {
        let path = folder.join(&member.path);
        fs_err::create_dir_all(path.parent().unwrap_or(folder))?;
        let mut output = fs_err::OpenOptions::new()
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

fn untar(file: fs_err::File, folder: &Path) -> Result<()> {
    let bad = |cause: String| {
        Error::input(
            ErrorCode::BadArchive,
            format!("not a sound archive: {cause}"),
        )
    };
    let failed = |error: std::io::Error| match error.kind() {
        std::io::ErrorKind::StorageFull
        | std::io::ErrorKind::QuotaExceeded
        | std::io::ErrorKind::PermissionDenied => error.into(),
        _ => bad(error.to_string()),
    };
    let mut archive = tar::Archive::new(flate2::read::MultiGzDecoder::new(BufReader::new(file)));
    let mut bytes = 0_u64;
    for (count, entry) in (1..).zip(archive.entries().map_err(failed)?) {
        let mut entry = entry.map_err(failed)?;
        let (path, kind) = (
            entry.path().map_err(failed)?.into_owned(),
            entry.header().entry_type(),
        );
        let base = if kind.is_symlink() {
            path.parent().unwrap_or(Path::new(""))
        } else {
            Path::new("")
        };
        let link = entry
            .link_name()
            .map_err(failed)?
            .map(|link| base.join(link));
        if path.components().any(|part| part == Component::ParentDir)
            || leaves(&path)
            || link.is_some_and(|link| leaves(&link))
        {
            return Err(bad(format!(
                "the path {} leaves its folder",
                path.display()
            )));
        }
        bytes = bytes.saturating_add(entry.size());
        if count > MOST_MEMBERS || bytes > MOST_BYTES {
            return Err(Error::input(
                ErrorCode::TooLarge,
                format!(
                    "it is past the limits of {} and {MOST_MEMBERS} files",
                    text::size(MOST_BYTES)
                ),
            ));
        }
        // This also refuses a path that leads out through an earlier link.
        if kind.is_file() || kind.is_dir() || kind.is_symlink() || kind.is_hard_link() {
            entry.unpack_in(folder).map_err(failed)?;
        }
    }
    Ok(())
}

fn leaves(path: &Path) -> bool {
    let step = |depth: usize, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    path.components().try_fold(0, step).is_none()
}

/// Packs `folder` as a gzipped tar with one folder in it.
pub fn pack(folder: &Path, archive: &Path) -> Result<()> {
    let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(
        fs_err::File::create(archive)?,
        flate2::Compression::fast(),
    ));
    builder.follow_symlinks(false);
    builder.append_dir_all("source", folder)?;
    builder.into_inner()?.finish()?;
    Ok(())
}
