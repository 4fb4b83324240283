//! Leases: files by which a process claims some work, so that others need not do it too.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{ProcessId, age, discard, remove, touch};

/// A lease that has not been renewed for this long may be taken over.
const TERM: Duration = Duration::from_secs(60);
const RENEWAL_INTERVAL: Duration = Duration::from_secs(10);
/// A lease that names no holder after this long was made by a process that was killed at once.
const UNSIGNED_TERM: Duration = Duration::from_secs(2);
/// One attempt may find an expired lease and remove it, and the next take its place.
const ATTEMPTS: usize = 2;

/// A claim that lasts until it is dropped. It is not a lock: it only saves work, and two holders at
/// once must do no harm.
pub struct Lease {
    path: PathBuf,
}

impl Lease {
    /// How long to wait before trying again for a lease that is held.
    pub const POLL: Duration = Duration::from_millis(50);

    /// `None` while another process has it.
    pub fn try_take(path: &Path) -> io::Result<Option<Self>> {
        fs_err::create_dir_all(path.parent().unwrap_or(path))?;
        let mut options = fs_err::OpenOptions::new();
        options.write(true).create_new(true);
        for _ in 0..ATTEMPTS {
            match options.open(path) {
                Ok(file) => return Self::sign(file, path).map(Some),
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                Err(_) if has_expired(path) => discard(path)?,
                Err(_) => break,
            }
        }
        Ok(None)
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

    /// Renews the leases at `paths` until the future is dropped.
    pub async fn keep_alive(paths: Vec<PathBuf>) {
        loop {
            tokio::time::sleep(RENEWAL_INTERVAL).await;
            for path in &paths {
                touch(path);
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes this process's id into the new lease file.
    fn sign(mut file: fs_err::File, path: &Path) -> io::Result<Self> {
        if let Err(error) = file.write_all(ProcessId::current().to_string().as_bytes()) {
            let _ = remove(path);
            return Err(error);
        }
        Ok(Self {
            path: path.to_owned(),
        })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // Another process may have taken it over.
        if holder(&self.path).as_ref() == Some(ProcessId::current()) {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

fn holder(path: &Path) -> Option<ProcessId> {
    std::fs::read_to_string(path).ok()?.parse().ok()
}

fn has_expired(path: &Path) -> bool {
    let is_older_than = |limit| age(path).is_some_and(|age| age > limit);
    match holder(path) {
        Some(holder) => holder.is_alive() == Some(false) || is_older_than(TERM),
        None => is_older_than(UNSIGNED_TERM),
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    const OTHER_HOST: &str = "elsewhere-12-34";

    /// Can a lease be taken over whose file holds `contents`, and was last renewed at this time?
    fn can_take_over(contents: &str, renewed: SystemTime) -> bool {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("lease");
        let mut file = std::fs::File::create(&path).unwrap();
        file.write_all(contents.as_bytes()).unwrap();
        file.set_modified(renewed).unwrap();
        Lease::try_take(&path).unwrap().is_some()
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
    fn another_hosts_lease_is_taken_over_only_after_its_term() {
        assert!(!can_take_over(OTHER_HOST, SystemTime::now()));
        assert!(can_take_over(OTHER_HOST, SystemTime::now() - 2 * TERM));
    }

    #[test]
    fn an_unsigned_lease_is_taken_over_before_the_full_term() {
        assert!(can_take_over("", SystemTime::now() - 2 * UNSIGNED_TERM));
    }

    #[test]
    fn dropping_a_lease_that_was_taken_over_leaves_its_file() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("lease");
        let lease = Lease::try_take(&path).unwrap();
        fs_err::write(&path, OTHER_HOST).unwrap();
        drop(lease);
        assert!(path.exists());
    }

    #[test]
    fn a_waiter_is_told_to_wait_and_gets_the_lease_once_it_is_free() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("lease");
        let mut held = Lease::try_take(&path).unwrap();
        let _lease = Lease::take(&path, || held = None).unwrap();
        assert!(held.is_none());
        assert_eq!(holder(&path).as_ref(), Some(ProcessId::current()));
    }
}
