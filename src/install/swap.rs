//! Making a generation live, unless a later install has overtaken this one.
//!
//! A suspended process loses its lease. When it resumes, what it was building is out of date.

use std::path::{Path, PathBuf};

use super::digest::lock_digest;
use crate::disk::Lease;
use crate::env::{Environments, Handover};
use crate::error::{Error, ErrorCode, Result};
use crate::model::Warning;
use crate::project::Lock;
use crate::resolver::Resolved;

pub struct Swap<'a> {
    environments: &'a Environments,
    target: &'a str,
    resolved: &'a Resolved,
    lease: &'a Lease,
    /// The generation that was live when the lease was taken.
    replaces: Option<PathBuf>,
}

impl<'a> Swap<'a> {
    /// Fails if the live generation is from a later lock than this install has read. The lease
    /// cannot tell that, if the other install was over before this one asked for it.
    pub fn begin(
        environments: &'a Environments,
        target: &'a str,
        resolved: &'a Resolved,
        lease: &'a Lease,
    ) -> Result<Self> {
        let swap = Self {
            replaces: environments.current_path(target),
            environments,
            target,
            resolved,
            lease,
        };
        if swap.is_live_from_later_lock() {
            return Err(swap.overtaken());
        }
        Ok(swap)
    }

    /// Fails if another install has been at work since [`Self::begin`].
    pub fn check(&self) -> Result<()> {
        if self.environments.current_path(self.target) != self.replaces {
            return Err(self.overtaken());
        }
        self.lease.check()
    }

    /// Points the target at `generation`, and then sees to the files that are left in the old one.
    pub fn to(&self, generation: &Path, handover: Option<Handover>) -> Result<Option<Warning>> {
        self.check()?;
        self.environments.make_current(self.target, generation)?;
        Ok(handover.and_then(|handover| handover.finish(self.environments, self.target)))
    }

    fn overtaken(&self) -> Error {
        let message = format!(
            "another gpuenv has installed target {} since this one started, and its environment stays",
            self.target
        );
        Error::system(ErrorCode::LeaseLost, message).hint("run the command again")
    }

    fn is_live_from_later_lock(&self) -> bool {
        let Some(live) = self.environments.current(self.target) else {
            return false;
        };
        let Ok(Some(on_disk)) = Lock::read(self.environments.project()) else {
            return false;
        };
        let selected = live.state.extras_and_groups.iter().cloned().collect();
        let gave_live = |lock: &Lock| {
            let target = lock.get(self.target);
            let entry = target.and_then(|target| lock.entry_with(&target.name, &selected).ok());
            entry.is_some_and(|entry| lock_digest(entry, &selected) == live.state.locked)
        };
        let Resolved { lock, old, .. } = self.resolved;
        gave_live(&on_disk) && !gave_live(lock) && !old.as_ref().is_some_and(gave_live)
    }
}
