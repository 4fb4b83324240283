//! The objects of `mirror`, `index`, `cache`, `kernel` and `python`.

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;

use super::warning::{Warning, warnings};
use crate::catalog::ScanSummary;
use crate::commands::mirror::MirrorOutcome;
use crate::commands::python;
use crate::model::PythonVersion;
use crate::store::{self, Pruned, Verified};

#[derive(Serialize)]
pub struct Mirror<'a> {
    mirror: Cow<'a, str>,
    copied: usize,
    bytes: u64,
    verified: usize,
    warnings: Vec<Warning<'a>>,
}

impl<'a> Mirror<'a> {
    pub fn new(outcome: &'a MirrorOutcome) -> Self {
        Self {
            mirror: outcome.folder.to_string_lossy(),
            copied: outcome.copied_files,
            bytes: outcome.copied_bytes,
            verified: outcome.verified_files,
            warnings: warnings(&outcome.warnings),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct IndexScan {
    probed: usize,
    scanned: usize,
    declared: usize,
    bytes: u64,
    over_limit: usize,
    further_bytes: u64,
}

impl IndexScan {
    pub fn new(scanned: &ScanSummary) -> Self {
        Self {
            probed: scanned.probed,
            scanned: scanned.scanned,
            declared: scanned.declared,
            bytes: scanned.bytes,
            over_limit: scanned.over_limit,
            further_bytes: scanned.further_bytes,
        }
    }
}

#[derive(Serialize)]
pub struct IndexConda {
    pub wheels: usize,
    pub programs: usize,
}

#[derive(Serialize)]
pub struct IndexUpdate<'a> {
    pub version: &'a semver::Version,
}

#[derive(Serialize)]
pub struct CacheDir<'a> {
    pub path: Cow<'a, str>,
}

#[derive(Serialize)]
pub struct CacheSize<'a> {
    path: Cow<'a, str>,
    bytes: u64,
    files: u64,
    parts: Vec<CachePart>,
}

#[derive(Serialize)]
struct CachePart {
    name: &'static str,
    bytes: u64,
    files: u64,
}

impl<'a> CacheSize<'a> {
    pub fn new(folder: &'a Path, size: &store::CacheSize) -> Self {
        let parts = size.parts.iter().map(|part| CachePart {
            name: part.name,
            bytes: part.bytes,
            files: part.files,
        });
        Self {
            path: folder.to_string_lossy(),
            bytes: size.bytes(),
            files: size.files(),
            parts: parts.collect(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Kernel<'a> {
    pub name: &'a str,
    pub display_name: &'a str,
    pub path: Cow<'a, str>,
}

#[derive(Serialize)]
pub struct CachePrune {
    wheels: usize,
    environments: usize,
    kept: usize,
    bytes: u64,
}

impl CachePrune {
    pub fn new(pruned: &Pruned) -> Self {
        Self {
            wheels: pruned.wheels,
            environments: pruned.environments,
            kept: pruned.kept,
            bytes: pruned.bytes,
        }
    }
}

#[derive(Serialize)]
pub struct CacheVerify<'a> {
    wheels: usize,
    damaged: &'a [String],
}

impl<'a> CacheVerify<'a> {
    pub fn new(verified: &'a Verified) -> Self {
        Self {
            wheels: verified.wheels,
            damaged: &verified.damaged,
        }
    }
}

#[derive(Serialize)]
pub struct Pythons<'a> {
    pythons: Vec<Python<'a>>,
}

impl<'a> Pythons<'a> {
    pub fn new(pythons: &'a python::Pythons) -> Self {
        let installed = pythons.installed.iter().map(|python| Python {
            version: python.version,
            path: Some(python.executable.to_string_lossy()),
        });
        let downloadable = pythons.downloadable.iter().map(|&version| Python {
            version,
            path: None,
        });
        Self {
            pythons: installed.chain(downloadable).collect(),
        }
    }
}

#[derive(Serialize)]
struct Python<'a> {
    version: PythonVersion,
    /// `null` for one that can be fetched.
    path: Option<Cow<'a, str>>,
}
