//! What an install would fetch and write.

use std::path::Path;

use futures_util::future::join_all;
use serde::Serialize;

use crate::disk;
use crate::error::Result;
use crate::project::LockedPackage;
use crate::resolver::session::Session;
use crate::settings::LinkMode;
use crate::wheel::RemoteWheel;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Cost {
    pub fetch_files: usize,
    pub fetch_bytes: u64,
    /// What is unpacked into the cache.
    pub cache_bytes: u64,
    pub cache_files: u64,
    /// What is put into the environment. Links take no bytes.
    pub environment_bytes: u64,
    pub environment_files: u64,
    /// Packages whose unpacked size only a download or a build can show.
    pub unknown: Vec<String>,
}

impl Session<'_> {
    /// Reads only the table of contents of each wheel that is not in the cache.
    pub fn cost(&self, packages: &[&LockedPackage], home: &Path) -> Result<Cost> {
        let (store, client) = (self.context.store()?, self.context.client()?);
        let mut cost = Cost::default();
        let is_copied = self.context.settings.link_mode == LinkMode::Copy
            || !disk::same_device(store.root(), home);
        let (mut absent, mut unpacked) = (Vec::new(), Vec::new());
        for &package in packages {
            match package.sha256.and_then(|sha256| store.contents(sha256)) {
                Some(contents) => {
                    unpacked.push((contents.inflated_size(), contents.members.len() as u64))
                }
                None if package.is_wheel() => absent.push(package),
                None => cost.unknown.push(package.name.to_string()),
            }
        }
        let files = self.locate(&absent, false)?;
        let tables =
            client.block_on(join_all(files.iter().map(|file| async {
                RemoteWheel::open(&client.http, &file.url(), file.size).await
            })));
        for ((package, file), table) in absent.iter().zip(&files).zip(tables) {
            (cost.fetch_files, cost.fetch_bytes) = (
                cost.fetch_files + 1,
                cost.fetch_bytes + file.size.unwrap_or(0),
            );
            match table.map_err(|error| error.about(&file.name))? {
                Some(RemoteWheel { directory, .. }) => {
                    let (bytes, count) =
                        (directory.inflated_size(), directory.members.len() as u64);
                    (cost.cache_bytes, cost.cache_files) =
                        (cost.cache_bytes + bytes, cost.cache_files + count);
                    unpacked.push((bytes, count));
                }
                None => cost.unknown.push(package.name.to_string()),
            }
        }
        cost.environment_files = unpacked.iter().map(|(_, count)| count).sum();
        cost.environment_bytes = unpacked
            .iter()
            .filter(|_| is_copied)
            .map(|(bytes, _)| bytes)
            .sum();
        Ok(cost)
    }
}
