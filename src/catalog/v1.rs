//! Format 1 of the records of builds: `builds/<package>.toml`, and the learned facts in the cache.
//!
//! This is frozen. Catalogs and caches that an earlier gpuenv wrote must still be read, and an
//! earlier gpuenv must read a catalog that this one writes. A record ignores keys that it does not
//! know, so a new key needs no new format.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{builds, words};
use crate::cuda::{ArchSet, GpuCode, PtxVersion, Toolkit};
use crate::error::{ErrorCode, Result};
use crate::model::{self, Glibc, PackageName, Platform, Sha256, SymbolHash, Variant, Version};
use crate::store::CacheLayout;
use crate::text;

/// The major of a catalog's version. It changes when an older gpuenv could no longer read it.
pub const FORMAT: u64 = 1;
/// The file that holds a catalog's version.
pub const HEADER_FILE: &str = "catalog.toml";
pub const BUILDS_FOLDER: &str = "builds";

const BUILDS_COMMENT: &str = "# Written by `gpuenv index scan`. docs/catalog.md explains the keys.";
const HEADER_COMMENT: &str =
    "# The major is the format of these files. The minor is the day of the last scan.";

#[derive(Deserialize)]
pub struct Header {
    pub version: semver::Version,
}

/// The text of [`HEADER_FILE`] after a scan at this time.
pub fn header(scanned: jiff::Timestamp) -> String {
    let day = scanned.strftime("%Y%m%d");
    format!("{HEADER_COMMENT}\nversion = \"{FORMAT}.{day}.0\"\n")
}

/// Relative to the catalog's folder.
pub fn builds_file(package: &PackageName) -> String {
    format!("{BUILDS_FOLDER}/{package}.toml")
}

/// `file` names the source in an error.
pub fn parse_builds(source: &str, file: impl Display) -> Result<builds::PackageBuilds> {
    let wire: PackageBuilds = text::parse_toml(source, file, ErrorCode::BadCatalog)?;
    Ok(builds::PackageBuilds {
        package: wire.package,
        builds: wire.builds.into_iter().map(Into::into).collect(),
    })
}

pub fn builds_to_toml(records: &builds::PackageBuilds) -> Result<String> {
    let wire = PackageBuilds {
        package: records.package.clone(),
        builds: records.builds.iter().cloned().map(Into::into).collect(),
    };
    let body = text::write_toml(&wire, &["libraries"])?;
    Ok(format!("{BUILDS_COMMENT}\n{body}"))
}

/// Holds a folder for each catalog that `index update` has taken.
pub fn updates_folder(cache: &Path) -> PathBuf {
    cache.join("catalogs")
}

/// The link to the one in [`updates_folder`] that is in use.
pub fn update_link(cache: &Path) -> PathBuf {
    cache.join("catalog")
}

pub fn learned_folder(cache: &Path, package: &PackageName) -> PathBuf {
    CacheLayout::new(cache).facts().join(package.as_str())
}

/// A wheel's probe and its scan have a file each, so that neither is ever rewritten.
pub fn learned_file_name(wheel: Sha256, provenance: model::Provenance) -> String {
    let provenance = match provenance {
        model::Provenance::Declared => "declared",
        model::Provenance::Probed => "probed",
        model::Provenance::Scanned => "scanned",
    };
    format!("{}.{provenance}.json", wheel.short())
}

pub fn parse_learned(json: &[u8]) -> Option<builds::BuildRecord> {
    let wire: BuildRecord = serde_json::from_slice(json).ok()?;
    Some(wire.into())
}

pub fn learned_to_json(record: &builds::BuildRecord) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&BuildRecord::from(record.clone()))
}

// Each wire type has the name of its domain type, since serde's errors show it to the user.

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct PackageBuilds {
    package: PackageName,
    #[serde(default)]
    builds: Vec<BuildRecord>,
}

