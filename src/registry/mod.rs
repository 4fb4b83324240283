//! Index pages, metadata and probes, as candidates for the solver.

mod listing;
mod memo;
mod page;
mod peek;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::task::Poll;

use futures_util::future::join_all;

pub use listing::Builds;
use listing::Lister;
use memo::{Arrivals, OnceMap};
use peek::{Peek, Peeker};

use crate::catalog::Catalog;
use crate::error::Result;
use crate::model::{
    Build, Facts, File, IndexName, Indexes, Metadata, PackageName, Platform, Sha256, Variant,
};
use crate::net::{Client, Freshness};
use crate::progress::Progress;
use crate::store::{DownloadRequest, Store, StoreEntry};
use crate::wheel;

/// Which pages a listing comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    /// The default and the named indexes.
    Ordinary,
    Pytorch {
        nightly: bool,
    },
}

/// A wheel's metadata, and what its record says if it has one.
#[derive(Clone)]
pub struct FetchedMetadata {
    pub metadata: Arc<Metadata>,
    pub probed: Option<Arc<Facts>>,
}

/// Whether to read the files in which a build records its own compiler flags, beside its metadata.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Probe {
    Skip,
    ReadRecord,
}

/// The hash and size of a file, as far as they are known without a download.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileDigest {
    pub sha256: Option<Sha256>,
    pub size: Option<u64>,
}

/// Whether a cached index page may say where a locked file is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lookup {
    CacheFirst,
    Refresh,
}

/// A file as a lock names it.
pub struct LockedFile<'a> {
    pub package: &'a PackageName,
    pub index: &'a IndexName,
    pub file: &'a str,
    pub sha256: Sha256,
}

