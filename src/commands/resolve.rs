//! `resolve`: bringing the lock up to date with the manifest.

use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::Result;
use crate::project::Manifest;
use crate::resolver::{LockPlan, ResolveOptions, Resolved};

/// Writes nothing. The cache and the network are touched only if a target must be solved.
pub fn resolve(
    context: &Context,
    manifest: &Manifest,
    options: &ResolveOptions,
) -> Result<Resolved> {
    match LockPlan::new(context, manifest, options)? {
        LockPlan::NothingToSolve(resolved) => Ok(resolved),
        LockPlan::Solve(stale) => {
            let dispatch = BuildDispatch::new(context, Some(manifest))?;
            stale.solve(&dispatch.resolver())
        }
    }
}
