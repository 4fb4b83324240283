//! `tree`: the locked targets whose packages are to be shown.

use super::existing_lock::{named_or_all, read_lock_to_show, target_to_show};
use crate::context::Context;
use crate::error::Result;
use crate::project::LockedTarget;

/// Which targets to take where none is named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TreeScope {
    OneTarget,
    AllTargets,
}

pub fn tree(
    context: &Context,
    target: Option<&str>,
    scope: TreeScope,
) -> Result<Vec<LockedTarget>> {
    let lock = read_lock_to_show(context, &context.manifest()?)?;
    if scope == TreeScope::OneTarget {
        return Ok(lock
            .entries_of(&target_to_show(context, &lock, target)?.name)
            .to_vec());
    }
    let entries = named_or_all(context, &lock, target)?;
    Ok(entries.into_iter().cloned().collect())
}
