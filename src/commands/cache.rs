//! `cache`: locates, prunes and verifies the cache.

use std::path::Path;

use crate::context::Context;
use crate::error::Result;
use crate::store::{PruneScope, Pruned, Verified};
use crate::tools;

pub fn dir(context: &Context) -> Result<&Path> {
    context.cache()
}

pub fn prune(context: &Context, scope: PruneScope) -> Result<Pruned> {
    context.store()?.prune_cache(scope)
}

pub fn verify(context: &Context) -> Result<Verified> {
    let store = context.store()?;
    let mut verified = store.verify()?;
    tools::verify_cache(store, &mut verified)?;
    Ok(verified)
}
