//! The processes that use a generation, and so keep it from being removed.
//!
//! Whatever cannot be read counts as a user.

use std::fs::File;
use std::io;
use std::os::fd::IntoRawFd;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{FlockOperation, flock};
use rustix::io::{Errno, FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};

use super::v1;
use crate::disk::{self, ProcessId};

// A process on another host cannot be asked whether it lives, so it is taken for dead after a time.

/// How long a process may use a generation. Few queues let a job run longer.
const LONGEST_JOB: Duration = Duration::from_secs(30 * 24 * 3600);
/// How long a process may take to build a generation.
const LONGEST_BUILD: Duration = Duration::from_secs(24 * 3600);
/// How long a process may take between sealing a generation and swapping the link to it.
const LONGEST_SWAP: Duration = Duration::from_secs(60);

/// Shell scripts take the descriptors up to 9 for themselves, whether they are open or not.
const LOWEST_LOCK_DESCRIPTOR: i32 = 10;

/// Keeps the generation from being removed while this process lives, also after `exec`.
pub fn hold(generation: &Path) {
    let users = v1::users_folder(generation);
    let _ = std::fs::create_dir(&users);
    if std::fs::write(users.join(ProcessId::current().to_string()), "").is_err() {
        // A user who may only read the environment can still run in it.
        let _ = lock(generation);
    }
}

/// A lock needs no right to write. It comes second, since not every file system has locks.
fn lock(generation: &Path) -> io::Result<()> {
    let file = File::open(v1::state_file(generation))?;
    flock(&file, FlockOperation::NonBlockingLockShared)?;
    let descriptor = fcntl_dupfd_cloexec(&file, LOWEST_LOCK_DESCRIPTOR)?;
    fcntl_setfd(&descriptor, FdFlags::empty())?;
    let _open_until_exit = descriptor.into_raw_fd();
    Ok(())
}

/// Does a process that could leave no marker hold the generation?
pub fn is_locked(generation: &Path) -> bool {
    let path = v1::state_file(generation);
    // NFS grants an exclusive lock only on a file that is open for writing.
    let writable = File::options().write(true).open(&path);
    match writable.or_else(|_| File::open(&path)) {
        Ok(file) => flock(file, FlockOperation::NonBlockingLockExclusive) == Err(Errno::WOULDBLOCK),
        Err(error) => !is_absent(&error),
    }
}

/// Has another process that still runs left a marker? This removes all the other markers.
pub fn is_marked(generation: &Path) -> bool {
    let markers = match std::fs::read_dir(v1::users_folder(generation)) {
        Ok(markers) => markers,
        Err(error) => return error.kind() != io::ErrorKind::NotFound,
    };
    let mut is_marked = false;
    for marker in markers {
        match marker.map(|marker| marker.path()) {
            Ok(marker) if is_stale(&marker) => drop(std::fs::remove_file(marker)),
            _ => is_marked = true,
        }
    }
    is_marked
}

fn is_stale(marker: &Path) -> bool {
    let user = disk::file_name(marker).parse();
    user.is_ok_and(|user| !may_be_running(&user, marker, LONGEST_JOB))
}

/// Is another process still at work on it?
pub fn is_being_built(generation: &Path, builder: &ProcessId) -> bool {
    let timeout = if v1::state_file(generation).exists() {
        LONGEST_SWAP
    } else {
        LONGEST_BUILD
    };
    may_be_running(builder, generation, timeout)
}

/// False for this process, which is done with a generation when it asks.
fn may_be_running(process: &ProcessId, its_file: &Path, timeout: Duration) -> bool {
    let is_recent = || disk::age(its_file).is_none_or(|age| age <= timeout);
    process != ProcessId::current() && process.is_alive().unwrap_or_else(is_recent)
}

/// Does the error show that there is no such file? Any other leaves that open.
pub fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::testing::Sandbox;

    #[test]
    fn markers_that_cannot_be_listed_count_as_a_user() {
        let sandbox = Sandbox::new();
        assert!(!is_marked(&sandbox.root));
        sandbox.write("gpuenv/.users", "no folder");
        assert!(is_marked(&sandbox.root));
    }

    #[test]
    fn a_process_that_can_leave_no_marker_holds_a_lock() {
        let sandbox = Sandbox::new();
        sandbox.write("gpuenv/state.json", "");
        sandbox.write("gpuenv/.users", "no folder");
        hold(&sandbox.root);
        assert!(is_locked(&sandbox.root));
    }
}
