//! [`Registry`], which answers the resolver's and the installer's questions about the indexes.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use tokio::time::timeout;
use url::Url;

use super::cache::{FileKey, MetadataCache, RawMetadata};
use super::digest::{FileDigest, fetch_digest};
use super::known::known_builds;
use super::lister::{Lister, Scope};
use super::listing::Builds;
use super::locate::{CachePolicy, LockedFile, locate};
use super::metadata::{FetchedMetadata, MetadataFetcher, Probe};
use super::once_map::{InFlight, OnceMap};
use crate::catalog::Catalog;
use crate::error::Result;
use crate::model::{Build, Facts, File, Indexes, Metadata, PackageName, Platform, Sha256};
use crate::net::{Client, PageCache};
use crate::progress::Progress;
use crate::store::{CacheLayout, DownloadRequest, Store, StoreEntry};
use crate::wheel;

pub struct Registry<'a> {
    client: &'a Client,
    store: &'a Store,
    catalog: &'a Catalog,
    progress: &'a Arc<dyn Progress>,
    lister: Arc<Lister>,
    fetcher: Arc<MetadataFetcher>,
    in_flight: Arc<InFlight>,
    builds: OnceMap<(PackageName, Scope), Result<Builds>>,
    metadata: OnceMap<(Url, Probe), Result<Option<FetchedMetadata>>>,
    has_warned: Cell<bool>,
}

impl<'a> Registry<'a> {
    pub fn new(
        client: &'a Client,
        store: &'a Store,
        catalog: &'a Catalog,
        indexes: Indexes,
        cache: &Path,
        progress: &'a Arc<dyn Progress>,
    ) -> Self {
        let layout = CacheLayout::new(cache);
        let lister = Lister {
            http: client.http.clone(),
            pages: PageCache::new(client.http.clone(), layout.pages()),
            indexes,
            // A catalog that cannot be read fails at its first use.
            prebuilt: catalog
                .rules()
                .map(|rules| rules.prebuilt.clone())
                .unwrap_or_default(),
            prebuilt_pages: Default::default(),
        };
        let fetcher = MetadataFetcher {
            http: client.http.clone(),
            cache: MetadataCache::new(client.http.clone(), layout.metadata()),
        };
        let in_flight = Arc::new(InFlight::default());
        Self {
            client,
            store,
            catalog,
            progress,
            lister: Arc::new(lister),
            fetcher: Arc::new(fetcher),
            builds: OnceMap::new(in_flight.clone()),
            metadata: OnceMap::new(in_flight.clone()),
            in_flight,
            has_warned: Cell::new(false),
        }
    }

    pub fn indexes(&self) -> &Indexes {
        &self.lister.indexes
    }

    pub fn progress(&self) -> &dyn Progress {
        self.progress.as_ref()
    }

    /// Blocks until one more answer has arrived, if any is on its way.
    pub fn wait(&self) {
        self.client.block_on(self.in_flight.wait_for_one());
    }

    /// Calls `poll` again after each answer that arrives, until it is ready.
    pub fn until_ready<T>(&self, mut poll: impl FnMut() -> Poll<T>) -> T {
        loop {
            match poll() {
                Poll::Ready(value) => return value,
                Poll::Pending => self.wait(),
            }
        }
    }

    /// Like [`Self::until_ready`], but `None` once no answer at all has come for `patience`.
    pub fn until_ready_within<T>(
        &self,
        patience: Duration,
        mut poll: impl FnMut() -> Poll<T>,
    ) -> Option<T> {
        loop {
            if let Poll::Ready(value) = poll() {
                return Some(value);
            }
            let answer = async { timeout(patience, self.in_flight.wait_for_one()).await };
            self.client.block_on(answer).ok()?;
        }
    }

    pub fn builds(&self, name: &PackageName, scope: Scope) -> Result<Builds> {
        self.until_ready(|| self.poll_builds(name, scope.clone()))
    }

    pub fn poll_builds(&self, name: &PackageName, scope: Scope) -> Poll<Result<Builds>> {
        self.builds
            .poll(self.client, (name.clone(), scope.clone()), || {
                self.warn_of_other_tools();
                let lister = self.lister.clone();
                let name = name.clone();
                let known = known_builds(self.catalog, &name, &scope);
                async move { lister.builds(&name, &scope, &known?).await }
            })
    }

    /// `None` when only a download can tell.
    pub fn wheel_metadata(
        &self,
        build: &Build,
        file: &Arc<File>,
        probe: Probe,
    ) -> Result<Option<FetchedMetadata>> {
        self.until_ready(|| self.poll_wheel_metadata(build, file, probe))
    }

    /// `None` when only a download can tell.
    pub fn poll_wheel_metadata(
        &self,
        build: &Build,
        file: &Arc<File>,
        probe: Probe,
    ) -> Poll<Result<Option<FetchedMetadata>>> {
        let rules = self.catalog.rules()?.for_package(&build.name);
        self.metadata.poll(self.client, (file.url(), probe), || {
            let fetcher = self.fetcher.clone();
            let file = file.clone();
            let name = build.name.clone();
            let rules = rules.clone();
            async move {
                let fetched = fetcher.fetch(&file, &name, &rules, probe).await;
                fetched.map_err(|error| error.about(&file.name))
            }
        })
    }

