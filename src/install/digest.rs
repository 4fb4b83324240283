//! The hash by which an environment knows the lock's entry that it was made from.

use std::collections::BTreeSet;

use super::v1;
use crate::model::{ExtraOrGroup, Sha256};
use crate::project::LockedTarget;
use crate::text;

/// Without tools, it is format 1's.
pub fn lock_digest(entry: &LockedTarget, selected: &BTreeSet<ExtraOrGroup>) -> Sha256 {
    let packages = v1::lock_digest(entry.python, entry.selected(selected));
    if entry.tools.is_empty() {
        return packages;
    }
    let tools = text::join(entry.tools.iter().map(|tool| tool.sha256), " ");
    Sha256::of(format!("{packages} {tools}"))
}
