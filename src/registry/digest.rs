//! A file's hash and size, without downloading it.

use super::cache::MetadataCache;
use crate::error::Result;
use crate::model::{File, Sha256};
use crate::net::{self, Http};

/// The hash and size of a file, as far as they are known without a download.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileDigest {
    pub sha256: Option<Sha256>,
    pub size: Option<u64>,
}

/// Takes what the index says, else what an earlier run learned, else asks the server for the size.
pub async fn fetch_digest(http: &Http, cache: &MetadataCache, file: &File) -> Result<FileDigest> {
    let key = cache.key(file).await?;
    let mut digest = FileDigest {
        sha256: file.sha256,
        size: key.size,
    };
    if digest.sha256.is_some() && digest.size.is_some() {
        return Ok(digest);
    }
    if let Some(known) = cache.digest(key) {
        return Ok(FileDigest {
            sha256: Some(known.sha256),
            size: Some(known.size),
        });
    }
    // For a file without a hash, the server was asked already, to get its key.
    if let Some(sha256) = file.sha256 {
        digest.size = net::fetch_version(http, &file.url()).await?.size;
        if let Some(size) = digest.size {
            cache.save_digest(key, sha256, size);
        }
    }
    Ok(digest)
}
