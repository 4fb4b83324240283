//! `tree`: the locked targets whose packages are to be shown.

use super::existing_lock::{named_or_all, read_lock_to_show};
use crate::context::Context;
use crate::error::Result;
use crate::project::LockedTarget;

pub fn tree(context: &Context, target: Option<&str>) -> Result<Vec<LockedTarget>> {
    let lock = read_lock_to_show(context, &context.manifest()?)?;
    let entries = named_or_all(context, &lock, target)?;
    Ok(entries.into_iter().cloned().collect())
}