#[derive(Serialize, Deserialize)]
struct BuildRecord {
    version: Version,
    platform: Platform,
    #[serde(skip_serializing_if = "Option::is_none")]
    variant: Option<Variant>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sha256: Option<Sha256>,
    #[serde(skip_serializing_if = "Option::is_none")]
    like: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    basis: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<String>,
    #[serde(flatten)]
    facts: Facts,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
struct Facts {
    provenance: Provenance,
    #[serde(skip_serializing_if = "Option::is_none")]
    cuda: Option<Toolkit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    glibc: Option<Glibc>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cxx11abi: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    built_for: Option<Version>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    links: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    opens: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    library_for: BTreeSet<Version>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    executable_stack: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty", with = "words")]
    symbols: BTreeSet<SymbolHash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unreadable: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    libraries: Vec<Library>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Provenance {
    #[default]
    Declared,
    Probed,
    Scanned,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
struct Library {
    #[serde(skip_serializing_if = "String::is_empty")]
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    cuda: Option<Toolkit>,
    #[serde(skip_serializing_if = "ArchSet::is_empty")]
    sass: ArchSet,
    #[serde(skip_serializing_if = "ArchSet::is_empty")]
    ptx: ArchSet,
    #[serde(skip_serializing_if = "Option::is_none")]
    ptx_version: Option<PtxVersion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    glibc: Option<Glibc>,
}

impl From<BuildRecord> for builds::BuildRecord {
    fn from(wire: BuildRecord) -> Self {
        Self {
            version: wire.version,
            platform: wire.platform,
            variant: wire.variant,
            file: wire.file,
            sha256: wire.sha256,
            like: wire.like,
            basis: wire.basis,
            metadata: wire.metadata,
            facts: wire.facts.into(),
        }
    }
}

impl From<builds::BuildRecord> for BuildRecord {
    fn from(record: builds::BuildRecord) -> Self {
        Self {
            version: record.version,
            platform: record.platform,
            variant: record.variant,
            file: record.file,
            sha256: record.sha256,
            like: record.like,
            basis: record.basis,
            metadata: record.metadata,
            facts: record.facts.into(),
        }
    }
}

impl From<Facts> for model::Facts {
    fn from(wire: Facts) -> Self {
        Self {
            provenance: match wire.provenance {
                Provenance::Declared => model::Provenance::Declared,
                Provenance::Probed => model::Provenance::Probed,
                Provenance::Scanned => model::Provenance::Scanned,
            },
            toolkit: wire.cuda,
            glibc: wire.glibc,
            cxx11abi: wire.cxx11abi,
            built_for: wire.built_for,
            links: wire.links,
            opens: wire.opens,
            library_for: wire.library_for,
            executable_stack: wire.executable_stack,
            symbols: wire.symbols,
            loads_with: Vec::new(),
            revision: wire.revision.map_or(0, NonZeroU32::get),
            unreadable: wire.unreadable,
            libraries: wire.libraries.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<model::Facts> for Facts {
    fn from(facts: model::Facts) -> Self {
        Self {
            provenance: match facts.provenance {
                model::Provenance::Declared => Provenance::Declared,
                model::Provenance::Probed => Provenance::Probed,
                model::Provenance::Scanned => Provenance::Scanned,
            },
            cuda: facts.toolkit,
            glibc: facts.glibc,
            cxx11abi: facts.cxx11abi,
            built_for: facts.built_for,
            links: facts.links,
            opens: facts.opens,
            library_for: facts.library_for,
            executable_stack: facts.executable_stack,
            symbols: facts.symbols,
            revision: NonZeroU32::new(facts.revision),
            unreadable: facts.unreadable,
            libraries: facts.libraries.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<Library> for model::Library {
    fn from(wire: Library) -> Self {
        Self {
            name: wire.name,
            code: GpuCode {
                toolkit: wire.cuda,
                sass: wire.sass,
                ptx: wire.ptx,
                ptx_version: wire.ptx_version,
            },
            bytes: wire.bytes,
            glibc: wire.glibc,
        }
    }
}

impl From<model::Library> for Library {
    fn from(library: model::Library) -> Self {
        Self {
            name: library.name,
            cuda: library.code.toolkit,
            sass: library.code.sass,
            ptx: library.code.ptx,
            ptx_version: library.code.ptx_version,
            bytes: library.bytes,
            glibc: library.glibc,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::CatalogFiles;

    /// A file of 0.1.0's cache, from `fixtures/format-1/installed.jsonl`.
    const LEARNED: &str = concat!(
        r#"{"version":"1.0","platform":"linux-x86_64","#,
        r#""file":"fastops-1.0-py3-none-manylinux1_x86_64.whl","#,
        r#""sha256":"5f7ecaca00c91aa793be2e50033ac20108a92c7bac4a876513f0cbe9f3d57fbb","#,
        r#""provenance":"scanned","cuda":"9.0","libraries":[{"name":"fastops/_ops.so","#,
        r#""cuda":"9.0","sass":"6.0 7.0 8.0","ptx":"8.0","ptx-version":"6.0","bytes":528}]}"#,
    );

    #[test]
    fn every_built_in_file_of_builds_is_written_back_byte_for_byte() {
        let files = CatalogFiles::BuiltIn;
        let packages = files.packages();
        assert!(!packages.is_empty());
        for package in packages {
            let file = builds_file(&package);
            let source = files.read(&file).unwrap().unwrap();
            let records = parse_builds(&source, &file).unwrap();
            assert!(builds_to_toml(&records).unwrap() == source, "{file}");
        }
    }

    #[test]
    fn learned_facts_are_written_back_byte_for_byte() {
        let record = parse_learned(LEARNED.as_bytes()).unwrap();
        assert_eq!(learned_to_json(&record).unwrap(), LEARNED.as_bytes());
    }

    #[test]
    fn learned_facts_are_filed_by_package_hash_and_provenance() {
        let record = parse_learned(LEARNED.as_bytes()).unwrap();
        let folder = learned_folder(Path::new("cache"), &"fastops".parse().unwrap());
        let name = learned_file_name(record.sha256.unwrap(), record.facts.provenance);
        assert_eq!(
            folder.join(name),
            Path::new("cache/facts-v1/fastops/5f7ecaca00c9.scanned.json")
        );
    }

    #[test]
    fn a_record_with_a_key_of_a_later_version_is_read() {
        let json = LEARNED.replace(r#""cuda":"#, r#""later":1,"cuda":"#);
        assert!(parse_learned(json.as_bytes()).is_some());
    }

    #[test]
    fn the_header_gives_the_day_of_the_scan_as_the_minor() {
        let header = header("2026-03-04T23:00:00Z".parse().unwrap());
        assert!(header.ends_with("scan.\nversion = \"1.20260304.0\"\n"));
    }
}
