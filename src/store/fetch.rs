//! Getting wheels into the store: the largest first, on every core, and each by one process only.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::sync::Semaphore;

use super::incoming::Incoming;
use super::{DownloadRequest, Store, StoreEntry, StoreLookup, WheelContents};
use crate::disk::{self, Lease, TempPath};
use crate::error::Result;
use crate::model::{PackageRules, Sha256};
use crate::net::Client;
use crate::progress::Progress;
use crate::wheel::Scan;

impl Store {
    /// The entries of `wanted`, in order. What is missing or damaged is fetched.
    pub fn fetch(
        &self,
        client: &Client,
        wanted: &[DownloadRequest],
        progress: &Arc<dyn Progress>,
    ) -> Result<Vec<StoreEntry>> {
        self.remove_stale_temp_files();
        let mut entries: Vec<Option<StoreEntry>> = vec![None; wanted.len()];
        let mut order: Vec<usize> = (0..wanted.len()).collect();
        order.sort_by_key(|&index| std::cmp::Reverse(wanted[index].size));
        let mut told = false;
        while !order.is_empty() {
            let mut mine = Vec::new();
            for &index in &order {
                let found = || match self.find(wanted[index].sha256?) {
                    StoreLookup::Whole(entry) => Some(entry),
                    _ => None,
                };
                // Looking after taking the lease catches a wheel that its last holder finished.
                let lease = Lease::try_take(
                    &self
                        .partial()
                        .join(format!("{}.lease", wanted[index].key())),
                )?;
                entries[index] = found();
                mine.extend(
                    lease
                        .filter(|_| entries[index].is_none())
                        .map(|lease| (index, lease)),
                );
            }
            if !mine.is_empty() {
                let fetched = self.fetch_leased(client, wanted, mine, progress);
                progress.end();
                fetched?
                    .into_iter()
                    .for_each(|(index, entry)| entries[index] = Some(entry));
            } else if entries.iter().any(Option::is_none) {
                if !std::mem::replace(&mut told, true) {
                    progress.note("Waiting for another gpuenv, which is fetching the same wheels");
                }
                std::thread::sleep(Lease::POLL * 4);
            }
            order.retain(|&index| entries[index].is_none());
        }
        Ok(entries.into_iter().flatten().collect())
    }

    fn fetch_leased(
        &self,
        client: &Client,
        wanted: &[DownloadRequest],
        mine: Vec<(usize, Lease)>,
        progress: &Arc<dyn Progress>,
    ) -> Result<Vec<(usize, StoreEntry)>> {
        let leases: Vec<_> = mine
            .iter()
            .map(|(_, lease)| lease.path().to_owned())
            .collect();
        let _renewal = client.spawn(Lease::keep_alive(leases));
        let files: Vec<_> = mine.iter().map(|(index, _)| &wanted[*index]).collect();
        progress.begin(files.len(), files.iter().filter_map(|file| file.size).sum());
        let incoming = Incoming::start(client, &files, &self.partial(), progress)?;
        let (bytes, count) = incoming
            .iter()
            .map(Incoming::footprint)
            .fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
        disk::ensure_room(&self.root, bytes, count, "GPUENV_CACHE_DIR")?;

        let queue = Mutex::new(mine.into_iter().zip(incoming).collect::<VecDeque<_>>());
        let results = Mutex::new(Vec::new());
        let finished = Semaphore::new(0);
        let work = || {
            let _signal = Signal(&finished);
            while let Some(((index, _lease), incoming)) =
                queue.lock().ok().and_then(|mut queue| queue.pop_front())
            {
                let result = self
                    .take_in(client, incoming, progress)
                    .map(|entry| (index, entry));
                if let (Err(_), Ok(mut queue)) = (&result, queue.lock()) {
                    queue.clear();
                }
                results
                    .lock()
                    .unwrap_or_else(|poisoned| poisoned.into_inner())
                    .push(result);
            }
        };
        // This thread drives the network while the others inflate. Without any, it does both in turn.
        disk::with_workers(
            disk::workers().min(files.len()),
            work,
            |started| match started {
                0 => work(),
                _ => drop(client.block_on(finished.acquire_many(started as u32))),
            },
        );
        results
            .into_inner()
            .unwrap_or_else(|poisoned| poisoned.into_inner())
            .into_iter()
            .collect()
    }

    fn take_in(
        &self,
        client: &Client,
        incoming: Incoming,
        progress: &Arc<dyn Progress>,
    ) -> Result<StoreEntry> {
        let (wheels, name) = (Self::wheels(&self.root), &incoming.wanted.name);
        let ((scratch, mut contents), sha256) =
            incoming.read(client, progress, |directory, source| {
                let scratch = TempPath::folder(&wheels)?;
                let contents =
                    WheelContents::unpack(name, source, directory, &scratch.path().join("files"))?;
                Ok((scratch, contents))
            })?;
        contents.sha256 = sha256;
        progress.detail(&format!("Stored {name}"));
        fs_err::write(
            scratch.path().join(WheelContents::FILE),
            serde_json::to_vec(&contents).map_err(std::io::Error::from)?,
        )?;
        let folder = wheels.join(sha256.to_string());
        if fs_err::rename(scratch.path(), &folder).is_err() {
            // Another process was quicker, or the hash was not known before.
            if let StoreLookup::Whole(entry) = self.find(sha256) {
                return Ok(entry);
            }
            fs_err::rename(scratch.path(), &folder)?;
        }
        Ok(StoreEntry { folder, contents })
    }

    /// Scans a wheel as it streams by, and stores nothing.
    pub fn scan(
        &self,
        client: &Client,
        wanted: &DownloadRequest,
        rules: &PackageRules,
        progress: &Arc<dyn Progress>,
    ) -> Result<(Scan, Sha256)> {
        let scratch = TempPath::folder(&self.partial())?;
        progress.begin(1, wanted.size.unwrap_or(0));
        let incoming = Incoming::start(client, &[wanted], scratch.path(), progress)?.remove(0);
        let scanned = incoming.read(client, progress, |directory, source| {
            Scan::from_stream(source, directory, rules)
        });
        progress.end();
        scanned
    }
}

/// Tells the leading thread that a worker has stopped, however it did.
struct Signal<'a>(&'a Semaphore);

impl Drop for Signal<'_> {
    fn drop(&mut self) {
        self.0.add_permits(1);
    }
}
