//! What was learned of files on an index, kept between runs.
//!
//! An entry that cannot be read or written only costs time, so such errors are ignored.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::v1;
use crate::disk;
use crate::error::Result;
use crate::model::{File, Sha256};
use crate::net::{self, Http};

/// What the cache knows a file by. It changes when the file's bytes do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileKey {
    hash: Sha256,
    /// The file's size, if the index or the server told it along the way.
    pub size: Option<u64>,
}

impl FileKey {
    /// The key of the file with this hash.
    pub fn of(hash: Sha256) -> Self {
        Self { hash, size: None }
    }
}

/// A file's hash and size, both known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KnownDigest {
    pub sha256: Sha256,
    pub size: u64,
}

/// A wheel's metadata and its build's record, not yet parsed.
#[derive(Debug, PartialEq, Eq)]
pub struct RawMetadata {
    /// `METADATA` without its long description.
    pub headers: String,
    /// The text of the record's files, by path.
    pub records: BTreeMap<String, String>,
}

impl RawMetadata {
    /// From the bytes of a `METADATA` file, with no record.
    pub fn new(metadata: &[u8]) -> Self {
        let text = String::from_utf8_lossy(metadata).replace("\r\n", "\n");
        let headers = text.split("\n\n").next().unwrap_or_default();
        Self {
            headers: format!("{headers}\n"),
            records: BTreeMap::new(),
        }
    }
}

pub struct MetadataCache {
    http: Arc<Http>,
    folder: PathBuf,
}

impl MetadataCache {
    pub fn new(http: Arc<Http>, folder: PathBuf) -> Self {
        Self { http, folder }
    }

    /// For a file that its index gives no hash for, this costs a request.
    pub async fn key(&self, file: &File) -> Result<FileKey> {
        if let Some(hash) = file.sha256 {
            return Ok(FileKey {
                hash,
                size: file.size,
            });
        }
        let url = file.url();
        let is_unreachable = self.http.is_offline() && url.scheme() != "file";
        if is_unreachable && let Some(key) = self.last_seen(&url) {
            return Ok(key);
        }
        let version = net::fetch_version(&self.http, &url).await?;
        let key = FileKey {
            hash: v1::version_key(&url, version.size, version.validator.as_deref()),
            size: version.size,
        };
        self.save_last_seen(&url, key);
        Ok(key)
    }

    pub fn digest(&self, key: FileKey) -> Option<KnownDigest> {
        let v1::Digest(sha256, size) = self.read(key.hash, v1::DIGEST_EXTENSION)?;
        Some(KnownDigest { sha256, size })
    }

    pub fn save_digest(&self, key: FileKey, sha256: Sha256, size: u64) {
        self.write(key.hash, v1::DIGEST_EXTENSION, &v1::Digest(sha256, size));
    }

    /// What was found when these paths of the build's record were looked for.
    pub fn metadata(&self, key: FileKey, record_paths: &[String]) -> Option<RawMetadata> {
        let wire: v1::Metadata = self.read(key.hash, &v1::metadata_extension(record_paths))?;
        Some(RawMetadata {
            headers: wire.metadata,
            records: wire.records,
        })
    }

    pub fn save_metadata(&self, key: FileKey, record_paths: &[String], metadata: &RawMetadata) {
        let wire = v1::Metadata {
            metadata: metadata.headers.clone(),
            records: metadata.records.clone(),
        };
        self.write(key.hash, &v1::metadata_extension(record_paths), &wire);
    }

    fn last_seen(&self, url: &Url) -> Option<FileKey> {
        let wire: v1::LastSeen = self.read(v1::url_key(url), v1::LAST_SEEN_EXTENSION)?;
        Some(FileKey {
            hash: wire.key,
            size: wire.size,
        })
    }

    fn save_last_seen(&self, url: &Url, key: FileKey) {
        let wire = v1::LastSeen {
            key: key.hash,
            size: key.size,
        };
        self.write(v1::url_key(url), v1::LAST_SEEN_EXTENSION, &wire);
    }

    fn read<T: DeserializeOwned>(&self, key: Sha256, extension: &str) -> Option<T> {
        let json = std::fs::read(self.folder.join(v1::file_name(key, extension))).ok()?;
        serde_json::from_slice(&json).ok()
    }

