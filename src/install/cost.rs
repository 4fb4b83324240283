//! What an install would fetch and write, for `--dry-run`.

use std::collections::BTreeSet;
use std::path::Path;

use futures_util::future::join_all;

use super::locator::Locator;
use crate::context::Context;
use crate::disk;
use crate::error::Result;
use crate::model::{File, PackageName};
use crate::project::{LockedPackage, LockedTool};
use crate::registry::CachePolicy;
use crate::settings::LinkMode;
use crate::wheel::RemoteWheel;

#[derive(Debug, Clone, Default)]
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
    pub unknown: Vec<PackageName>,
}

impl Cost {
    /// A channel does not say what a package unpacks to.
    pub fn add_tools(&mut self, uncached: &[&LockedTool], all: &[LockedTool]) {
        self.fetch_files += uncached.len();
        self.fetch_bytes += uncached.iter().map(|tool| tool.size).sum::<u64>();
        let asked: BTreeSet<_> = all
            .iter()
            .filter_map(|tool| tool.asked_as.as_ref())
            .collect();
        self.unknown
            .extend(asked.into_iter().filter_map(|name| name.parse().ok()));
    }
}

/// The cost of adding `packages` to an environment in `folder`. Of a wheel that is not in the
/// cache, only the table of contents is fetched.
pub fn estimate_cost(
    context: &Context,
    locator: &Locator,
    packages: &[&LockedPackage],
    folder: &Path,
) -> Result<Cost> {
    let store = context.store()?;
    let mut cost = Cost::default();
    let mut to_fetch = Vec::new();
    for &package in packages {
        match package.sha256.and_then(|sha256| store.contents(sha256)) {
            Some(contents) => {
                cost.environment_bytes += contents.inflated_size();
                cost.environment_files += contents.members.len() as u64;
            }
            None if package.is_wheel() => to_fetch.push(package),
            None => cost.unknown.push(package.name.clone()),
        }
    }

    let files = locator.files(&to_fetch, CachePolicy::CacheFirst)?;
    for ((package, file), wheel) in to_fetch.iter().zip(&files).zip(open_all(context, &files)?) {
        cost.fetch_files += 1;
        cost.fetch_bytes += file.size.unwrap_or(0);
        match wheel {
            Some(wheel) => {
                cost.cache_bytes += wheel.directory.inflated_size();
                cost.cache_files += wheel.directory.members.len() as u64;
            }
            None => cost.unknown.push(package.name.clone()),
        }
    }
    cost.environment_bytes += cost.cache_bytes;
    cost.environment_files += cost.cache_files;
    if context.settings.link_mode != LinkMode::Copy && disk::same_device(store.root(), folder) {
        cost.environment_bytes = 0;
    }
    Ok(cost)
}

/// `None` for a wheel whose server has no ranges.
fn open_all(context: &Context, files: &[File]) -> Result<Vec<Option<RemoteWheel>>> {
    let client = context.client()?;
    let open = async |file: &File| {
        let wheel = RemoteWheel::open(&client.http, &file.url(), file.size).await;
        wheel.map_err(|error| error.about(&file.name))
    };
    let wheels = client.block_on(join_all(files.iter().map(open)));
    wheels.into_iter().collect()
}