pub struct Registry<'a> {
    client: &'a Client,
    store: &'a Store,
    catalog: &'a Catalog,
    progress: &'a Arc<dyn Progress>,
    lister: Arc<Lister>,
    peeker: Arc<Peeker>,
    arrived: Arc<Arrivals>,
    listings: OnceMap<(PackageName, Scope), Result<Builds>>,
    peeks: OnceMap<(url::Url, bool), Result<Option<FetchedMetadata>>>,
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
        let arrived = Arc::<Arrivals>::default();
        Self {
            lister: Arc::new(Lister {
                http: client.http.clone(),
                indexes,
                cache: cache.join("pages-v1"),
            }),
            peeker: Arc::new(Peeker {
                http: client.http.clone(),
                cache: cache.join("metadata-v1"),
            }),
            listings: OnceMap::new(&arrived),
            peeks: OnceMap::new(&arrived),
            client,
            store,
            catalog,
            progress,
            arrived,
        }
    }

    pub fn indexes(&self) -> &Indexes {
        &self.lister.indexes
    }

    pub fn is_pinned_to_index(&self, name: &PackageName) -> bool {
        self.lister.tied_to(name).is_some()
    }

    /// Blocks until one more answer has arrived, if any is on its way.
    pub fn wait(&self) {
        self.client.block_on(self.arrived.next());
    }

    pub fn until_ready<T>(&self, mut poll: impl FnMut() -> Poll<T>) -> T {
        loop {
            match poll() {
                Poll::Ready(value) => return value,
                Poll::Pending => self.wait(),
            }
        }
    }

    pub fn poll_builds(&self, name: &PackageName, scope: Scope) -> Poll<Result<Builds>> {
        let fetch = || {
            let (lister, name) = (self.lister.clone(), name.clone());
            let known = if scope == Scope::Ordinary {
                Ok(BTreeSet::new())
            } else {
                self.known_variants()
            };

            async move {
                let Scope::Pytorch { nightly } = scope else {
                    return lister.ordinary(&name).await;
                };
                lister.pytorch(&name, nightly, known?).await
            }
        };
        self.listings
            .poll(self.client, (name.clone(), scope), fetch)
            .map_or(Poll::Pending, Poll::Ready)
    }

    pub fn builds(&self, name: &PackageName, scope: Scope) -> Result<Builds> {
        self.until_ready(|| self.poll_builds(name, scope))
    }

    /// The variants that the catalog has heard of.
    fn known_variants(&self) -> Result<BTreeSet<Variant>> {
        let mut known = BTreeSet::from([Variant::Cpu]);
        if let Some(host) = &self.catalog.rules()?.primary_framework {
            known.extend(
                self.catalog
                    .builds(host)?
                    .builds
                    .iter()
                    .filter_map(|record| record.facts.toolkit)
                    .map(Variant::Cuda),
            );
        }
        Ok(known)
    }

    #[deprecated(note = "use poll_wheel_metadata")]
    pub fn poll_metadata(
        &self,
        build: &Build,
        file: &Arc<File>,
        probe: bool,
    ) -> Poll<Result<Option<FetchedMetadata>>> {
        self.poll_wheel_metadata(
            build,
            file,
            if probe {
                Probe::ReadRecord
            } else {
                Probe::Skip
            },
        )
    }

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
        let probe = probe == Probe::ReadRecord;
        let rules = self.catalog.rules()?.for_package(&build.name);
        let fetch = || {
            let (peeker, file, name, rules) = (
                self.peeker.clone(),
                file.clone(),
                build.name.clone(),
                rules.clone(),
            );
            async move {
                let records: Vec<_> = rules
                    .record
                    .files()
                    .filter(|_| probe)
                    .map(str::to_owned)
                    .collect();
                let read = |peek: Peek| -> Result<FetchedMetadata> {
                    let metadata =
                        Arc::new(wheel::parse_metadata(peek.metadata.as_bytes(), &name)?);
                    Ok(FetchedMetadata {
                        metadata,
                        probed: probe.then(|| Arc::new(wheel::record_facts(&peek.records, &rules))),
                    })
                };
                peeker
                    .peek(&file, &records)
                    .await
                    .and_then(|peek| peek.map(read).transpose())
                    .map_err(|error| error.about(&file.name))
            }
        };
        self.peeks
            .poll(self.client, (file.url(), probe), fetch)
            .map_or(Poll::Pending, Poll::Ready)
    }

    pub fn file_digest(&self, file: &File) -> Result<FileDigest> {
        let (sha256, size) = self.client.block_on(self.digest_of(file))?;
        Ok(FileDigest { sha256, size })
    }

    pub fn file_digests(&self, files: &[&File]) -> Result<Vec<FileDigest>> {
        let digests = self
            .client
            .block_on(join_all(files.iter().map(|file| self.digest_of(file))));
        digests
            .into_iter()
            .map(|digest| digest.map(|(sha256, size)| FileDigest { sha256, size }))
            .collect()
    }

    #[deprecated(note = "use file_digest")]
    pub fn digest(&self, file: &File) -> Result<(Option<Sha256>, Option<u64>)> {
        self.client.block_on(self.digest_of(file))
    }

    #[deprecated(note = "use file_digests")]
    pub fn digests(&self, files: &[&File]) -> Result<Vec<(Option<Sha256>, Option<u64>)>> {
        self.client
            .block_on(join_all(files.iter().map(|file| self.digest_of(file))))
            .into_iter()
            .collect()
    }

    async fn digest_of(&self, file: &File) -> Result<(Option<Sha256>, Option<u64>)> {
        let identity = self
            .peeker
            .identify(file)
            .await
            .map_err(|error| error.about(&file.name))?;
        if let (Some(sha256), Some(size)) = (file.sha256, identity.size) {
            return Ok((Some(sha256), Some(size)));
        }
        if let Some((sha256, size)) = self.peeker.recall::<(Sha256, u64)>(identity, "digest") {
            return Ok((Some(sha256), Some(size)));
        }
        let Some(sha256) = file.sha256 else {
            return Ok((None, identity.size));
        };
        let size = self
            .client
            .http
            .stamp(&file.url())
            .await
            .map_err(|error| error.about(&file.name))?
            .size;
        size.iter()
            .for_each(|size| self.peeker.remember(identity, "digest", &(sha256, size)));
        Ok((Some(sha256), size))
    }

    /// Remembers what a download showed of a file that its index gives no hash for.
    pub fn remember_digest(&self, file: &File, sha256: Sha256, size: u64) -> Result<()> {
        self.peeker.remember(
            self.client.block_on(self.peeker.identify(file))?,
            "digest",
            &(sha256, size),
        );
        Ok(())
    }

    /// Downloads wheels into the store, which the install needs anyway, and remembers all that this shows.
    pub fn download(&self, files: &[&File]) -> Result<Vec<StoreEntry>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let wanted = files.iter().zip(self.file_digests(files)?).map(
            |(file, FileDigest { sha256, size })| DownloadRequest {
                sha256,
                size,
                ..DownloadRequest::for_file(file)
            },
        );
        let entries = self
            .store
            .fetch(self.client, &wanted.collect::<Vec<_>>(), self.progress)?;
        for (file, entry) in files.iter().zip(&entries) {
            let identity = self.client.block_on(self.peeker.identify(file))?;
            self.peeker.remember(
                identity,
                "digest",
                &(entry.contents.sha256, entry.contents.size),
            );
            self.peeker.remember(
                identity,
                "metadata",
                &Peek {
                    metadata: peek::headers(&entry.metadata()?),
                    ..Peek::default()
                },
            );
        }
        Ok(entries)
    }

    /// The facts of a stored wheel. They are remembered if they are of any interest.
    pub fn measure(
        &self,
        declared: &Facts,
        file: &File,
        entry: &StoreEntry,
        platform: Platform,
    ) -> Result<Facts> {
        let book = self.catalog.rules()?;
        let Some(wheel) = &file.wheel else {
            return Ok(declared.clone());
        };
        let rules = book.for_package(&wheel.name);
        let facts = entry.scan(rules).facts(declared, rules, book);
        if file.is_platform_wheel() || facts.uses_cuda() || rules.role.is_some() {
            self.catalog
                .learn(file, entry.contents.sha256, platform, &facts);
        }
        Ok(facts)
    }

    #[deprecated(note = "use locate_files")]
    pub fn locate(&self, locked: &[LockedFile], refresh: bool) -> Vec<Result<Option<Arc<File>>>> {
        self.locate_files(
            locked,
            if refresh {
                Lookup::Refresh
            } else {
                Lookup::CacheFirst
            },
        )
    }

    /// Finds where locked files are now.
    pub fn locate_files(
        &self,
        locked: &[LockedFile],
        lookup: Lookup,
    ) -> Vec<Result<Option<Arc<File>>>> {
        let find = |locked: &'_ LockedFile<'_>, builds: Builds| {
            let named = || {
                builds
                    .iter()
                    .flat_map(|build| &build.files)
                    .filter(|file| file.name == locked.file)
            };
            named()
                .find(|file| file.sha256 == Some(locked.sha256))
                .or_else(|| named().next())
                .cloned()
        };
        self.client
            .block_on(join_all(locked.iter().map(|locked| async move {
                if lookup == Lookup::CacheFirst
                    && let Some(file) = find(
                        locked,
                        self.lister
                            .one(locked.index, locked.package, Freshness::Any)
                            .await?,
                    )
                {
                    return Ok(Some(file));
                }
                Ok(find(
                    locked,
                    self.lister
                        .one(locked.index, locked.package, Freshness::Revalidate)
                        .await?,
                ))
            })))
    }
}
