//! Recording in the lock the compiler that an install has fetched, so that the next gets the same.

use crate::context::Context;
use crate::error::Result;
use crate::install::InstalledTarget;
use crate::project::{Lock, Manifest, ProjectLease};
use crate::resolver::Resolved;

/// The lock is left alone if anyone else has changed it meanwhile.
pub(super) fn record_build_tools(
    context: &Context,
    manifest: &Manifest,
    resolved: &mut Resolved,
    targets: &mut [InstalledTarget],
) -> Result<()> {
    let mut entries = resolved.lock.targets.clone();
    for InstalledTarget { target, report } in targets.iter() {
        if target.build_tools.is_empty()
            && let Some(entry) = entries.iter_mut().find(|entry| *entry == target)
        {
            entry.build_tools.clone_from(&report.fetched_tools);
        }
    }
    if entries == resolved.lock.targets {
        return Ok(());
    }
    if resolved.lease.is_none() {
        resolved.lease = Some(ProjectLease::take(
            manifest.lock_folder(),
            &*context.progress,
        )?);
    }
    let on_disk = Lock::read(manifest.lock_folder()).ok().flatten();
    if on_disk.is_none_or(|on_disk| on_disk.targets != resolved.lock.targets) {
        return Ok(());
    }
    resolved.lock = Lock::new(entries);
    resolved.save(manifest)?;
    for InstalledTarget { target, report } in targets {
        if target.build_tools.is_empty() {
            target.build_tools.clone_from(&report.fetched_tools);
        }
    }
    Ok(())
}
