//! A small vocabulary for the unit tests of this folder.

use std::fmt::Display;
use std::path::Path;

use super::resolution::Resolution;
use crate::catalog::Catalog;
use crate::model::{IndexName, Platform};
use crate::project::{LockedPackage, LockedTarget, Manifest};
use crate::testing::locked_target;

/// An entry with these wheels. `*a 1 b c` is version 1 of a, which is direct and needs b and c.
pub fn entry(packages: &[&str]) -> LockedTarget {
    LockedTarget {
        platform: Platform::LinuxX86_64,
        packages: packages.iter().map(|spec| package(spec)).collect(),
        ..locked_target(&[])
    }
}

fn package(spec: &str) -> LockedPackage {
    let mut words = spec.trim_start_matches('*').split(' ');
    let name = words.next().unwrap();
    let version = words.next().unwrap();
    let stem = name.replace('-', "_");
    LockedPackage {
        direct: spec.starts_with('*'),
        dependencies: words.map(|word| word.parse().unwrap()).collect(),
        file: Some(format!("{stem}-{version}-py3-none-any.whl")),
        ..LockedPackage::bare(
            name.parse().unwrap(),
            version.parse().unwrap(),
            IndexName::Default,
        )
    }
}

/// Runs `check` on `entry` as a manifest's resolution, by the built-in catalog.
pub fn with_resolution<T>(
    manifest: &str,
    entry: &LockedTarget,
    check: impl FnOnce(&Manifest, &Resolution) -> T,
) -> T {
    let manifest = Manifest::parse(Path::new("/project/gpuenv.toml"), manifest.into()).unwrap();
    let catalog = Catalog::load(None, None).unwrap();
    let resolution = Resolution::new(&manifest, catalog.rules().unwrap(), entry).unwrap();
    check(&manifest, &resolution)
}

pub fn words(flaws: Vec<impl Display>) -> Vec<String> {
    flaws.iter().map(ToString::to_string).collect()
}
