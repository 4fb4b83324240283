//! One file into a generation: by reflink, else by hard link, else by copy.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;

use crate::settings::LinkMode;

/// A path, and the folder from which it starts.
pub type At<'a> = (&'a OwnedFd, &'a str);

/// Tries `mode`, and lowers it for good when it does not work. A folder that is missing is made.
pub fn link(mode: &mut LinkMode, from: At, to: At) -> io::Result<()> {
    let mut made_folder = false;
    loop {
        let outcome = match mode {
            LinkMode::Hardlink => rustix::fs::linkat(from.0, from.1, to.0, to.1, AtFlags::empty())
                .map_err(io::Error::from),
            _ => duplicate(*mode, from, to),
        };
        let Err(error) = outcome else { return Ok(()) };
        match (Errno::from_io_error(&error), *mode) {
            (Some(Errno::NOENT), _) if !std::mem::replace(&mut made_folder, true) => {
                make_folder_for(to)?
            }
            (
                Some(Errno::NOENT | Errno::EXIST | Errno::NOSPC | Errno::DQUOT | Errno::NOTDIR),
                _,
            )
            | (_, LinkMode::Copy) => return Err(error),
            (_, LinkMode::Reflink) => *mode = LinkMode::Hardlink,
            (_, LinkMode::Hardlink) => *mode = LinkMode::Copy,
        }
    }
}

pub fn make_folder_for((root, path): At) -> io::Result<()> {
    let Some((folder, _)) = path.rsplit_once('/') else {
        return Ok(());
    };
    let make = || rustix::fs::mkdirat(root, folder, Mode::from_raw_mode(0o777));
    let mut made = make();
    if made == Err(Errno::NOENT) {
        make_folder_for((root, folder))?;
        made = make();
    }
    Ok(made.or_else(|error| {
        if error == Errno::EXIST {
            Ok(())
        } else {
            Err(error)
        }
    })?)
}

/// The new file keeps the old one's time, by which a later edit is noticed.
fn duplicate(mode: LinkMode, from: At, to: At) -> io::Result<()> {
    let mut source = File::from(rustix::fs::openat(
        from.0,
        from.1,
        OFlags::RDONLY | OFlags::CLOEXEC,
        Mode::empty(),
    )?);
    let metadata = source.metadata()?;
    let permissions = Mode::from_raw_mode(if metadata.mode() & 0o100 == 0 {
        0o666
    } else {
        0o777
    });
    let mut output = File::from(rustix::fs::openat(
        to.0,
        to.1,
        OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC,
        permissions,
    )?);
    let filled = match mode {
        #[cfg(target_os = "linux")]
        LinkMode::Reflink => rustix::fs::ioctl_ficlone(&output, &source).map_err(io::Error::from),
        LinkMode::Copy => io::copy(&mut source, &mut output).map(drop),
        _ => Err(Errno::NOTSUP.into()),
    };
    if filled.is_err() {
        rustix::fs::unlinkat(to.0, to.1, AtFlags::empty())?;
    }
    filled.and_then(|()| output.set_modified(metadata.modified()?))
}