    fn write(&self, key: Sha256, extension: &str, value: &impl Serialize) {
        if let Ok(json) = serde_json::to_vec(value) {
            let _ = disk::write(&self.folder.join(v1::file_name(key, extension)), &json);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;
    use crate::net::Client;

    const URL: &str = "http://127.0.0.1:18431/a-1.0-py3-none-any.whl";
    const KEY: &str = "a9857c229c6d58b0a604869c5b8dd82e421bd841128cb7a0b7d7c1cea9977c03";
    const SHA256: &str = "8893c5ce5152cde65c1cb6fae38419ceb72097580ccfcf278b2ad92902cac689";
    const METADATA: &[u8] = b"Metadata-Version: 2.1\nName: a\nVersion: 1.0\n\nlong";

    /// The names and contents of what gpuenv 0.1.0 cached for the wheel at [`URL`].
    const WRITTEN_BY_0_1_0: [(&str, &str); 3] = [
        (
            "38e930292b31aac927b103267a81a509c9406732e662ecd30393833e9e50cf1e.last",
            concat!(
                r#"{"key":"a9857c229c6d58b0a604869c5b8dd82e421bd841128cb7a0b7d7c1cea9977c03","#,
                r#""size":23275}"#
            ),
        ),
        (
            "a9857c229c6d58b0a604869c5b8dd82e421bd841128cb7a0b7d7c1cea9977c03.digest",
            r#"["8893c5ce5152cde65c1cb6fae38419ceb72097580ccfcf278b2ad92902cac689",23275]"#,
        ),
        (
            "a9857c229c6d58b0a604869c5b8dd82e421bd841128cb7a0b7d7c1cea9977c03.metadata",
            r#"{"metadata":"Metadata-Version: 2.1\nName: a\nVersion: 1.0\n","records":{}}"#,
        ),
    ];

    fn cache_in(folder: &TempDir, client: &Client) -> MetadataCache {
        MetadataCache::new(client.http.clone(), folder.path().to_owned())
    }

    #[test]
    fn what_0_1_0_cached_is_found_offline() {
        let folder = tempfile::tempdir().unwrap();
        for (name, json) in WRITTEN_BY_0_1_0 {
            fs::write(folder.path().join(name), json).unwrap();
        }
        let client = Client::offline();
        let cache = cache_in(&folder, &client);
        let file = File::at(&URL.parse().unwrap(), "a-1.0-py3-none-any.whl");

        let key = client.block_on(cache.key(&file)).unwrap();
        assert_eq!(cache.digest(key).unwrap().sha256.to_string(), SHA256);
        assert_eq!(cache.metadata(key, &[]), Some(RawMetadata::new(METADATA)));
    }

    #[test]
    fn what_is_cached_has_the_names_and_bytes_of_0_1_0() {
        let folder = tempfile::tempdir().unwrap();
        let cache = cache_in(&folder, &Client::offline());
        let key = FileKey {
            hash: KEY.parse().unwrap(),
            size: Some(23275),
        };
        cache.save_last_seen(&URL.parse().unwrap(), key);
        cache.save_digest(key, SHA256.parse().unwrap(), 23275);
        cache.save_metadata(key, &[], &RawMetadata::new(METADATA));
        for (name, json) in WRITTEN_BY_0_1_0 {
            assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), json);
        }
    }

    #[test]
    fn a_file_without_a_hash_gets_a_new_key_when_it_changes() {
        let folder = tempfile::tempdir().unwrap();
        let client = Client::offline();
        let cache = cache_in(&folder, &client);
        let path = folder.path().join("a-1.zip");
        let file = File::at(&Url::from_file_path(&path).unwrap(), "a-1.zip");
        let keys = ["short", "a bit longer"].map(|bytes| {
            fs::write(&path, bytes).unwrap();
            client.block_on(cache.key(&file)).unwrap().hash
        });
        assert_ne!(keys[0], keys[1]);
    }

    #[test]
    fn the_long_description_is_dropped_whatever_the_line_ends() {
        let metadata = RawMetadata::new(b"Name: a\r\nVersion: 1\r\n\r\nlong");
        assert_eq!(metadata.headers, "Name: a\nVersion: 1\n");
    }
}
