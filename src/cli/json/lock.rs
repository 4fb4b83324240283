//! Locked targets and packages, as `resolve`, `install`, `tree` and `why` print them.

use serde::Serialize;

use super::tool::Tools;
use crate::cuda::{ArchSet, Capability, Driver, Toolkit};
use crate::model::{
    ExtraOrGroup, IndexName, Origin, PackageName, Platform, PythonVersion, Sha256, Version,
};
use crate::project;

#[derive(Serialize)]
pub struct LockedTarget<'a> {
    name: String,
    python: PythonVersion,
    platform: Platform,
    driver: Option<Driver>,
    gpus: Option<Vec<Gpu<'a>>>,
    without: &'a [ExtraOrGroup],
    packages: Vec<LockedPackage<'a>>,
    #[serde(flatten)]
    tools: Tools<'a>,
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
            tools: Tools::new(target),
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
    pub fn new(package: &'a project::LockedPackage) -> Self {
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::commands::testing::{package, target};

    #[test]
    fn a_package_leaves_out_what_is_empty() {
        assert_eq!(
            json!(LockedPackage::new(&package("a", "1"))),
            json!({ "name": "a", "version": "1", "index": "default" })
        );
    }

    #[test]
    fn in_a_target_what_is_unknown_is_null_and_so_is_a_missing_file() {
        let target = target("local", [package("a", "1")]);
        let expected = json!({
            "name": "local",
            "python": "3.12",
            "platform": "linux-x86_64",
            "driver": null,
            "gpus": null,
            "without": [],
            "packages": [
                { "name": "a", "version": "1", "index": "default", "file": null, "sha256": null },
            ],
        });
        assert_eq!(
            json!(LockedTarget::new(&target, &target.packages)),
            expected
        );
    }

    #[test]
    fn a_package_has_the_keys_of_the_lock() {
        let sha256 = "ab".repeat(32);
        let torch = project::LockedPackage {
            file: Some("torch.whl".to_owned()),
            sha256: sha256.parse().ok(),
            size: Some(7),
            direct: true,
            framework_pin: true,
            only: vec![ExtraOrGroup::Group("dev".parse().unwrap())],
            dependencies: vec!["numpy".parse().unwrap()],
            gpu: Some(project::LockedGpu {
                cuda: "12.6".parse().ok(),
                driver: None,
                sass: "8.0 9.0".parse().unwrap(),
                ptx: ArchSet::default(),
            }),
            ..package("torch", "2.7.1")
        };
        let expected = json!({
            "name": "torch",
            "version": "2.7.1",
            "index": "default",
            "file": "torch.whl",
            "sha256": sha256,
            "size": 7,
            "direct": true,
            "framework-pin": true,
            "only": ["group dev"],
            "dependencies": ["numpy"],
            "gpu": { "cuda": "12.6", "sass": "8.0 9.0" },
        });
        assert_eq!(json!(LockedPackage::new(&torch)), expected);
    }
}
