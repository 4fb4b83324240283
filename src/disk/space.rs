use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::error::{Error, ErrorCode, Result};
use crate::text;

/// Refuses work that is known not to fit under `path`. A quota does not show here, and is met when it bites.
pub fn ensure_room(path: &Path, bytes: u64, files: u64, setting: &str) -> Result<()> {
    let Some(room) = path
        .ancestors()
        .find_map(|path| rustix::fs::statvfs(path).ok())
    else {
        return Ok(());
    };
    let free = room.f_bavail.saturating_mul(room.f_frsize);
    // Some network file systems report zero for what they do not count.
    let short = if room.f_blocks > 0 && free < bytes {
        format!(
            "{} is needed, and {} is free",
            text::size(bytes),
            text::size(free)
        )
    } else if room.f_files > 0 && room.f_favail < files {
        format!(
            "{files} files are needed, and {} more can be made",
            room.f_favail
        )
    } else {
        return Ok(());
    };
    Err(Error::system(
        ErrorCode::DiskFull,
        format!("too little room in {}: {short}", path.display()),
    )
    .hint(format!(
        "point {setting} at a larger disk, or free some space with `gpuenv cache prune`"
    )))
}

/// Are the two on one file system? Either may not exist yet.
pub fn same_device(a: &Path, b: &Path) -> bool {
    let device = |path: &Path| {
        path.ancestors()
            .find_map(|path| Some(path.metadata().ok()?.dev()))
    };
    device(a) == device(b)
}
