//! What the user asks of a resolve, beside the manifest.

use crate::model::{ExtraOrGroup, PackageSelection};
use crate::target::TargetFlags;

#[derive(Debug, Clone, Default)]
pub struct ResolveOptions {
    pub flags: TargetFlags,
    /// The packages whose locked versions do not count.
    pub upgrade: PackageSelection,
    /// Fail in place of changing the lock.
    pub locked: bool,
    /// Solve even a target that is up to date, and read every compiled wheel that is chosen, since
    /// one has turned out not to run.
    pub again: bool,
    /// Move the pins that cannot run on a target.
    pub relax: bool,
    /// Write nothing. An install has a switch of its own.
    pub dry_run: bool,
    /// An extra or group that must have a solution, since the user is changing it.
    pub required: Option<ExtraOrGroup>,
}

impl ResolveOptions {
    pub fn upgrades_any(&self) -> bool {
        self.upgrade != PackageSelection::None
    }
}
