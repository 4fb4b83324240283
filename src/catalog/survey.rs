//! Measuring the releases of one package for one platform, with as few downloads as will do.
//!
//! The newest and the oldest come first, since the package's limit on downloads may end the survey.
//! Then come the releases that people are likely to get, and those that are cheap to measure or have
//! an outdated record.
//!
//! That leaves gaps. If the releases at both ends of a gap support the same GPUs, those between are
//! declared to be like the newer one. If not, the middle one is measured, and so on for each half.
//! Where the limit stops that, those between are declared to serve what either end does.

use std::path::Path;

use super::builds::{BuildRecord, PackageBuilds};
use super::likely::{LikelyReleases, Release};
use super::measure::Measurer;
use super::scan_plan::ScanPlan;
use super::v1;
use crate::cuda::{ArchSet, GpuCode, Toolkit};
use crate::disk;
use crate::error::Result;
use crate::model::{BuildCheck, Facts, PackageRules, Provenance};

/// A wheel of up to this many bytes is always scanned.
const SMALL_WHEEL: u64 = 32 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScanMode {
    Measure,
    /// Count what would be measured. Nothing is downloaded or written.
    DryRun,
}

/// How many releases got their facts in each way.
#[derive(Default)]
pub struct ScanSummary {
    pub probed: usize,
    pub scanned: usize,
    pub declared: usize,
    /// Those that their package's limit on downloads kept from being scanned.
    pub over_limit: usize,
    /// The size of the wheels that were scanned.
    pub bytes: u64,
    /// In a dry run, the most that bisecting could add to `bytes`.
    pub further_bytes: u64,
}

pub struct Survey<'a> {
    pub measurer: Measurer<'a>,
    pub plan: &'a ScanPlan,
    pub every_release: bool,
    pub mode: ScanMode,
    /// Where `records` are saved.
    pub path: &'a Path,
    pub records: &'a mut PackageBuilds,
    /// What is left of the package's limit on downloads.
    pub bytes_left: &'a mut u64,
    pub summary: &'a mut ScanSummary,
}

/// What must be the same at both ends of a gap.
#[derive(Clone, PartialEq)]
struct GpuSupport {
    sass: ArchSet,
    ptx: ArchSet,
    cuda_major: Option<u8>,
}

impl GpuSupport {
    /// Code that serves what either does. `None` if one has no kernels, and so suits any GPU.
    fn or(&self, other: &Self) -> Option<GpuCode> {
        if [self, other]
            .iter()
            .any(|end| end.sass.is_empty() && end.ptx.is_empty())
        {
            return None;
        }
        let shared_major = self
            .cuda_major
            .filter(|_| self.cuda_major == other.cuda_major);
        Some(GpuCode {
            toolkit: shared_major.map(|major| Toolkit { major, minor: None }),
            sass: self.sass.iter().chain(other.sass.iter()).collect(),
            ptx: self.ptx.iter().chain(other.ptx.iter()).collect(),
            ptx_version: None,
        })
    }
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

impl Survey<'_> {
    /// `releases` are in order of version.
    pub fn run(mut self, releases: &[Release]) -> Result<()> {
        let wanted = self.wanted(releases)?;
        for &index in &wanted {
            self.measure_unless_recorded(&releases[index])?;
        }
        if self.mode == ScanMode::DryRun {
            let others = (0..releases.len()).filter(|index| !wanted.contains(index));
            let sizes = others.filter_map(|index| releases[index].wheel.size);
            let further = sizes.fold(0, u64::saturating_add).min(*self.bytes_left);
            *self.bytes_left -= further;
            self.summary.further_bytes = self.summary.further_bytes.saturating_add(further);
            return Ok(());
        }
        self.close_gaps(releases)?;
        self.save()
    }

    /// The indices of the releases that are measured whatever their neighbours show, in order.
    fn wanted(&self, releases: &[Release]) -> Result<Vec<usize>> {
        let likely = LikelyReleases {
            registry: self.measurer.registry,
            newest_for: &self.plan.newest_for,
            platform: self.measurer.platform,
        };
        let mut wanted = likely.among(releases)?;
        if releases.len() > 1 {
            wanted.retain(|&index| index != 0);
            wanted.insert(1, 0);
        }
        for (index, release) in releases.iter().enumerate().rev() {
            let is_worth_it = self.every_release
                || self.is_cheap(release)
                || self.recorded_facts(release).is_some();
            if is_worth_it && !wanted.contains(&index) {
                wanted.push(index);
            }
        }
        Ok(wanted)
    }

