//! `cache`: locates, measures, prunes and verifies the cache.

use std::path::Path;

use crate::context::Context;
use crate::error::Result;
use crate::store::{CacheLayout, CacheSize, PruneScope, Pruned, Verified};
use crate::{disk, env, tools};

pub fn dir(context: &Context) -> Result<&Path> {
    context.cache()
}

pub fn size(context: &Context) -> Result<CacheSize> {
    Ok(CacheSize::of(&CacheLayout::new(context.cache()?)))
}

pub fn prune(context: &Context, scope: PruneScope) -> Result<Pruned> {
    // These go first, since they link to wheels.
    let layout = CacheLayout::new(context.cache()?);
    disk::remove_stale_temp_files(&layout.environments());
    let mut environments = 0;
    for folder in layout.each_environment()? {
        environments += usize::from(env::prune_cached(&folder)?);
    }
    Ok(Pruned {
        environments,
        ..context.store()?.prune_cache(scope)?
    })
}

pub fn verify(context: &Context) -> Result<Verified> {
    let store = context.store()?;
    let mut verified = store.verify()?;
    tools::verify_cache(store, &mut verified)?;
    Ok(verified)
}
