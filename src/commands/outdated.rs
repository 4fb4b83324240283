//! `outdated`: the newer releases of one target's packages, and whether each would run on it.

use super::existing_lock::{read_lock_to_show, target_to_show};
use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::Result;
use crate::project::LockedTarget;
use crate::resolver::{self, Outdated};

pub struct OutdatedOutcome {
    pub target: LockedTarget,
    pub packages: Vec<Outdated>,
}

pub fn outdated(context: &Context, target: Option<&str>) -> Result<OutdatedOutcome> {
    let manifest = context.manifest()?;
    let lock = read_lock_to_show(context, &manifest)?;
    let target = target_to_show(context, &lock, target)?;
    let dispatch = BuildDispatch::new(context, Some(&manifest))?;
    Ok(OutdatedOutcome {
        packages: resolver::outdated(&dispatch.resolver(), &manifest, target)?,
        target: target.clone(),
    })
}
