//! What can be learned of a wheel without downloading it: its metadata, and its build's record.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};

use crate::disk;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{File, Sha256};
use crate::net::Http;
use crate::wheel::{self, METADATA_LIMIT, RemoteWheel};

pub struct Peeker {
    pub http: Arc<Http>,
    pub cache: PathBuf,
}

/// What the cache knows a file by: its hash, or for a file without one, its address and the server's validator.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Identity {
    key: Sha256,
    pub size: Option<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Peek {
    pub metadata: String,
    pub records: BTreeMap<String, String>,
}

impl Peeker {
    pub async fn identify(&self, file: &File) -> Result<Identity> {
        if let Some(key) = file.sha256 {
            return Ok(Identity {
                key,
                size: file.size,
            });
        }
        let url = file.url();
        let last = Identity {
            key: Sha256::of(url.as_str()),
            size: None,
        };
        if let Some(identity) = self
            .recall(last, "last")
            .filter(|_| self.http.is_offline() && url.scheme() != "file")
        {
            return Ok(identity);
        }
        let stamp = self.http.stamp(&url).await?;
        let identity = Identity {
            key: Sha256::of(format!("{url} {stamp:?}")),
            size: stamp.size,
        };
        self.remember(last, "last", &identity);
        Ok(identity)
    }

    pub fn recall<T: serde::de::DeserializeOwned>(
        &self,
        identity: Identity,
        what: &str,
    ) -> Option<T> {
        serde_json::from_slice(
            &std::fs::read(self.cache.join(format!("{}.{what}", identity.key))).ok()?,
        )
        .ok()
    }

    /// A cache that cannot be written only costs time.
    pub fn remember(&self, identity: Identity, what: &str, value: &impl Serialize) {
        if let Ok(json) = serde_json::to_vec(value) {
            let _ = disk::write(&self.cache.join(format!("{}.{what}", identity.key)), &json);
        }
    }

    /// The metadata and those of `records` that the wheel has. `None` when only a download can tell.
    pub async fn peek(&self, file: &File, records: &[String]) -> Result<Option<Peek>> {
        let identity = self.identify(file).await?;
        let what = if records.is_empty() {
            "metadata".to_owned()
        } else {
            format!("probe-{}", Sha256::of(records.join(" ")).short())
        };
        if let Some(peek) = self.recall(identity, &what) {
            return Ok(Some(peek));
        }
        let mut peek = None;
        if file.has_metadata && records.is_empty() {
            let mut url = file.url();
            url.set_path(&format!("{}.metadata", url.path()));
            // Proxies pass on the promise of a metadata file more often than the file.
            match self.http.bytes(&url, METADATA_LIMIT).await {
                Ok(bytes) => {
                    peek = Some(Peek {
                        metadata: headers(&bytes),
                        ..Peek::default()
                    })
                }
                Err(error) if matches!(error.code, ErrorCode::NotFound | ErrorCode::Forbidden) => {}
                Err(error) => return Err(error),
            }
        }
        if peek.is_none() && file.wheel.is_some() {
            peek = self.by_ranges(file, identity, records).await?;
        }
        peek.iter()
            .for_each(|peek| self.remember(identity, &what, peek));
        Ok(peek)
    }

    async fn by_ranges(
        &self,
        file: &File,
        identity: Identity,
        records: &[String],
    ) -> Result<Option<Peek>> {
        let Some(remote) = RemoteWheel::open(&self.http, &file.url(), identity.size).await? else {
            return Ok(None);
        };
        let metadata = format!("{}/METADATA", wheel::dist_info(remote.directory.paths())?);
        let remote = &remote;
        let read = |path: String| async move {
            Ok::<_, Error>(
                remote
                    .read(&self.http, &path)
                    .await?
                    .map(|bytes| (path, bytes)),
            )
        };
        let mut members: BTreeMap<_, _> =
            try_join_all(records.iter().chain([&metadata]).cloned().map(read))
                .await?
                .into_iter()
                .flatten()
                .collect();
        let metadata = headers(&members.remove(&metadata).unwrap_or_default());
        Ok(Some(Peek {
            metadata,
            records: members
                .into_iter()
                .map(|(path, bytes)| (path, crate::text::decode(&bytes)))
                .collect(),
        }))
    }
}

/// Metadata without its long description.
pub fn headers(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    format!("{}\n", text.split("\n\n").next().unwrap_or_default())
}
