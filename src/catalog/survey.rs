//! Measuring the releases of one package for one platform, with as few downloads as will do.
//!
//! A *probe* reads only the record that a wheel keeps of its own compiler flags. That is cheap, so
//! each release of a package with such a record is probed. A *scan* downloads the wheel and reads
//! its fatbins. Each small wheel is scanned, and of the large ones the oldest and the newest.
//!
//! That leaves gaps. If the releases at both ends of a gap support the same GPUs, those between are
//! declared to be like the newer one. If not, the middle one is measured, and so on for each half.

use std::path::Path;
use std::sync::Arc;

use super::builds::{BuildRecord, PackageBuilds};
use super::v1;
use crate::context::Context;
use crate::cuda::ArchSet;
use crate::disk;
use crate::error::Result;
use crate::model::{Build, BuildCheck, Facts, File, Platform, Rules, Sha256};
use crate::registry::{Probe, Registry};
use crate::store::{DownloadRequest, ScannedWheel};

/// A wheel of up to this many bytes is always scanned.
const SMALL_WHEEL: u64 = 32 << 20;

/// How many releases got their facts in each way.
#[derive(Default)]
pub struct ScanSummary {
    pub probed: usize,
    pub scanned: usize,
    pub declared: usize,
    /// The size of the wheels that were scanned.
    pub bytes: u64,
}

pub struct Release<'a> {
    pub build: &'a Build,
    /// The one that is measured for all of the build's wheels.
    pub wheel: &'a Arc<File>,
}

pub struct Survey<'a> {
    pub context: &'a Context,
    pub registry: &'a Registry<'a>,
    pub rules: &'a Rules,
    pub platform: Platform,
    /// Where `records` are saved.
    pub path: &'a Path,
    pub records: &'a mut PackageBuilds,
    pub summary: &'a mut ScanSummary,
}

/// What must be the same at both ends of a gap.
#[derive(Clone, PartialEq)]
struct GpuSupport {
    sass: ArchSet,
    ptx: ArchSet,
    cuda_major: Option<u8>,
}

/// A release whose facts are known.
#[derive(Clone)]
struct Known {
    index: usize,
    support: GpuSupport,
}

/// The releases between two known ones. There may be none.
struct Gap {
    older: Known,
    newer: Known,
}

struct MeasuredRelease {
    facts: Facts,
    sha256: Sha256,
}

impl Survey<'_> {
    /// `releases` are in order of version.
    pub fn run(mut self, releases: &[Release]) -> Result<()> {
        let mut gaps = Vec::new();
        let mut last_known = None;
        for (index, release) in releases.iter().enumerate() {
            let is_end = index == 0 || index + 1 == releases.len();
            if is_end || self.is_cheap(release) {
                let newer = self.measure_if_unknown(releases, index)?;
                if let Some(older) = last_known {
                    let newer = newer.clone();
                    gaps.push(Gap { older, newer });
                }
                last_known = Some(newer);
            }
        }
        while let Some(Gap { older, newer }) = gaps.pop() {
            let between = &releases[older.index + 1..newer.index];
            if older.support == newer.support {
                self.declare_like(between, &releases[newer.index]);
            } else if !between.is_empty() {
                let middle =
                    self.measure_if_unknown(releases, older.index.midpoint(newer.index))?;
                gaps.push(Gap {
                    older,
                    newer: middle.clone(),
                });
                gaps.push(Gap {
                    older: middle,
                    newer,
                });
            }
        }
        self.save()
    }

    fn is_cheap(&self, release: &Release) -> bool {
        self.rules.for_package(&self.records.package).can_probe()
            || release.wheel.size.is_some_and(|size| size <= SMALL_WHEEL)
            || self.recorded_facts(release).is_some()
    }

    fn recorded_facts(&self, release: &Release) -> Option<&Facts> {
        self.records.measurement(release.build, self.platform)
    }

    fn measure_if_unknown(&mut self, releases: &[Release], index: usize) -> Result<Known> {
        let release = &releases[index];
        let facts = match self.recorded_facts(release) {
            Some(facts) => facts.clone(),
            None => self.measure(release)?,
        };
        let check = BuildCheck {
            facts: &facts,
            rules: self.rules.for_package(&release.build.name),
            version: &release.build.version,
        };
        let code = check.summary();
        let support = GpuSupport {
            sass: code.sass,
            ptx: code.ptx,
            cuda_major: code.toolkit.map(|toolkit| toolkit.major),
        };
        Ok(Known { index, support })
    }

    fn declare_like(&mut self, releases: &[Release], neighbour: &Release) {
        for release in releases {
            let version = &release.build.version;
            let record = BuildRecord::like(version, self.platform, &neighbour.build.version);
            self.records.insert(record);
            self.summary.declared += 1;
        }
    }

    fn measure(&mut self, release: &Release) -> Result<Facts> {
        let MeasuredRelease { facts, sha256 } = match self.probe(release)? {
            Some(measurement) => {
                self.summary.probed += 1;
                measurement
            }
            None => {
                let measurement = self.scan(release)?;
                self.summary.scanned += 1;
                self.summary.bytes += release.wheel.size.unwrap_or(0);
                measurement
            }
        };
        let note = format!(
            "{} for {}: {}",
            release.build, self.platform, facts.provenance
        );
        self.context.progress.note(&note);
        self.records.insert(BuildRecord::of_file(
            &release.build.version,
            self.platform,
            &release.wheel.name,
            sha256,
            facts.clone(),
        ));
        // A scan that is interrupted keeps what it has measured.
        self.save()?;
        Ok(facts)
    }

    /// `None` if only a scan can tell.
    fn probe(&self, release: &Release) -> Result<Option<MeasuredRelease>> {
        if !self.rules.for_package(&release.build.name).can_probe() {
            return Ok(None);
        }
        let metadata =
            self.registry
                .wheel_metadata(release.build, release.wheel, Probe::ReadRecord)?;
        if let Some(facts) = metadata.and_then(|metadata| metadata.probed)
            && facts.is_measured()
            && let Some(sha256) = release.wheel.sha256
        {
            let facts = Facts::clone(&facts);
            return Ok(Some(MeasuredRelease { facts, sha256 }));
        }
        Ok(None)
    }

    fn scan(&self, release: &Release) -> Result<MeasuredRelease> {
        let package_rules = self.rules.for_package(&release.build.name);
        let ScannedWheel { scan, sha256 } = self.context.store()?.scan_wheel(
            self.context.client()?,
            &DownloadRequest::for_file(release.wheel),
            package_rules,
            &self.context.progress,
        )?;
        let facts = scan.facts(&release.build.declared(), package_rules, self.rules);
        Ok(MeasuredRelease { facts, sha256 })
    }

    fn save(&self) -> Result<()> {
        let toml = v1::builds_to_toml(self.records)?;
        Ok(disk::save(self.path, toml.as_bytes())?)
    }
}
