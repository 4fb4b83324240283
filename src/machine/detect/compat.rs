//! Finding NVIDIA's forward compatibility library: a newer `libcuda` over an older kernel module.

use std::path::{Path, PathBuf};

use crate::cuda::{Driver, Toolkit, UnsupportedDriver};
use crate::disk;
use crate::machine::description::{Device, Machine};
use crate::machine::system::system_path;
use crate::settings::variables;

const LIBCUDA: &str = "libcuda.so.1";

/// The library's version, if programs would load one and it works on every visible GPU.
///
/// `reported` is the CUDA level from NVML, which asks the `libcuda` that the loader finds.
pub fn usable_library(machine: &Machine, reported: Option<Toolkit>) -> Option<Driver> {
    let module = machine.driver?;
    let is_for_these_gpus =
        machine.has_visible_device() && machine.visible().all(Device::is_for_data_centres);
    if machine.driver_mismatch || !is_for_these_gpus {
        return None;
    }
    let version = loaded_version(reported.filter(|&level| level > module.level()))?;
    // It does not bring back a GPU that its own branch has dropped.
    let mut gpus = machine.visible().filter_map(|device| device.capability);
    let runs_all = gpus.all(|gpu| UnsupportedDriver::check(version, gpu).is_none());
    (version.branch > module.branch && runs_all).then_some(version)
}

fn loaded_version(raised_level: Option<Toolkit>) -> Option<Driver> {
    let explains_level = |version: &Driver| Some(version.level()) == raised_level;
    if let Some(library) = on_library_path() {
        let is_named_so = library.to_string_lossy().contains("compat");
        return version_of(&library).filter(|version| is_named_so || explains_level(version));
    }
    // Every `run` comes here, so the loader's cache is read only when NVML gives a reason.
    raised_level?;
    let cached = in_loader_cache();
    let mut versions = cached.iter().filter_map(|library| version_of(library));
    versions.find(explains_level)
}

/// The file behind the first `libcuda.so.1` on `LD_LIBRARY_PATH`.
fn on_library_path() -> Option<PathBuf> {
    let folders = variables::library_path();
    let mut absolute = folders.iter().filter(|folder| folder.is_absolute());
    absolute.find_map(|folder| folder.join(LIBCUDA).canonicalize().ok())
}

/// The files behind every `libcuda.so.1` in the cache, which ends in a table of C strings.
fn in_loader_cache() -> Vec<PathBuf> {
    let cache = fs_err::read(system_path("/etc/ld.so.cache")).unwrap_or_default();
    cache
        .split(|&byte| byte == 0)
        .filter_map(|bytes| str::from_utf8(bytes).ok())
        .filter(|path| path.starts_with('/') && path.ends_with(LIBCUDA))
        .filter_map(|path| system_path(path).canonicalize().ok())
        .collect()
}

/// The version in `libcuda.so.580.65.06`.
fn version_of(library: &Path) -> Option<Driver> {
    let version = disk::file_name(library).strip_prefix("libcuda.so.")?;
    version.parse().ok()
}