    fn close_gaps(&mut self, releases: &[Release]) -> Result<()> {
        let known: Vec<_> = (0..releases.len())
            .filter_map(|index| self.known(releases, index))
            .collect();
        let pairs = known.iter().cloned().zip(known.iter().skip(1).cloned());
        let mut gaps: Vec<_> = pairs.map(|(older, newer)| Gap { older, newer }).collect();
        while let Some(Gap { older, newer }) = gaps.pop() {
            let between = &releases[older.index + 1..newer.index];
            if older.support == newer.support {
                self.declare_like(between, &releases[newer.index]);
            } else if !between.is_empty() {
                let index = older.index.midpoint(newer.index);
                self.measure_unless_recorded(&releases[index])?;
                if let Some(middle) = self.known(releases, index) {
                    gaps.push(Gap {
                        older,
                        newer: middle.clone(),
                    });
                    gaps.push(Gap {
                        older: middle,
                        newer,
                    });
                } else {
                    self.declare_between(releases, &Gap { older, newer });
                }
            }
        }
        Ok(())
    }

    fn package_rules(&self) -> &PackageRules {
        self.measurer.rules.for_package(&self.records.package)
    }

    fn is_cheap(&self, release: &Release) -> bool {
        self.package_rules().can_probe()
            || release.wheel.size.is_some_and(|size| size <= SMALL_WHEEL)
    }

    fn recorded_facts(&self, release: &Release) -> Option<&Facts> {
        let platform = self.measurer.platform;
        Some(&self.records.measurement(release.build, platform)?.facts)
    }

    fn known(&self, releases: &[Release], index: usize) -> Option<Known> {
        let release = &releases[index];
        let check = BuildCheck {
            facts: self.recorded_facts(release)?,
            rules: self.package_rules(),
            version: &release.build.version,
        };
        let code = check.summary();
        let support = GpuSupport {
            sass: code.sass,
            ptx: code.ptx,
            cuda_major: code.toolkit.map(|toolkit| toolkit.major),
        };
        Some(Known { index, support })
    }

    fn declare_like(&mut self, releases: &[Release], neighbour: &Release) {
        for release in releases {
            let version = &release.build.version;
            let platform = self.measurer.platform;
            self.records.insert(BuildRecord::like(
                version,
                platform,
                &neighbour.build.version,
            ));
            self.summary.declared += 1;
        }
    }

    fn declare_between(&mut self, releases: &[Release], gap: &Gap) {
        let Some(code) = gap.older.support.or(&gap.newer.support) else {
            return;
        };
        let ends = [gap.older.index, gap.newer.index].map(|index| &releases[index].build.version);
        for release in &releases[gap.older.index + 1..gap.newer.index] {
            let version = &release.build.version;
            let record = BuildRecord::between(version, self.measurer.platform, ends, code.clone());
            self.records.insert(record);
            self.summary.declared += 1;
        }
    }

    fn measure_unless_recorded(&mut self, release: &Release) -> Result<()> {
        let recorded = self.recorded_facts(release);
        if recorded.is_some_and(|facts| !self.plan.renew || facts.revision >= Facts::REVISION) {
            return Ok(());
        }
        // A probe knows less than the scan that it would replace.
        let was_scanned = recorded.is_some_and(|facts| facts.provenance == Provenance::Scanned);
        if !was_scanned && let Some(record) = self.measurer.probe(release)? {
            self.summary.probed += 1;
            return self.add(release, record);
        }
        let size = release.wheel.size.unwrap_or(0);
        let Some(bytes_left) = self.bytes_left.checked_sub(size) else {
            self.summary.over_limit += 1;
            return Ok(());
        };
        *self.bytes_left = bytes_left;
        self.summary.scanned += 1;
        self.summary.bytes = self.summary.bytes.saturating_add(size);
        match self.mode {
            ScanMode::Measure => self.add(release, self.measurer.scan(release)?),
            ScanMode::DryRun => Ok(()),
        }
    }

    fn add(&mut self, release: &Release, record: BuildRecord) -> Result<()> {
        if self.mode == ScanMode::DryRun {
            return Ok(());
        }
        self.measurer.context.progress.note(&format!(
            "{} for {}: {}",
            release.build, self.measurer.platform, record.facts.provenance
        ));
        self.records.insert(record);
        // A scan that is interrupted keeps what it has measured.
        self.save()
    }

    fn save(&self) -> Result<()> {
        let toml = v1::builds_to_toml(self.records)?;
        Ok(disk::save(self.path, toml.as_bytes())?)
    }
}
