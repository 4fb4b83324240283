//! The lock, for the commands that read it and never write it.

use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::project::{Lock, LockedTarget, Manifest};

pub fn read_lock(manifest: &Manifest) -> Result<Lock> {
    Lock::read(manifest.root())?.ok_or_else(|| {
        Error::refusal(ErrorCode::NoLock, "there is no gpuenv.lock yet")
            .hint("run `gpuenv resolve`")
    })
}

/// The entries of the target that `--target` or the settings name, or else all of the lock's.
pub fn named_or_all<'a>(
    context: &Context,
    lock: &'a Lock,
    name: Option<&str>,
) -> Result<Vec<&'a LockedTarget>> {
    let Some(name) = name.or(context.settings.target.as_deref()) else {
        return Ok(lock.targets.iter().collect());
    };
    let name = &lock.named(name)?.name;
    let entries = lock.targets.iter();
    Ok(entries.filter(|entry| entry.name == *name).collect())
}
