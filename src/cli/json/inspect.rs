//! The object of `inspect`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::warning::{Warning, warnings};
use crate::commands::inspect::Inspection;
use crate::cuda::{Arch, ArchSet, Driver, PtxVersion, Toolkit};
use crate::doctor;
use crate::model::{self, Glibc, PackageName, Provenance, Sha256, Version};

#[derive(Serialize)]
pub struct Inspect<'a> {
    name: &'a PackageName,
    version: &'a Version,
    file: Option<&'a str>,
    sha256: Option<Sha256>,
    #[serde(flatten)]
    code: CodeSummary<'a>,
    glibc: Option<Glibc>,
    links: &'a BTreeSet<String>,
    libraries: Vec<Library<'a>>,
    unreadable: &'a [String],
    /// For each library that was scanned, how many fatbin entries it has of each kind.
    entries: BTreeMap<&'a str, &'a BTreeMap<String, u32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    warnings: Vec<Warning<'a>>,
}

impl<'a> Inspect<'a> {
    pub fn new(inspection: &'a Inspection) -> Self {
        let subject = &inspection.subject;
        let verdict = inspection.verdict.as_ref();
        let entries = subject
            .binaries
            .iter()
            .filter(|binary| binary.unreadable.is_none())
            .map(|binary| (binary.path.as_str(), &binary.entries))
            .collect();
        Self {
            name: &subject.build.name,
            version: &subject.build.version,
            file: subject.file.as_deref(),
            sha256: subject.sha256,
            code: CodeSummary::new(&inspection.code),
            glibc: subject.facts.glibc,
            links: &subject.facts.links,
            libraries: subject.facts.libraries.iter().map(Library::new).collect(),
            unreadable: &subject.facts.unreadable,
            entries,
            verdict: verdict.map(|verdict| verdict.kind().as_str()),
            reason: verdict.map(ToString::to_string),
            warnings: warnings(&inspection.warnings),
        }
    }
}

/// A build's GPU code as one body. `doctor` prints it too.
#[derive(Serialize)]
pub struct CodeSummary<'a> {
    cuda: Option<Toolkit>,
    sass: &'a [Arch],
    ptx: &'a [Arch],
    ptx_version: Option<PtxVersion>,
    driver: Option<Driver>,
    provenance: Provenance,
}

impl<'a> CodeSummary<'a> {
    pub fn new(code: &'a doctor::CodeSummary) -> Self {
        Self {
            cuda: code.cuda,
            sass: &code.sass,
            ptx: &code.ptx,
            ptx_version: code.ptx_version,
            driver: code.driver,
            provenance: code.provenance,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct Library<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    cuda: Option<Toolkit>,
    #[serde(skip_serializing_if = "ArchSet::is_empty")]
    sass: &'a ArchSet,
    #[serde(skip_serializing_if = "ArchSet::is_empty")]
    ptx: &'a ArchSet,
    #[serde(skip_serializing_if = "Option::is_none")]
    ptx_version: Option<PtxVersion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
}

impl<'a> Library<'a> {
    fn new(library: &'a model::Library) -> Self {
        Self {
            name: &library.name,
            cuda: library.code.toolkit,
            sass: &library.code.sass,
            ptx: &library.code.ptx,
            ptx_version: library.code.ptx_version,
            bytes: library.bytes,
        }
    }
}
