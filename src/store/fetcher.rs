//! Gets wheels into the store: the largest first, on every core, and each by one process only.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::io::BufRead;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use tokio::sync::Semaphore;

use super::entry::StoreEntry;
use super::pending::{Hashed, PendingWheel};
use super::request::DownloadRequest;
use super::unpack::unpack;
use super::v1;
use super::wheels::WheelStore;
use crate::disk::{self, Lease, TempPath};
use crate::error::Result;
use crate::net::Client;
use crate::progress::Progress;
use crate::wheel::CentralDirectory;

/// How often to look whether another process has finished a wheel.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub struct WheelFetcher<'a> {
    pub store: &'a WheelStore,
    pub client: &'a Client,
    pub progress: &'a Arc<dyn Progress>,
}

/// This process's right to fetch the request with this index.
struct Claim {
    index: usize,
    _lease: Lease,
}

struct QueuedWheel<'a> {
    claim: Claim,
    wheel: PendingWheel<'a>,
}

struct FetchedWheel {
    index: usize,
    entry: StoreEntry,
}

impl WheelFetcher<'_> {
    pub fn fetch(&self, requests: &[DownloadRequest]) -> Result<Vec<StoreEntry>> {
        self.store.own.remove_stale_temp_files();
        let mut entries: Vec<Option<StoreEntry>> = vec![None; requests.len()];
        let mut missing: Vec<usize> = (0..requests.len()).collect();
        missing.sort_by_key(|&index| Reverse(requests[index].size));
        let mut has_announced_wait = false;
        while !missing.is_empty() {
            let claims = self.find_or_claim(requests, &missing, &mut entries)?;
            if !claims.is_empty() {
                let fetched = self.fetch_claimed(requests, claims);
                self.progress.end();
                for wheel in fetched? {
                    entries[wheel.index] = Some(wheel.entry);
                }
            } else if entries.iter().any(Option::is_none) {
                if !has_announced_wait {
                    self.progress
                        .note("Waiting for another gpuenv, which is fetching the same wheels");
                    has_announced_wait = true;
                }
                thread::sleep(POLL_INTERVAL);
            }
            missing.retain(|&index| entries[index].is_none());
        }
        Ok(entries.into_iter().flatten().collect())
    }

    pub fn stream<T>(
        &self,
        request: &DownloadRequest,
        consume: impl Fn(&CentralDirectory, &mut dyn BufRead) -> Result<T>,
    ) -> Result<Hashed<T>> {
        // Partial files in a folder of their own need no lease.
        let folder = TempPath::folder(&self.store.own.partial())?;
        self.progress.begin(1, request.size.unwrap_or(0));
        let mut wheels =
            PendingWheel::start_all(self.client, &[request], folder.path(), self.progress)?;
        let outcome = wheels.remove(0).read(self.client, self.progress, consume);
        self.progress.end();
        outcome
    }

    /// Fills in the `entries` that the store has, and claims those of the rest that no other
    /// process is fetching.
    fn find_or_claim(
        &self,
        requests: &[DownloadRequest],
        missing: &[usize],
        entries: &mut [Option<StoreEntry>],
    ) -> Result<Vec<Claim>> {
        let partial = self.store.own.partial();
        let mut claims = Vec::new();
        for &index in missing {
            let request = &requests[index];
            let lease = Lease::try_take(&request.partial_path(&partial, v1::LEASE_EXTENSION))?;
            // Looking after taking the lease catches a wheel that its last holder finished.
            entries[index] = request
                .sha256
                .and_then(|sha256| self.store.find_intact(sha256));
            if entries[index].is_none()
                && let Some(lease) = lease
            {
                claims.push(Claim {
                    index,
                    _lease: lease,
                });
            }
        }
        Ok(claims)
    }

    fn fetch_claimed(
        &self,
        requests: &[DownloadRequest],
        claims: Vec<Claim>,
    ) -> Result<Vec<FetchedWheel>> {
        let claimed: Vec<_> = claims.iter().map(|claim| &requests[claim.index]).collect();
        let total_size = claimed.iter().filter_map(|request| request.size).sum();
        self.progress.begin(claimed.len(), total_size);
        let partial = self.store.own.partial();
        let wheels = PendingWheel::start_all(self.client, &claimed, &partial, self.progress)?;
        self.ensure_room(&wheels)?;

        let queue = claims.into_iter().zip(wheels);
        self.store_all(
            queue
                .map(|(claim, wheel)| QueuedWheel { claim, wheel })
                .collect(),
        )
    }

    fn ensure_room(&self, wheels: &[PendingWheel]) -> Result<()> {
        let mut bytes = 0;
        let mut files = 0;
        for wheel in wheels {
            let footprint = wheel.footprint();
            bytes += footprint.bytes;
            files += footprint.files;
        }
        disk::ensure_room(self.store.own.root(), bytes, files, "GPUENV_CACHE_DIR")
    }

    /// The first failure stops the wheels that are still queued, and is the one that is returned.
    fn store_all(&self, queue: VecDeque<QueuedWheel>) -> Result<Vec<FetchedWheel>> {
        let threads = disk::workers().min(queue.len());
        let queue = Mutex::new(queue);
        let outcomes = Mutex::new(Vec::new());
        let stopped_workers = Semaphore::new(0);
        let work = || {
            let _signal = SignalOnDrop(&stopped_workers);
            self.drain_queue(&queue, &outcomes);
        };
        // This thread drives the network while the others inflate. Alone, it does both in turn.
        disk::with_workers(threads, work, |started| {
            if started == 0 {
                work();
            } else {
                let _ = self
                    .client
                    .block_on(stopped_workers.acquire_many(started as u32));
            }
        });
        let outcomes = outcomes
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        outcomes.into_iter().collect()
    }

    fn drain_queue(
        &self,
        queue: &Mutex<VecDeque<QueuedWheel>>,
        outcomes: &Mutex<Vec<Result<FetchedWheel>>>,
    ) {
        loop {
            let Some(QueuedWheel { claim, wheel }) = lock(queue).pop_front() else {
                return;
            };
            let outcome = self.store_one(wheel);
            if outcome.is_err() {
                lock(queue).clear();
            }
            let index = claim.index;
            lock(outcomes).push(outcome.map(|entry| FetchedWheel { index, entry }));
            // Only now may another process take the lease: it will find the entry.
            drop(claim);
        }
    }

    fn store_one(&self, wheel: PendingWheel) -> Result<StoreEntry> {
        let name = &wheel.request.name;
        let parent = self.store.own.wheels();
        let unpacked = wheel.read(self.client, self.progress, |directory, source| {
            unpack(source, directory, &parent)
        })?;
        self.progress.detail(&format!("Stored {name}"));
        self.store.insert(name, unpacked.sha256, unpacked.value)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Tells the thread that drives the network that a worker has stopped, even by a panic.
struct SignalOnDrop<'a>(&'a Semaphore);

impl Drop for SignalOnDrop<'_> {
    fn drop(&mut self) {
        self.0.add_permits(1);
    }
}
