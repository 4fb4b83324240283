//! `install`: resolving if need be, and making the environment match the lock.

use std::collections::BTreeSet;

use super::resolve::resolve;
use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::{ErrorCode, Result};
use crate::install::{InstallOptions, InstallReport, choose_targets, install_targets};
use crate::model::ExtraOrGroup;
use crate::project::Manifest;
use crate::resolver::{ResolveOptions, Resolved};

/// How often the lock is solved again after a wheel has turned out not to run.
const MOST_RETRIES: usize = 2;

pub fn install(
    context: &Context,
    manifest: &Manifest,
    options: &InstallOptions,
) -> Result<(Resolved, Vec<InstallReport>)> {
    let selected = options.extras_and_groups.select(manifest)?;
    let mut resolved = resolve(context, manifest, &options.resolve)?;
    let mut retries = if options.resolve.locked {
        0
    } else {
        MOST_RETRIES
    };
    loop {
        let error = match install_lock(context, manifest, options, &resolved, &selected) {
            Ok(reports) => return Ok((resolved, reports)),
            Err(error) if error.code == ErrorCode::DoesNotRun && retries > 0 => error,
            Err(error) => return Err(error),
        };
        // The wheel has just been scanned, so a new solve passes it over.
        context
            .progress
            .note(&format!("{}; solving again", error.message));
        let again = ResolveOptions {
            again: true,
            ..options.resolve.clone()
        };
        let next = resolve(context, manifest, &again)?;
        if next.lock == resolved.lock {
            return Err(error);
        }
        resolved = next;
        retries -= 1;
    }
}

fn install_lock(
    context: &Context,
    manifest: &Manifest,
    options: &InstallOptions,
    resolved: &Resolved,
    selected: &BTreeSet<ExtraOrGroup>,
) -> Result<Vec<InstallReport>> {
    let targets = choose_targets(context, &resolved.lock, options)?;
    let dispatch = BuildDispatch::new(context, Some(manifest))?;
    install_targets(
        &dispatch.preparer(),
        manifest,
        options,
        resolved,
        &targets,
        selected,
    )
}
