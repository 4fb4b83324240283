//! The operating system that gpuenv runs on: its platform, its C library and its files.

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use crate::model::{Glibc, Platform};
use crate::settings::variables;
use crate::text;

const MAX_SYSTEM_FILE_BYTES: u64 = 1 << 20;

pub fn platform() -> Platform {
    match (OS, ARCH) {
        ("macos", _) => Platform::MacosArm64,
        (_, "aarch64") => Platform::LinuxAarch64,
        _ => Platform::LinuxX86_64,
    }
}

/// The glibc that this process has loaded.
#[cfg(target_env = "gnu")]
pub fn glibc() -> Option<Glibc> {
    // SAFETY: glibc returns a pointer to a constant string.
    let version = unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) };
    version.to_str().ok()?.parse().ok()
}

#[cfg(not(target_env = "gnu"))]
pub fn glibc() -> Option<Glibc> {
    None
}

/// A path such as `/proc/…`, below `GPUENV_SYSROOT` if that is set.
pub fn system_path(path: &str) -> PathBuf {
    match variables::sysroot() {
        Some(root) => root.join(path.trim_start_matches('/')),
        None => path.into(),
    }
}

/// Reads a file of `/proc` or `/sys`. Any of them may be missing or forbidden, which is no error.
pub(super) fn read_system_file(path: &Path) -> Option<String> {
    text::read(path, MAX_SYSTEM_FILE_BYTES).ok()
}