    /// A wheel's `METADATA` without its long description. `None` when only a download can tell.
    pub fn headers(&self, build: &Build, file: &Arc<File>) -> Result<Option<Arc<str>>> {
        if let Some(fetched) = self.wheel_metadata(build, file, Probe::Skip)? {
            return Ok(Some(fetched.headers));
        }
        // It may have been downloaded since the server was asked.
        let cache = &self.fetcher.cache;
        let key = self.client.block_on(cache.key(file))?;
        Ok(cache.metadata(key, &[]).map(|raw| raw.headers.into()))
    }

    /// The metadata of the wheel with this hash, if the cache has it. This makes no request.
    pub fn cached_metadata(&self, name: &PackageName, sha256: Sha256) -> Option<Metadata> {
        let rules = self.catalog.rules().ok()?.for_package(name);
        let record_paths: Vec<_> = rules.record.files().map(str::to_owned).collect();
        let cache = &self.fetcher.cache;
        let key = FileKey::of(sha256);
        let raw = cache
            .metadata(key, &[])
            .or_else(|| cache.metadata(key, &record_paths))?;
        wheel::parse_metadata(raw.headers.as_bytes(), name).ok()
    }

    pub fn file_digest(&self, file: &File) -> Result<FileDigest> {
        self.client.block_on(self.fetch_digest(file))
    }

    /// The digests of `files` in their order, fetched side by side.
    pub fn file_digests(&self, files: &[&File]) -> Result<Vec<FileDigest>> {
        let fetches = files.iter().map(|file| self.fetch_digest(file));
        self.client
            .block_on(join_all(fetches))
            .into_iter()
            .collect()
    }

    /// Would getting this wheel take a request, while none may be made?
    pub fn is_out_of_reach(&self, sha256: Sha256) -> bool {
        self.client.http.is_offline() && self.store.contents(sha256).is_none()
    }

    /// Remembers what a download showed of a file that its index gives no hash for.
    pub fn remember_digest(&self, file: &File, sha256: Sha256, size: u64) -> Result<()> {
        let cache = &self.fetcher.cache;
        let key = self.client.block_on(cache.key(file))?;
        cache.save_digest(key, sha256, size);
        Ok(())
    }

    /// Downloads wheels into the store, where an install needs them anyway, and remembers their
    /// digests and metadata.
    pub fn download(&self, files: &[&File]) -> Result<Vec<StoreEntry>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let mut requests = Vec::new();
        for (file, digest) in files.iter().zip(self.file_digests(files)?) {
            requests.push(DownloadRequest {
                sha256: digest.sha256,
                size: digest.size,
                ..DownloadRequest::for_file(file)
            });
        }
        let entries = self.store.fetch(self.client, &requests, self.progress)?;
        let cache = &self.fetcher.cache;
        for (file, entry) in files.iter().zip(&entries) {
            let key = self.client.block_on(cache.key(file))?;
            cache.save_digest(key, entry.contents.sha256, entry.contents.size);
            cache.save_metadata(key, &[], &RawMetadata::new(&entry.metadata()?));
        }
        Ok(entries)
    }

    /// The facts of a stored wheel. The catalog learns them, unless it is plain Python that no rule
    /// cares about.
    pub fn measure(
        &self,
        declared: &Facts,
        file: &File,
        entry: &StoreEntry,
        platform: Platform,
    ) -> Result<Facts> {
        let rules = self.catalog.rules()?;
        let Some(wheel) = &file.wheel else {
            return Ok(declared.clone());
        };
        let package_rules = rules.for_package(&wheel.name);
        let facts = entry
            .scan(package_rules, rules)
            .facts(declared, package_rules, rules);
        if file.is_platform_wheel() || facts.uses_cuda() || package_rules.role.is_some() {
            self.catalog
                .learn(file, entry.contents.sha256, platform, &facts);
        }
        Ok(facts)
    }

    /// Where each locked file is now, or `None` if its index no longer lists it.
    pub fn locate_files(
        &self,
        files: &[LockedFile],
        lookup: CachePolicy,
    ) -> Vec<Result<Option<Arc<File>>>> {
        if !files.is_empty() {
            self.warn_of_other_tools();
        }
        let lookups = files.iter().map(|file| locate(&self.lister, file, lookup));
        self.client.block_on(join_all(lookups))
    }

    /// Like [`Self::locate_files`], for files that the caller can do without. One is `None` too if
    /// its index fails, or once no answer at all has come for `patience`.
    pub fn locate_files_within(
        &self,
        patience: Duration,
        files: &[LockedFile],
    ) -> Vec<Option<Arc<File>>> {
        if !files.is_empty() {
            self.warn_of_other_tools();
        }
        let mut found = vec![None; files.len()];
        let mut lookups = FuturesUnordered::new();
        for (file, slot) in files.iter().zip(&mut found) {
            lookups.push(async move {
                let located = locate(&self.lister, file, CachePolicy::CacheFirst).await;
                *slot = located.ok().flatten();
            });
        }
        self.client.block_on(async move {
            while let Ok(Some(())) = timeout(patience, lookups.next()).await {}
        });
        found
    }

    async fn fetch_digest(&self, file: &File) -> Result<FileDigest> {
        let digest = fetch_digest(&self.client.http, &self.fetcher.cache, file).await;
        digest.map_err(|error| error.about(&file.name))
    }

    /// What uv and pip would do differently matters only once an index is asked.
    fn warn_of_other_tools(&self) {
        if !self.has_warned.replace(true) {
            for warning in &self.indexes().not_followed {
                self.progress.warn(warning);
            }
        }
    }
}
