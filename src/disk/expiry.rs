//! Judges whether a lease's holder has given it up.
//!
//! Hosts' clocks differ, so a file's age alone proves little. A holder renews its lease every few
//! seconds, and so a lease is watched for a change, by this process's own clock.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use super::ProcessId;
use super::renewal::RENEWAL_INTERVAL;

/// A lease that has not been renewed for this long may be taken over.
const TERM: Duration = Duration::from_secs(60);
/// A lease that names no holder after this long was made by a process that was killed at once.
const UNSIGNED_TERM: Duration = Duration::from_secs(2);
/// How long to watch a lease that is past its term by this host's clock.
const WATCH: Duration = RENEWAL_INTERVAL.saturating_mul(2);
/// No difference of clocks explains a greater age. Slurm and Kerberos allow five minutes.
const MAX_CLOCK_SKEW: Duration = Duration::from_secs(10 * 60);
const MAX_LEASE_BYTES: u64 = 256;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Holder {
    Process(ProcessId),
    /// The file names nobody yet.
    Unsigned,
    /// The file is another user's, who lets nobody read it.
    Hidden,
}

/// What a lease's file said at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LeaseState {
    pub holder: Holder,
    renewed: SystemTime,
}

struct Sighting {
    state: LeaseState,
    since: Instant,
}

impl LeaseState {
    /// `None` if there is no such file.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        // Opening it makes NFS ask the server, where a `stat` may be answered from a cache.
        let state = match fs_err::File::open(path) {
            Ok(file) => Self::from_file(file.into_file()),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Self::hidden(path),
            Err(error) => Err(error),
        };
        match state {
            Ok(state) => Ok(Some(state)),
            Err(error) if is_missing(&error) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn from_file(file: File) -> io::Result<Self> {
        let renewed = file.metadata()?.modified()?;
        let mut bytes = Vec::new();
        file.take(MAX_LEASE_BYTES).read_to_end(&mut bytes)?;
        let process = String::from_utf8_lossy(&bytes).parse();
        let holder = process.map_or(Holder::Unsigned, Holder::Process);
        Ok(Self { holder, renewed })
    }

    fn hidden(path: &Path) -> io::Result<Self> {
        Ok(Self {
            holder: Holder::Hidden,
            renewed: fs_err::symlink_metadata(path)?.modified()?,
        })
    }

    /// Has the lease at `path`, which is in this state, expired? Each call adds to the watch on it.
    pub fn has_expired(&self, path: &Path) -> bool {
        self.has_expired_after(self.unchanged_for(path))
    }

    fn has_expired_after(&self, unchanged_for: Duration) -> bool {
        let term = match &self.holder {
            Holder::Process(process) if process.is_alive() == Some(false) => return true,
            Holder::Process(_) | Holder::Hidden => TERM,
            Holder::Unsigned => UNSIGNED_TERM,
        };
        let age = self.renewed.elapsed().unwrap_or_default();
        unchanged_for > term || (age > term && unchanged_for > WATCH) || age > MAX_CLOCK_SKEW
    }

    /// For how long this process has seen the lease at `path` in this state.
    fn unchanged_for(&self, path: &Path) -> Duration {
        static SIGHTINGS: Mutex<BTreeMap<PathBuf, Sighting>> = Mutex::new(BTreeMap::new());
        let mut sightings = SIGHTINGS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(last) = sightings.get(path)
            && last.state == *self
        {
            return last.since.elapsed();
        }
        let sighting = Sighting {
            state: self.clone(),
            since: Instant::now(),
        };
        sightings.insert(path.to_owned(), sighting);
        Duration::ZERO
    }
}

/// NFS calls a file stale that another host has removed.
fn is_missing(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::StaleNetworkFileHandle
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_another_host(renewed: SystemTime) -> LeaseState {
        let holder = Holder::Process("elsewhere-12-34".parse().unwrap());
        LeaseState { holder, renewed }
    }

    #[test]
    fn a_lease_within_its_term_has_not_expired() {
        assert!(!of_another_host(SystemTime::now()).has_expired_after(2 * WATCH));
    }

    #[test]
    fn a_lease_that_looks_old_expires_only_once_it_was_seen_not_to_change() {
        let state = of_another_host(SystemTime::now() - 2 * TERM);
        assert!(!state.has_expired_after(RENEWAL_INTERVAL));
        assert!(state.has_expired_after(2 * WATCH));
    }

    #[test]
    fn a_lease_from_the_future_expires_after_its_term_by_this_hosts_clock() {
        let state = of_another_host(SystemTime::now() + 100 * TERM);
        assert!(!state.has_expired_after(TERM / 2));
        assert!(state.has_expired_after(2 * TERM));
    }

    #[test]
    fn an_unsigned_lease_expires_before_the_full_term_and_a_hidden_one_does_not() {
        let renewed = SystemTime::now();
        let expires = |holder| LeaseState { holder, renewed }.has_expired_after(TERM / 2);
        assert!(expires(Holder::Unsigned));
        assert!(!expires(Holder::Hidden));
    }
}
