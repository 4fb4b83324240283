//! What every exported file is made from: a heading, and packages with their URLs.

use crate::project::lock::{LockedPackage, LockedTarget};

/// A package to export.
#[derive(Debug, Clone)]
pub struct ExportedPackage<'a> {
    pub package: &'a LockedPackage,
    /// The URL of its file, if an index lists it and the format calls for it. It holds no secret,
    /// and may hold `${VARIABLES}`.
    pub url: Option<String>,
}

/// A comment line that says what the file is for.
pub fn heading(target: &LockedTarget) -> String {
    // A line break in a GPU's name would end the comment.
    let hardware = target.hardware().to_string().replace(char::is_control, " ");
    format!(
        "# Exported by gpuenv: target {}, Python {} on {hardware}.\n",
        target.name, target.python
    )
}

#[cfg(test)]
pub mod examples {
    use super::*;
    use crate::model::{Glibc, IndexName, Platform, PythonVersion, Sha256, Version};
    use crate::project::lock::Asked;

    pub fn target() -> LockedTarget {
        LockedTarget {
            name: "ci".parse().unwrap(),
            without: Vec::new(),
            python: PythonVersion::minor(12),
            platform: Platform::LinuxX86_64,
            glibc: Glibc(28),
            driver: None,
            gpus: Some(Vec::new()),
            asked: Asked::default(),
            warnings: Vec::new(),
            tools: Vec::new(),
            build_tools: Vec::new(),
            packages: Vec::new(),
        }
    }

    fn bare(index: IndexName) -> LockedPackage {
        LockedPackage::bare("a".parse().unwrap(), Version::new([1]), index)
    }

    pub fn wheel() -> LockedPackage {
        LockedPackage {
            file: Some("a-1-py3-none-any.whl".to_owned()),
            sha256: Some(Sha256([0; 32])),
            size: Some(7),
            ..bare(IndexName::Default)
        }
    }

    pub fn folder() -> LockedPackage {
        LockedPackage {
            source: Some("-e ./a".parse().unwrap()),
            ..bare(IndexName::Direct)
        }
    }

    pub fn checkout() -> LockedPackage {
        LockedPackage {
            source: Some("git+https://example.org/a@main".parse().unwrap()),
            commit: Some("c0ffee".to_owned()),
            ..bare(IndexName::Direct)
        }
    }

    pub fn exported<'a>(package: &'a LockedPackage, url: Option<&str>) -> ExportedPackage<'a> {
        let url = url.map(str::to_owned);
        ExportedPackage { package, url }
    }
}
