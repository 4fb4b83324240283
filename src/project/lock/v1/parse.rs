//! Reads the text of a lock in format 1, and checks the rules that hold between its keys.

use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::tables::{Table, TableKind, tables};
use super::wire::{Lock, LockedPackage, LockedTarget, VERSION};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{IndexName, Location};
use crate::project::lock::{package, target};
use crate::text;

/// A longer text is parsed a table at a time, which bounds the memory that it takes.
const MAX_PARSED_AT_ONCE: usize = 256 << 10;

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

pub fn parse(source: &str, path: &Path) -> Result<Lock> {
    if source.len() > MAX_PARSED_AT_ONCE {
        return parse_by_table(source, path);
    }
    let lock: Lock = text::parse_toml(source, path.display(), ErrorCode::BadLock)?;
    validate(&lock, source, path)?;
    Ok(lock)
}

pub(super) fn parse_by_table(source: &str, path: &Path) -> Result<Lock> {
    let mut lock = Lock::new(VERSION, &[]);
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
    validate(&lock, source, path)?;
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
    validate_package(&package).ok()?;
    Some(package.into())
}

/// Checks the rules that hold between a package's keys. `source` is the text that was parsed.
fn validate(lock: &Lock, source: &str, path: &Path) -> Result<()> {
    for package in lock.targets.iter().flat_map(|target| &target.packages) {
        let Err(reason) = validate_package(package) else {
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

fn validate_package(package: &LockedPackage) -> Result<(), InvalidPackage> {
    if let Some(file) = &package.file
        && (file.contains(['/', '\0']) || file.starts_with('.'))
    {
        return Err(InvalidPackage::UnsafeFileName);
    }
    let has_file = package.file.is_some();
    let has_source = package.source.is_some();
    if has_file != package.sha256.is_some() || !(has_file || has_source) {
        return Err(InvalidPackage::MissingFileOrHash);
    }
    let location = package.source.as_ref().map(|source| &source.location);
    let is_git = matches!(location, Some(Location::Git { .. }));
    if is_git != package.commit.as_deref().is_some_and(is_whole_commit) {
        return Err(InvalidPackage::MissingCommit);
    }
    if has_source != (package.index == IndexName::Direct) {
        return Err(InvalidPackage::IndexOrSource);
    }
    Ok(())
}

/// git names a commit by its SHA-1, or in some repositories by its SHA-256.
fn is_whole_commit(commit: &str) -> bool {
    matches!(commit.len(), 40 | 64) && commit.bytes().all(|byte| byte.is_ascii_hexdigit())
}
