//! Locked targets and packages, as `resolve`, `install`, `tree` and `why` print them.

use serde::Serialize;

use crate::cuda::{ArchSet, Capability, Driver, Toolkit};
use crate::model::{
    ExtraOrGroup, IndexName, Origin, PackageName, Platform, PythonVersion, Sha256, Version,
};
use crate::project;
use crate::resolver::Explanation;

#[derive(Serialize)]
pub struct LockedTarget<'a> {
    name: String,
    python: PythonVersion,
    platform: Platform,
    driver: Option<Driver>,
    gpus: Option<Vec<Gpu<'a>>>,
    without: &'a [ExtraOrGroup],
    packages: Vec<LockedPackage<'a>>,
}

impl<'a> LockedTarget<'a> {
    /// `packages` are all of the target's, or those that were installed.
    pub fn new(target: &'a project::LockedTarget, packages: &'a [project::LockedPackage]) -> Self {
        let gpus = target.gpus.as_ref().map(|gpus| {
            gpus.iter()
                .map(|gpu| Gpu {
                    name: &gpu.name,
                    capability: gpu.capability,
                })
                .collect()
        });
        Self {
            name: target.name.to_string(),
            python: target.python,
            platform: target.platform,
            driver: target.driver,
            gpus,
            without: &target.without,
            packages: packages.iter().map(LockedPackage::with_null_file).collect(),
        }
    }
}

#[derive(Serialize)]
struct Gpu<'a> {
    name: &'a str,
    capability: Capability,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct LockedPackage<'a> {
    name: &'a PackageName,
    version: &'a Version,
    index: &'a IndexName,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'a Origin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<&'a str>,
    #[serde(flatten)]
    file: Option<File<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    direct: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    framework_pin: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    only: &'a [ExtraOrGroup],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    dependencies: &'a [PackageName],
    #[serde(skip_serializing_if = "Option::is_none")]
    gpu: Option<LockedGpu<'a>>,
}

/// A lock has both of these or neither: a git checkout and a folder have no file.
#[derive(Serialize)]
struct File<'a> {
    file: Option<&'a str>,
    sha256: Option<Sha256>,
}

impl<'a> LockedPackage<'a> {
    /// As `tree` and `why` print it: a package without a file lacks `file` and `sha256`.
    fn new(package: &'a project::LockedPackage) -> Self {
        let mut object = Self::with_null_file(package);
        if package.file.is_none() {
            object.file = None;
        }
        object
    }

    /// As `resolve` and `install` print it: `file` and `sha256` are there even if they are `null`.
    fn with_null_file(package: &'a project::LockedPackage) -> Self {
        Self {
            name: &package.name,
            version: &package.version,
            index: &package.index,
            source: package.source.as_ref(),
            commit: package.commit.as_deref(),
            file: Some(File {
                file: package.file.as_deref(),
                sha256: package.sha256,
            }),
            size: package.size,
            direct: package.direct,
            framework_pin: package.framework_pin,
            only: &package.only,
            dependencies: &package.dependencies,
            gpu: package.gpu.as_ref().map(|gpu| LockedGpu {
                cuda: gpu.cuda,
                driver: gpu.driver,
                sass: &gpu.sass,
                ptx: &gpu.ptx,
            }),
        }
    }
}

#[derive(Serialize)]
struct LockedGpu<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    cuda: Option<Toolkit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    driver: Option<Driver>,
    #[serde(skip_serializing_if = "ArchSet::is_empty")]
    sass: &'a ArchSet,
    #[serde(skip_serializing_if = "ArchSet::is_empty")]
    ptx: &'a ArchSet,
}

/// One target of `tree`.
#[derive(Serialize)]
pub struct Tree<'a> {
    name: String,
    packages: Vec<LockedPackage<'a>>,
}

impl<'a> Tree<'a> {
    pub fn new(target: &'a project::LockedTarget) -> Self {
        Self {
            name: target.name.to_string(),
            packages: target.packages.iter().map(LockedPackage::new).collect(),
        }
    }
}

/// One target of `why`.
#[derive(Serialize)]
pub struct Why<'a> {
    target: &'a str,
    package: LockedPackage<'a>,
    needed_by: &'a [Vec<PackageName>],
    answer: String,
    /// Pairs of a subject and its predicate.
    reasons: Vec<(&'a str, &'a str)>,
}

impl<'a> Why<'a> {
    pub fn new(why: &'a Explanation) -> Self {
        Self {
            target: &why.target,
            package: LockedPackage::new(&why.package),
            needed_by: &why.needed_by,
            answer: why.answer.to_string(),
            reasons: why
                .answer
                .reasons()
                .iter()
                .map(|line| (line.subject.as_str(), line.predicate.as_str()))
                .collect(),
        }
    }
}
