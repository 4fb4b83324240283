//! `cache`: locates, prunes and verifies the cache.

use std::path::Path;

use crate::context::Context;
use crate::error::Result;
use crate::store::{PruneScope, Pruned, Verified};

pub fn dir(context: &Context) -> Result<&Path> {
    context.cache()
}

pub fn prune(context: &Context, scope: PruneScope) -> Result<Pruned> {
    context.store()?.prune_cache(scope)
}

pub fn verify(context: &Context) -> Result<Verified> {
    context.store()?.verify()
}
