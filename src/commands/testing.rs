//! Small locks for the unit tests of the commands and of their output.

use crate::model::{Glibc, IndexName, Platform};
use crate::project::{Lock, LockedPackage, LockedTarget};

pub fn package(name: &str, version: &str) -> LockedPackage {
    let name = name.parse().unwrap();
    LockedPackage::bare(name, version.parse().unwrap(), IndexName::Default)
}

pub fn target(name: &str, packages: impl Into<Vec<LockedPackage>>) -> LockedTarget {
    LockedTarget {
        name: name.parse().unwrap(),
        without: Vec::new(),
        python: "3.12".parse().unwrap(),
        platform: Platform::LinuxX86_64,
        glibc: Glibc::DEFAULT,
        driver: None,
        gpus: None,
        asked: Default::default(),
        warnings: Vec::new(),
        tools: Vec::new(),
        build_tools: Vec::new(),
        packages: packages.into(),
    }
}

pub fn lock(targets: impl Into<Vec<LockedTarget>>) -> Lock {
    Lock::new(targets.into())
}
