//! Putting one file into a generation: by reflink, else by hard link, else by copy.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;

use crate::settings::LinkMode;

/// The permissions of a new folder or program, before the umask.
pub const EXECUTABLE_MODE: u16 = 0o777;
/// The permissions of any other new file, before the umask.
pub const PLAIN_MODE: u16 = 0o666;

/// A path that is relative to an open folder.
#[derive(Clone, Copy)]
pub struct FileAt<'a> {
    pub folder: &'a OwnedFd,
    pub path: &'a str,
}

impl<'a> FileAt<'a> {
    pub fn new(folder: &'a OwnedFd, path: &'a str) -> Self {
        Self { folder, path }
    }

    fn open(self, flags: OFlags, mode: Mode) -> io::Result<File> {
        let file = rustix::fs::openat(self.folder, self.path, flags | OFlags::CLOEXEC, mode)?;
        Ok(File::from(file))
    }
}

/// Links `from` to `to`, and makes the folder of `to` if it is missing.
///
/// If the file system does not support `mode`, this changes it to the next one, so that the caller
/// does not try it again for each file.
pub fn link(mode: &mut LinkMode, from: FileAt, to: FileAt) -> io::Result<()> {
    let mut has_made_folder = false;
    loop {
        let Err(error) = link_by(*mode, from, to) else {
            return Ok(());
        };
        match Errno::from_io_error(&error) {
            Some(Errno::NOENT) if !has_made_folder => {
                create_parent(to)?;
                has_made_folder = true;
            }
            // No other mode would do better.
            Some(Errno::NOENT | Errno::EXIST | Errno::NOSPC | Errno::DQUOT | Errno::NOTDIR) => {
                return Err(error);
            }
            _ => match mode {
                LinkMode::Reflink => *mode = LinkMode::Hardlink,
                LinkMode::Hardlink => *mode = LinkMode::Copy,
                LinkMode::Copy => return Err(error),
            },
        }
    }
}

fn link_by(mode: LinkMode, from: FileAt, to: FileAt) -> io::Result<()> {
    match mode {
        LinkMode::Reflink => duplicate(from, to, reflink),
        LinkMode::Hardlink => {
            rustix::fs::linkat(from.folder, from.path, to.folder, to.path, AtFlags::empty())?;
            Ok(())
        }
        LinkMode::Copy => duplicate(from, to, copy),
    }
}

/// Makes the folder that will hold `file`, and those above it.
pub fn create_parent(file: FileAt) -> io::Result<()> {
    let Some((parent, _)) = file.path.rsplit_once('/') else {
        return Ok(());
    };
    let mode = Mode::from_raw_mode(EXECUTABLE_MODE.into());
    let mut outcome = rustix::fs::mkdirat(file.folder, parent, mode);
    if outcome == Err(Errno::NOENT) {
        create_parent(FileAt::new(file.folder, parent))?;
        outcome = rustix::fs::mkdirat(file.folder, parent, mode);
    }
    match outcome {
        Ok(()) | Err(Errno::EXIST) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// May its owner run it?
pub fn is_executable(metadata: &std::fs::Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

/// Would a hard link to `file` shut out someone who may read the new `folder`? The file was then
/// made under a stricter umask, and only a copy can have a mode of its own.
pub fn is_too_private(file: FileAt, folder: &Path) -> bool {
    let Ok(file) = rustix::fs::statat(file.folder, file.path, AtFlags::empty()) else {
        return false;
    };
    rustix::fs::stat(folder).is_ok_and(|folder| folder.st_mode & !file.st_mode & 0o044 != 0)
}

/// Makes a new file, which `fill` gives the bytes of the source.
///
/// It keeps the source's modification time, by which a later edit is noticed.
fn duplicate(
    from: FileAt,
    to: FileAt,
    fill: fn(&mut File, &mut File) -> io::Result<()>,
) -> io::Result<()> {
    let mut source = from.open(OFlags::RDONLY, Mode::empty())?;
    let metadata = source.metadata()?;
    let permissions = if is_executable(&metadata) {
        EXECUTABLE_MODE
    } else {
        PLAIN_MODE
    };
    let mut output = to.open(
        OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL,
        Mode::from_raw_mode(permissions.into()),
    )?;
    if let Err(error) = fill(&mut source, &mut output) {
        rustix::fs::unlinkat(to.folder, to.path, AtFlags::empty())?;
        return Err(error);
    }
    output.set_modified(metadata.modified()?)
}

fn copy(source: &mut File, output: &mut File) -> io::Result<()> {
    io::copy(source, output)?;
    Ok(())
}

#[cfg(target_os = "linux")]
fn reflink(source: &mut File, output: &mut File) -> io::Result<()> {
    Ok(rustix::fs::ioctl_ficlone(output, source)?)
}

#[cfg(not(target_os = "linux"))]
fn reflink(_source: &mut File, _output: &mut File) -> io::Result<()> {
    Err(Errno::NOTSUP.into())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;
    use crate::disk;
    use crate::env::testing::Sandbox;

    fn link_in(sandbox: &Sandbox, mode: &mut LinkMode, to: &str) -> io::Result<()> {
        let folder = disk::open_folder(&sandbox.root)?;
        let from = FileAt::new(&folder, "source");
        link(mode, from, FileAt::new(&folder, to))
    }

    #[test]
    fn missing_folders_are_made() {
        let sandbox = Sandbox::new();
        sandbox.write("source", "text");
        link_in(&sandbox, &mut LinkMode::Reflink, "a/b/c").unwrap();
        assert_eq!(fs::read(sandbox.root.join("a/b/c")).unwrap(), b"text");
    }

    #[test]
    fn a_copy_keeps_the_modification_time() {
        let sandbox = Sandbox::new();
        let time = UNIX_EPOCH + Duration::from_secs(1_000_000);
        let source = File::create(sandbox.root.join("source")).unwrap();
        source.set_modified(time).unwrap();
        link_in(&sandbox, &mut LinkMode::Copy, "copy").unwrap();
        let copy = fs::metadata(sandbox.root.join("copy")).unwrap();
        assert_eq!(copy.modified().unwrap(), time);
    }

    #[test]
    fn a_missing_source_does_not_change_the_mode() {
        let mut mode = LinkMode::Hardlink;
        let error = link_in(&Sandbox::new(), &mut mode, "copy").unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::NotFound);
        assert_eq!(mode, LinkMode::Hardlink);
    }
}
