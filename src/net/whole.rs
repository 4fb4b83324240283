//! A whole file into a file on disk, over one connection.

use std::io::Write;
use std::path::Path;

use reqwest::{StatusCode, header};
use url::Url;

use super::Meter;
use super::http::{ClientKind, Http, too_large};
use super::range::content_range;
use super::retry::Failure;
use crate::error::Result;

impl Http {
    /// Goes on from what `path` already holds, where the server allows. The caller checks the hash.
    pub async fn download(&self, url: &Url, path: &Path, limit: u64, meter: Meter) -> Result<()> {
        let held = || path.metadata().map_or(0, |file| file.len());
        let _connection = self.connections.acquire().await;
        let mut retries = self.retries(held());
        while let Err(failure) = self.append(url, path, held(), limit, &meter).await {
            retries.wait(failure, held()).await?;
        }
        Ok(())
    }

    async fn append(
        &self,
        url: &Url,
        path: &Path,
        held: u64,
        limit: u64,
        meter: &Meter,
    ) -> Result<(), Failure> {
        let mut response = match held {
            0 => {
                self.get(
                    ClientKind::Bulk,
                    url,
                    &[(header::ACCEPT_ENCODING, "identity".to_owned())],
                )
                .await?
            }
            _ => {
                self.get_range(ClientKind::Bulk, url, format!("{held}-"))
                    .await?
            }
        };
        if response.status() == StatusCode::RANGE_NOT_SATISFIABLE && held > 0 {
            return Ok(());
        }
        let mut position = content_range(&response).map_or(0, |(start, _)| start.min(held));
        let mut file = fs_err::OpenOptions::new()
            .create(true)
            .append(true)
            .open(path)?;
        file.set_len(position)?;
        let promised = position + response.content_length().unwrap_or(0);
        while promised.max(position) <= limit {
            let Some(chunk) = self.chunk(url, &mut response).await? else {
                return Ok(());
            };
            file.write_all(&chunk)?;
            position += chunk.len() as u64;
            meter(position);
        }
        Err(too_large(url, limit).into())
    }
}
