//! One package as the cells of a row, for both of doctor's tables.

use crate::doctor::{CodeSummary, NewestRelease, PackageSummary};
use crate::model::VerdictKind;

/// Its name, its build, the GPUs that it is for, and who installed it.
pub fn package_cells(package: &PackageSummary) -> [String; 4] {
    let build = match (package.code.cuda, package.verdict) {
        (Some(cuda), _) => format!("CUDA {cuda}"),
        (None, Some(VerdictKind::Cpu)) => "no GPU code".to_owned(),
        (None, _) => String::new(),
    };
    let installer = match &package.installer {
        Some(installer) => format!("by {installer}"),
        None => String::new(),
    };
    let name = format!("{} {}", package.name, package.version);
    [name, build, gpu_range(&package.code), installer]
}

/// A framework's newest release that runs, and its CUDA.
pub fn release_cells(release: &NewestRelease) -> [String; 2] {
    let name = &release.framework;
    match (&release.version, release.cuda) {
        (Some(version), Some(cuda)) => [format!("{name} {version}"), format!("CUDA {cuda}")],
        (Some(version), None) => [format!("{name} {version}"), String::new()],
        (None, _) => [name.to_string(), "none".to_owned()],
    }
}

/// `GPUs 5.0 to 9.0 + PTX`.
pub fn gpu_range(code: &CodeSummary) -> String {
    let mut parts = Vec::new();
    if let (Some(oldest), Some(newest)) = (code.sass.first(), code.sass.last()) {
        parts.push(if oldest.capability == newest.capability {
            format!("GPUs {oldest}")
        } else {
            format!("GPUs {} to {}", oldest.capability, newest.capability)
        });
    }
    if !code.ptx.is_empty() {
        parts.push("PTX".to_owned());
    }
    parts.join(" + ")
}
