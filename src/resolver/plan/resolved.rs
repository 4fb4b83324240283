//! The outcome of a resolve, and saving it.

use crate::error::Result;
use crate::lock_check::CheckRecord;
use crate::model::Warning;
use crate::project::{Lock, Manifest, ProjectLease};

/// A lock that suits the manifest. It has not been written yet.
pub struct Resolved {
    pub lock: Lock,
    pub old: Option<Lock>,
    /// Says what was wrong with the old lock, if this one mends it.
    pub mended: Option<Warning>,
    /// Held from before the old lock was read, unless the caller holds it.
    pub lease: Option<ProjectLease>,
    pub record: CheckRecord,
}

impl Resolved {
    pub fn has_changed(&self) -> bool {
        let old = self.old.as_ref();
        old.is_none_or(|old| old.damage().is_some() || old.targets != self.lock.targets)
    }

    pub fn save(&self, manifest: &Manifest) -> Result<()> {
        let mut digest = self.old.as_ref().and_then(Lock::digest);
        if self.has_changed() {
            if let Some(lease) = &self.lease {
                lease.ensure_held()?;
            }
            digest = Some(self.lock.save(manifest.lock_folder())?);
        }
        self.record.save(digest);
        Ok(())
    }
}
