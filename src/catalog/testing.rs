//! Made-up builds and catalogs, for this module's tests.

use std::sync::Arc;

use tempfile::TempDir;

use crate::model::{Build, File, IndexName, Platform, Sha256};

pub const LINUX: Platform = Platform::LinuxX86_64;

/// A wheel of the package `ops`. Its hash is that of its name.
pub fn wheel(version: &str, tags: &str) -> File {
    let name = format!("ops-{version}-{tags}.whl");
    let page = "https://example.org/ops/".parse().unwrap();
    File {
        sha256: Some(Sha256::of(&name)),
        ..File::at(&page, &name)
    }
}

/// A build of `ops` on the default index, with one wheel.
pub fn build(version: &str) -> Build {
    Build {
        name: "ops".parse().unwrap(),
        version: version.parse().unwrap(),
        index: IndexName::Default,
        files: vec![Arc::new(wheel(version, "py3-none-manylinux1_x86_64"))],
    }
}

/// A catalog that has nothing but its version.
pub fn catalog_folder(version: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    let header = format!("version = '{version}'");
    std::fs::write(folder.path().join("catalog.toml"), header).unwrap();
    folder
}
