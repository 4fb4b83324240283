//! [`Store`], through which the rest of gpuenv uses a cache folder.

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::archives::{self, StoredArchive};
use super::busy;
use super::contents::WheelContents;
use super::entry::StoreEntry;
use super::fetcher::WheelFetcher;
use super::layout::CacheLayout;
use super::pending::Hashed;
use super::prune::{PruneScope, Pruned, prune};
use super::request::DownloadRequest;
use super::verify::{Verified, verify};
use super::wheels::{StoreLookup, WheelStore};
use crate::disk::LastingFolder;
use crate::error::Result;
use crate::model::Sha256;
use crate::net::Client;
use crate::progress::Progress;
use crate::wheel::CentralDirectory;

pub struct Store {
    wheels: WheelStore,
}

impl Store {
    /// `shared` are read-only caches of a site or lab, whose wheels are used first.
    pub fn new(root: &Path, shared: &[PathBuf]) -> Self {
        let wheels = WheelStore {
            own: CacheLayout::new(root),
            shared: shared.iter().map(|root| CacheLayout::new(root)).collect(),
            distrusted: Default::default(),
        };
        Self { wheels }
    }

    pub fn root(&self) -> &Path {
        self.layout().root()
    }

    /// Looks for a wheel, and checks that each of its files is as it was stored.
    pub fn find(&self, sha256: Sha256) -> StoreLookup {
        self.wheels.find(sha256)
    }

    /// Reads every byte of a wheel, so that [`Self::find`] gives no copy of it that is damaged.
    pub fn recheck(&self, sha256: Sha256) -> Result<()> {
        self.wheels.recheck(sha256)
    }

    /// What a stored wheel holds, unchecked.
    pub fn contents(&self, sha256: Sha256) -> Option<WheelContents> {
        self.wheels.contents(sha256)
    }

    /// The entries for `requests`, in order. What is missing or damaged is fetched. If a wheel
    /// fails to download or unpack, the error's `file` names it.
    pub fn fetch(
        &self,
        client: &Client,
        requests: &[DownloadRequest],
        progress: &Arc<dyn Progress>,
    ) -> Result<Vec<StoreEntry>> {
        self.fetcher(client, progress).fetch(requests)
    }

    /// Gives a wheel to `consume` as it streams by, and stores nothing.
    pub fn stream_wheel<T>(
        &self,
        client: &Client,
        request: &DownloadRequest,
        progress: &Arc<dyn Progress>,
        consume: impl Fn(&CentralDirectory, &mut dyn BufRead) -> Result<T>,
    ) -> Result<Hashed<T>> {
        self.fetcher(client, progress).stream(request, consume)
    }

    /// Is an archive with this hash stored? This reads all of it.
    pub fn has_archive(&self, sha256: Sha256) -> bool {
        archives::find(self.layout(), sha256).is_some()
    }

    /// A file that is kept as it is, and downloaded if need be.
    pub fn fetch_archive(
        &self,
        client: &Client,
        request: &DownloadRequest,
        progress: &Arc<dyn Progress>,
    ) -> Result<StoredArchive> {
        archives::fetch(self.layout(), client, request, progress)
    }

    /// The folders that may hold unpacked conda packages: this cache's own, and then the shared ones.
    pub fn tool_folders(&self) -> (PathBuf, Vec<PathBuf>) {
        let shared = self.wheels.shared.iter().map(CacheLayout::tools);
        (self.layout().tools(), shared.collect())
    }

    /// Keeps `cache prune` off the entries that this process uses, until the result is dropped.
    pub fn mark_busy(&self) -> Option<LastingFolder> {
        busy::mark(self.layout()).ok()
    }

    /// Clears what killed processes left, apart from downloads that can be resumed.
    pub fn remove_stale_temp_files(&self) {
        self.layout().remove_stale_temp_files();
    }

    pub fn prune_cache(&self, scope: PruneScope) -> Result<Pruned> {
        prune(self.layout(), scope)
    }

    /// Reads every stored wheel, and throws out those that are damaged.
    pub fn verify(&self) -> Result<Verified> {
        verify(self.layout())
    }

    fn layout(&self) -> &CacheLayout {
        &self.wheels.own
    }

    fn fetcher<'a>(
        &'a self,
        client: &'a Client,
        progress: &'a Arc<dyn Progress>,
    ) -> WheelFetcher<'a> {
        WheelFetcher {
            store: &self.wheels,
            client,
            progress,
        }
    }
}
