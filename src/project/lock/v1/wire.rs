//! The keys of format 1, and their conversions to and from the types that gpuenv works with.
//!
//! This format is frozen: a key that is added, renamed or reordered here makes a new one. A single
//! value, such as a driver or an index name, is written in the form that its type's parser reads.
//! The tests in `lockfile.rs` pin all of it.

use std::fmt;
use std::ops::Not;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};

use super::spelling;
use super::tables::{Table, TableKind, tables};
use crate::cuda::{ArchSet, Capability, Driver, Toolkit};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    self, ExtraOrGroup, Glibc, IndexName, Location, Origin, PackageName, Platform, PythonVersion,
    Sha256, Version, WarningCode,
};
use crate::project::lock::asked::Asked;
use crate::project::lock::{package, target};
use crate::project::target_name::TargetName;
use crate::text;

pub const VERSION: u32 = 1;

pub const HEADING: &str =
    "# Written by `gpuenv resolve`. Commit it, and edit the manifest instead.";

/// A longer text is parsed a table at a time, which bounds the memory that it takes.
const MAX_PARSED_AT_ONCE: usize = 256 << 10;

/// The keys whose tables are written on one line.
const INLINE_TABLES: &[&str] = &["gpus", "gpu", "warnings"];

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    pub version: u32,
    targets: Vec<LockedTarget>,
}

/// What stands before the first target.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Head {
    version: u32,
}

/// One `[[targets]]`, as a document of its own.
#[derive(Deserialize)]
struct TargetTable {
    targets: [LockedTarget; 1],
}

/// One `[[targets.packages]]`, as a document of its own.
#[derive(Deserialize)]
struct PackageTable {
    targets: Packages,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Packages {
    packages: [LockedPackage; 1],
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LockedTarget {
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    packages: Vec<LockedPackage>,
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
struct LockedPackage {
    name: PackageName,
    version: Version,
    index: IndexName,
    #[serde(
        skip_serializing_if = "Option::is_none",
        serialize_with = "serialize_source"
    )]
    source: Option<Origin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sha256: Option<Sha256>,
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

    pub fn parse(source: &str, path: &Path) -> Result<Self> {
        if source.len() > MAX_PARSED_AT_ONCE {
            return Self::parse_by_table(source, path);
        }
        let lock: Self = text::parse_toml(source, path.display(), ErrorCode::BadLock)?;
        lock.validate(source, path)?;
        Ok(lock)
    }

    pub(super) fn parse_by_table(source: &str, path: &Path) -> Result<Self> {
        let mut lock = Self::new(VERSION, &[]);
        for table in tables(source) {
            match (table.kind, lock.targets.last_mut()) {
                (TableKind::Head, _) => lock.version = parse_table::<Head>(table, path)?.version,
                (TableKind::Package, Some(target)) => {
                    let parsed: PackageTable = parse_table(table, path)?;
                    target.packages.extend(parsed.targets.packages);
                }
                // A package before any target fails as a target.
                (TableKind::Target | TableKind::Package, _) => {
                    let parsed: TargetTable = parse_table(table, path)?;
                    lock.targets.extend(parsed.targets);
                }
            }
        }
        lock.validate(source, path)?;
        Ok(lock)
    }

    pub(super) fn target_in(table: Table) -> Option<target::LockedTarget> {
        let [target] = parse_table::<TargetTable>(table, Path::new(""))
            .ok()?
            .targets;
        Some(target.into())
    }

    pub(super) fn package_in(table: Table) -> Option<package::LockedPackage> {
        let parsed: PackageTable = parse_table(table, Path::new("")).ok()?;
        let [package] = parsed.targets.packages;
        package.validate().ok()?;
        Some(package.into())
    }

    pub fn to_toml(&self) -> Result<String> {
        let body = text::write_toml(self, INLINE_TABLES)?;
        Ok(format!("{HEADING}\n{body}"))
    }

    /// Checks the rules that hold between a package's keys. `source` is the text that was parsed.
    fn validate(&self, source: &str, path: &Path) -> Result<()> {
        for package in self.targets.iter().flat_map(|target| &target.packages) {
            let Err(reason) = package.validate() else {
                continue;
            };
            let name_key = format!("name = \"{}\"", package.name);
            let index = source.lines().position(|line| line.contains(&name_key));
            let message = format!("{} {reason}", package.name);
            let located = text::at_line(source, index.unwrap_or(0) + 1, path.display(), &message);
            return Err(Error::input(ErrorCode::BadLock, located));
        }
        Ok(())
    }
}

/// The version of the format that a lock states, whichever that is.
pub fn stated_version(source: &str) -> Option<u32> {
    let mut lines = source.lines().take_while(|line| !line.starts_with('['));
    let line = lines.find(|line| line.starts_with("version"))?;
    let (_, number) = line.split_once('=')?;
    number.trim().parse().ok()
}

fn parse_table<T: DeserializeOwned>(table: Table, path: &Path) -> Result<T> {
    let place = format_args!("{} (from line {})", path.display(), table.first_line);
    text::parse_toml(table.text, place, ErrorCode::BadLock)
}

enum InvalidPackage {
    /// The name would lead out of the folder that the file is saved in, or hide the file.
    UnsafeFileName,
    MissingFileOrHash,
    MissingCommit,
    IndexOrSource,
}

impl fmt::Display for InvalidPackage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UnsafeFileName => "has a file name that is no plain name",
            Self::MissingFileOrHash => "needs both `file` and `sha256`",
            Self::MissingCommit => "needs a whole `commit` beside its git `source`",
            Self::IndexOrSource => "needs either an index or a `source`",
        })
    }
}

impl LockedPackage {
    fn validate(&self) -> Result<(), InvalidPackage> {
        if let Some(file) = &self.file
            && (file.contains(['/', '\0']) || file.starts_with('.'))
        {
            return Err(InvalidPackage::UnsafeFileName);
        }
        let has_file = self.file.is_some();
        let has_source = self.source.is_some();
        if has_file != self.sha256.is_some() || !(has_file || has_source) {
            return Err(InvalidPackage::MissingFileOrHash);
        }
        let location = self.source.as_ref().map(|source| &source.location);
        let is_git = matches!(location, Some(Location::Git { .. }));
        if is_git != self.commit.as_deref().is_some_and(is_whole_commit) {
            return Err(InvalidPackage::MissingCommit);
        }
        if has_source != (self.index == IndexName::Direct) {
            return Err(InvalidPackage::IndexOrSource);
        }
        Ok(())
    }
}

/// git names a commit by its SHA-1, or in some repositories by its SHA-256.
fn is_whole_commit(commit: &str) -> bool {
    matches!(commit.len(), 40 | 64) && commit.bytes().all(|byte| byte.is_ascii_hexdigit())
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
