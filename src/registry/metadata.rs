//! Fetches a wheel's metadata, and its build's record, without downloading the wheel.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::cache::{FileKey, MetadataCache, RawMetadata};
use crate::error::{ErrorCode, Result};
use crate::model::{Facts, File, Metadata, PackageName, PackageRules};
use crate::net::{self, Http};
use crate::text;
use crate::wheel::{self, METADATA_LIMIT, RemoteWheel};

/// Whether to read the files in which a build records its own compiler flags, beside its metadata.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Probe {
    Skip,
    ReadRecord,
}

#[derive(Clone)]
pub struct FetchedMetadata {
    pub metadata: Arc<Metadata>,
    /// The text that it was parsed from.
    pub headers: Arc<str>,
    /// What the build's record says, if that was asked for.
    pub probed: Option<Arc<Facts>>,
}

pub struct MetadataFetcher {
    pub http: Arc<Http>,
    pub cache: MetadataCache,
}

impl MetadataFetcher {
    /// `None` when only a download can tell.
    pub async fn fetch(
        &self,
        file: &File,
        name: &PackageName,
        rules: &PackageRules,
        probe: Probe,
    ) -> Result<Option<FetchedMetadata>> {
        let record_paths = match probe {
            Probe::ReadRecord => rules.record.files().map(str::to_owned).collect(),
            Probe::Skip => Vec::new(),
        };
        let Some(raw) = self.fetch_raw(file, &record_paths).await? else {
            return Ok(None);
        };
        let metadata = Arc::new(wheel::parse_metadata(raw.headers.as_bytes(), name)?);
        let probed = match probe {
            Probe::ReadRecord => Some(Arc::new(wheel::record_facts(&raw.records, rules))),
            Probe::Skip => None,
        };
        Ok(Some(FetchedMetadata {
            metadata,
            headers: raw.headers.into(),
            probed,
        }))
    }

    /// From the cache, else from the index's metadata file, else by range requests.
    async fn fetch_raw(&self, file: &File, record_paths: &[String]) -> Result<Option<RawMetadata>> {
        let key = self.cache.key(file).await?;
        if let Some(cached) = self.cache.metadata(key, record_paths) {
            return Ok(Some(cached));
        }
        let mut fetched = None;
        if file.has_metadata && record_paths.is_empty() {
            fetched = self.fetch_metadata_file(file).await?;
        }
        if fetched.is_none() && file.wheel.is_some() {
            fetched = self.fetch_by_ranges(file, key, record_paths).await?;
        }
        if let Some(fetched) = &fetched {
            self.cache.save_metadata(key, record_paths, fetched);
        }
        Ok(fetched)
    }

    /// The file that the index serves beside the wheel (PEP 658).
    async fn fetch_metadata_file(&self, file: &File) -> Result<Option<RawMetadata>> {
        let mut url = file.url();
        url.set_path(&format!("{}.metadata", url.path()));
        match net::fetch_bytes(&self.http, &url, METADATA_LIMIT).await {
            Ok(bytes) => Ok(Some(RawMetadata::new(&bytes))),
            // Many proxies pass on the page that promises this file, and do not serve the file.
            Err(error) if matches!(error.code, ErrorCode::NotFound | ErrorCode::Forbidden) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    async fn fetch_by_ranges(
        &self,
        file: &File,
        key: FileKey,
        record_paths: &[String],
    ) -> Result<Option<RawMetadata>> {
        let Some(remote) = RemoteWheel::open(&self.http, &file.url(), key.size).await? else {
            return Ok(None);
        };
        let metadata_path = format!("{}/METADATA", wheel::dist_info(remote.directory.paths())?);
        let paths = record_paths.iter().chain([&metadata_path]);
        let mut members = try_join_all(paths.map(|path| remote.read(&self.http, path))).await?;

        let metadata = members.pop().flatten().unwrap_or_default();
        let mut raw = RawMetadata::new(&metadata);
        for (path, member) in record_paths.iter().zip(members) {
            if let Some(bytes) = member {
                raw.records.insert(path.clone(), text::decode(&bytes));
            }
        }
        Ok(Some(raw))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use url::Url;

    use super::*;
    use crate::net::Client;
    use crate::wheel::testing::tiny_wheel;

    /// The dependencies of a wheel that needs `b`, whose index promises a metadata file.
    fn dependencies(metadata_file: Option<&str>) -> Vec<String> {
        const WHEEL: &str = "a-1.0-py3-none-any.whl";
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(WHEEL);
        fs::write(&path, tiny_wheel()).unwrap();
        if let Some(text) = metadata_file {
            fs::write(path.with_extension("whl.metadata"), text).unwrap();
        }
        let file = File {
            has_metadata: true,
            ..File::at(&Url::from_file_path(&path).unwrap(), WHEEL)
        };
        let client = Client::offline();
        let fetcher = MetadataFetcher {
            http: client.http.clone(),
            cache: MetadataCache::new(client.http.clone(), folder.path().join("cache")),
        };
        let name = "a".parse().unwrap();
        let rules = PackageRules::default();
        let fetched = client.block_on(fetcher.fetch(&file, &name, &rules, Probe::Skip));
        let metadata = fetched.unwrap().unwrap().metadata;
        metadata.requires.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn the_metadata_file_spares_reading_the_wheel() {
        let text = "Metadata-Version: 2.1\nName: a\nVersion: 1.0\nRequires-Dist: c\n";
        assert_eq!(dependencies(Some(text)), ["c"]);
    }

    #[test]
    fn the_wheel_is_read_when_the_promised_file_is_missing() {
        assert_eq!(dependencies(None), ["b"]);
    }
}
