//! Leases: files by which a process claims some work, so that others keep off it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::expiry::{Holder, LeaseState};
use super::renewal::Renewal;
use super::{ProcessId, remove, touch};
use crate::error::{Error, ErrorCode, Result};

/// Added to a lease's name, for the lease on removing it once it has expired.
const TAKEOVER_EXTENSION: &str = "takeover";

/// A claim that is renewed in the background until it is dropped.
///
/// It is not a lock: a process that is suspended loses it. So call [`Self::check`] just before a
/// step that would harm another holder's work.
pub struct Lease {
    path: PathBuf,
    _renewal: Renewal,
}

impl Lease {
    /// How long to wait before trying again for a lease that is held.
    pub const POLL: Duration = Duration::from_millis(50);

    /// `None` while another process has it.
    pub fn try_take(path: &Path) -> io::Result<Option<Self>> {
        fs_err::create_dir_all(path.parent().unwrap_or(path))?;
        if let Some(lease) = Self::create(path)? {
            return Ok(Some(lease));
        }
        match LeaseState::read(path)? {
            Some(state) if state.has_expired(path) => Self::take_over(path, &state),
            Some(_) => Ok(None),
            None => Self::create(path),
        }
    }

    /// Waits for the lease. Calls `on_wait` once, if it is not free at first.
    pub fn take(path: &Path, on_wait: impl FnOnce()) -> io::Result<Self> {
        if let Some(lease) = Self::try_take(path)? {
            return Ok(lease);
        }
        on_wait();
        loop {
            std::thread::sleep(Self::POLL);
            if let Some(lease) = Self::try_take(path)? {
                return Ok(lease);
            }
        }
    }

    /// Fails with `lease-lost` unless the lease is still this process's, for a whole term more.
    pub fn check(&self) -> Result<()> {
        touch(&self.path);
        if self.is_held()? {
            return Ok(());
        }
        let message = format!(
            "another gpuenv took over while this one was suspended: the lease {} is lost",
            self.path.display()
        );
        Err(Error::system(ErrorCode::LeaseLost, message).hint("run the command again"))
    }

    fn is_held(&self) -> io::Result<bool> {
        let this_process = Holder::Process(ProcessId::current().clone());
        Ok(LeaseState::read(&self.path)?.is_some_and(|state| state.holder == this_process))
    }

    /// `None` if the file exists.
    fn create(path: &Path) -> io::Result<Option<Self>> {
        let mut options = fs_err::OpenOptions::new();
        let mut file = match options.write(true).create_new(true).open(path) {
            Ok(file) => file,
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(None),
            Err(error) => return Err(error),
        };
        if let Err(error) = file.write_all(ProcessId::current().to_string().as_bytes()) {
            let _ = remove(path);
            return Err(error);
        }
        Ok(Some(Self {
            path: path.to_owned(),
            _renewal: Renewal::start(path)?,
        }))
    }

    /// Of two processes that both found the lease expired, the slower would remove the faster's new
    /// one. So removing it takes a lease of its own, and a second look.
    fn take_over(path: &Path, expired: &LeaseState) -> io::Result<Option<Self>> {
        let Some(_takeover) = Self::try_take(&path.with_added_extension(TAKEOVER_EXTENSION))?
        else {
            return Ok(None);
        };
        if LeaseState::read(path)?.as_ref() == Some(expired) {
            remove(path)?;
        }
        Self::create(path)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // Another process may have taken it over.
        if self.is_held().unwrap_or(false) {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::time::SystemTime;

    use super::*;
    use crate::disk::children;

    const OTHER_HOST: &str = "elsewhere-12-34";

    fn write_expired(path: &Path) {
        let mut file = std::fs::File::create(path).unwrap();
        file.write_all(OTHER_HOST.as_bytes()).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }

    #[test]
    fn a_lease_is_held_until_it_is_dropped() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("lease");
        let lease = Lease::try_take(&path).unwrap();
        assert!(Lease::try_take(&path).unwrap().is_none());
        drop(lease);
        assert!(Lease::try_take(&path).unwrap().is_some());
    }

    #[test]
    fn of_many_that_find_a_lease_expired_one_gets_it() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("lease");
        for _ in 0..100 {
            write_expired(&path);
            let start = Barrier::new(8);
            let contend = || {
                start.wait();
                Lease::try_take(&path).unwrap()
            };
            let leases = std::thread::scope(|scope| {
                let threads = [(); 8].map(|()| scope.spawn(contend));
                threads.map(|thread| thread.join().unwrap())
            });
            assert_eq!(leases.iter().flatten().count(), 1);
        }
    }

    #[test]
    fn a_process_that_died_while_taking_over_is_no_obstacle() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("lease");
        write_expired(&path);
        write_expired(&root.path().join("lease.takeover"));
        assert!(Lease::try_take(&path).unwrap().is_some());
        assert!(children(root.path()).is_empty());
    }

    #[test]
    fn a_lease_that_was_taken_over_fails_its_check_and_leaves_the_file() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("lease");
        let lease = Lease::take(&path, || ()).unwrap();
        fs_err::write(&path, OTHER_HOST).unwrap();
        assert_eq!(lease.check().unwrap_err().code, ErrorCode::LeaseLost);
        drop(lease);
        assert!(path.exists());
    }

    #[test]
    fn a_lease_that_was_taken_over_and_given_up_is_lost_too() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("lease");
        let lease = Lease::take(&path, || ()).unwrap();
        remove(&path).unwrap();
        assert_eq!(lease.check().unwrap_err().code, ErrorCode::LeaseLost);
    }

    #[test]
    fn a_waiter_is_told_to_wait_and_gets_the_lease_once_it_is_free() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("lease");
        let mut held = Lease::try_take(&path).unwrap();
        let lease = Lease::take(&path, || held = None).unwrap();
        assert!(held.is_none());
        assert!(lease.check().is_ok());
    }
}
