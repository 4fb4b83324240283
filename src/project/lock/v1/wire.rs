//! The keys of format 1, and their conversions to and from the types that gpuenv works with.
//!
//! This format is frozen: a key that is added, renamed or reordered here makes a new one. A single
//! value, such as a driver or an index name, is written in the form that its type's parser reads.
//! The tests in `lockfile.rs` pin all of it.

use std::ops::Not;

use serde::{Deserialize, Serialize, Serializer};

use super::spelling;
use crate::cuda::{ArchSet, Capability, Driver, Toolkit};
use crate::error::Result;
use crate::model::{
    self, ExtraOrGroup, Glibc, IndexName, Origin, PackageName, Platform, PythonVersion, Sha256,
    Version, WarningCode,
};
use crate::project::lock::asked::Asked;
use crate::project::lock::{package, target, v2};
use crate::project::target_name::TargetName;
use crate::text;

pub const VERSION: u32 = 1;

pub const HEADING: &str =
    "# Written by `gpuenv resolve`. Commit it, and edit the manifest instead.";

/// The keys whose tables are written on one line.
const INLINE_TABLES: &[&str] = &["gpus", "gpu", "warnings", "tools", "build-tools"];

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    pub version: u32,
    pub(super) targets: Vec<LockedTarget>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LockedTarget {
    name: TargetName,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    without: Vec<ExtraOrGroup>,
    python: PythonVersion,
    platform: Platform,
    glibc: Glibc,
    #[serde(skip_serializing_if = "Option::is_none")]
    driver: Option<Driver>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gpus: Option<Vec<Gpu>>,
    asked: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Warning>,
    /// This and the next are format 2's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tools: Vec<v2::LockedTool>,
    #[serde(rename = "build-tools", default, skip_serializing_if = "Vec::is_empty")]
    build_tools: Vec<v2::LockedTool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<LockedPackage>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Gpu {
    name: String,
    capability: Capability,
}

#[derive(Serialize, Deserialize)]
struct Warning {
    code: WarningCode,
    message: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) struct LockedPackage {
    pub name: PackageName,
    version: Version,
    pub index: IndexName,
    #[serde(
        skip_serializing_if = "Option::is_none",
        serialize_with = "serialize_source"
    )]
    pub source: Option<Origin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<Sha256>,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
    #[serde(default, skip_serializing_if = "Not::not")]
    direct: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    framework_pin: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    only: Vec<ExtraOrGroup>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    dependencies: Vec<PackageName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gpu: Option<LockedGpu>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LockedGpu {
    #[serde(skip_serializing_if = "Option::is_none")]
    cuda: Option<Toolkit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    driver: Option<Driver>,
    #[serde(default, skip_serializing_if = "ArchSet::is_empty")]
    sass: ArchSet,
    #[serde(default, skip_serializing_if = "ArchSet::is_empty")]
    ptx: ArchSet,
}

fn serialize_source<S: Serializer>(
    source: &Option<Origin>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    source.as_ref().map(spelling::source).serialize(serializer)
}

impl Lock {
    pub fn new(version: u32, targets: &[target::LockedTarget]) -> Self {
        Self {
            version,
            targets: convert_all(targets.to_vec()),
        }
    }

    pub fn into_targets(self) -> Vec<target::LockedTarget> {
        convert_all(self.targets)
    }

    pub fn to_toml(&self) -> Result<String> {
        let body = text::write_toml(self, INLINE_TABLES)?;
        Ok(format!("{HEADING}\n{body}"))
    }
}

/// A lock may hold a token in a URL's query, which the manifest's side of the comparison lacks.
fn without_secrets(line: &str) -> String {
    text::strip_literal_credentials(line)
}

fn convert_all<T, U: From<T>>(items: Vec<T>) -> Vec<U> {
    items.into_iter().map(U::from).collect()
}

impl From<LockedTarget> for target::LockedTarget {
    fn from(target: LockedTarget) -> Self {
        Self {
            name: target.name,
            without: target.without,
            python: target.python,
            platform: target.platform,
            glibc: target.glibc,
            driver: target.driver,
            gpus: target.gpus.map(convert_all),
            asked: Asked {
                lines: target
                    .asked
                    .iter()
                    .map(|line| without_secrets(line))
                    .collect(),
            },
            warnings: convert_all(target.warnings),
            tools: convert_all(target.tools),
            build_tools: convert_all(target.build_tools),
            packages: convert_all(target.packages),
        }
    }
}

impl From<target::LockedTarget> for LockedTarget {
    fn from(target: target::LockedTarget) -> Self {
        Self {
            name: target.name,
            without: target.without,
            python: target.python,
            platform: target.platform,
            glibc: target.glibc,
            driver: target.driver,
            gpus: target.gpus.map(convert_all),
            asked: target.asked.lines,
            warnings: convert_all(target.warnings),
            tools: convert_all(target.tools),
            build_tools: convert_all(target.build_tools),
            packages: convert_all(target.packages),
        }
    }
}

impl From<Gpu> for model::Gpu {
    fn from(gpu: Gpu) -> Self {
        Self {
            name: gpu.name,
            capability: gpu.capability,
        }
    }
}

impl From<model::Gpu> for Gpu {
    fn from(gpu: model::Gpu) -> Self {
        Self {
            name: gpu.name,
            capability: gpu.capability,
        }
    }
}

impl From<Warning> for model::Warning {
    fn from(warning: Warning) -> Self {
        Self {
            code: warning.code,
            message: warning.message,
        }
    }
}

impl From<model::Warning> for Warning {
    fn from(warning: model::Warning) -> Self {
        Self {
            code: warning.code,
            message: warning.message,
        }
    }
}

impl From<LockedPackage> for package::LockedPackage {
    fn from(package: LockedPackage) -> Self {
        Self {
            name: package.name,
            version: package.version,
            index: package.index,
            source: package.source,
            commit: package.commit,
            file: package.file,
            sha256: package.sha256,
            size: package.size,
            direct: package.direct,
            framework_pin: package.framework_pin,
            only: package.only,
            dependencies: package.dependencies,
            gpu: package.gpu.map(Into::into),
        }
    }
}

impl From<package::LockedPackage> for LockedPackage {
    fn from(package: package::LockedPackage) -> Self {
        Self {
            name: package.name,
            version: package.version,
            index: package.index,
            source: package.source,
            commit: package.commit,
            file: package.file,
            sha256: package.sha256,
            size: package.size,
            direct: package.direct,
            framework_pin: package.framework_pin,
            only: package.only,
            dependencies: package.dependencies,
            gpu: package.gpu.map(Into::into),
        }
    }
}

impl From<LockedGpu> for package::LockedGpu {
    fn from(gpu: LockedGpu) -> Self {
        Self {
            cuda: gpu.cuda,
            driver: gpu.driver,
            sass: gpu.sass,
            ptx: gpu.ptx,
        }
    }
}

impl From<package::LockedGpu> for LockedGpu {
    fn from(gpu: package::LockedGpu) -> Self {
        Self {
            cuda: gpu.cuda,
            driver: gpu.driver,
            sass: gpu.sass,
            ptx: gpu.ptx,
        }
    }
}
