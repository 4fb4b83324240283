//! Reading wheels during a resolve, and laying the results over what the catalog knows.
//!
//! A solve sees the catalog, and the wheels that it has itself decided to read. What this machine
//! learned earlier only spares the download of such a wheel, so it cannot change a lock.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use super::budget::{PassedOver, ReadBudget, limit_reached};
use crate::catalog::Catalog;
use crate::error::Result;
use crate::model::{
    Build, BuildCheck, BuildInfo, Facts, File, PackageName, Platform, Sha256, Version,
};
use crate::registry::Registry;
use crate::solve::SolverTask;

/// What the solves for one target have read.
#[derive(Default)]
pub struct ScanRecord {
    measured: RefCell<HashMap<(PackageName, Platform), Vec<Measurement>>>,
    budget: RefCell<ReadBudget>,
    coverage: Cell<Coverage>,
}

/// Which of the chosen wheels are read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Coverage {
    /// Those that may matter, and that the catalog has not measured.
    #[default]
    Likely,
    /// Every compiled one, since an install has found one that is not what it was taken for.
    Every,
}

struct Measurement {
    build: Arc<Build>,
    facts: Arc<Facts>,
    extent: Extent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    /// Only the record that the build keeps of itself.
    Record,
    WholeWheel,
}

pub struct ChosenWheel<'a> {
    pub build: &'a Arc<Build>,
    pub file: &'a File,
}

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub catalog: &'a Catalog,
    pub registry: &'a Registry<'a>,
    pub record: &'a ScanRecord,
}

impl Scanner<'_> {
    /// Forgets what was read, so that a target's entry does not depend on which others are solved.
    pub fn start_target(&self, coverage: Coverage) {
        self.record.measured.take();
        self.record.budget.take();
        self.record.coverage.set(coverage);
    }

    pub fn coverage(&self) -> Coverage {
        self.record.coverage.get()
    }

    /// A package's builds, each with what the catalog knows of it or this solve has read.
    pub fn build_infos(
        &self,
        name: &PackageName,
        builds: &[Arc<Build>],
        platform: Platform,
    ) -> Result<Vec<BuildInfo>> {
        let mut infos = self.catalog.recorded_infos(name, builds, platform)?;
        let measured = self.record.measured.borrow();
        for measurement in measured
            .get(&(name.clone(), platform))
            .into_iter()
            .flatten()
        {
            for info in &mut infos {
                measurement.apply_to(info);
            }
        }
        Ok(infos)
    }

    pub fn has_read(&self, build: &Build, platform: Platform) -> bool {
        let measured = self.record.measured.borrow();
        let of_package = measured.get(&(build.name.clone(), platform));
        of_package.into_iter().flatten().any(|measurement| {
            measurement.extent == Extent::WholeWheel
                && measurement.build.version == build.version
                && measurement.build.index == build.index
        })
    }

    pub fn remember_probe(&self, build: &Arc<Build>, platform: Platform, facts: Arc<Facts>) {
        let measurement = Measurement {
            build: build.clone(),
            facts,
            extent: Extent::Record,
        };
        self.remember(measurement, platform);
    }

    /// Finds out what the wheels hold. Those that this machine has not measured are downloaded into
    /// the store, where an install needs them anyway.
    pub fn read(&self, wheels: &[ChosenWheel], task: &SolverTask) -> Result<()> {
        let platform = task.target.hardware.platform;
        let files: Vec<_> = wheels.iter().map(|wheel| wheel.file).collect();
        let mut unknown = Vec::new();
        for (wheel, digest) in wheels.iter().zip(self.registry.file_digests(&files)?) {
            let name = &wheel.build.name;
            self.spend(name, digest.size, task)?;
            match digest.sha256.and_then(|sha256| self.learned(name, sha256)) {
                Some(facts) => self.remember_wheel(wheel.build, platform, facts)?,
                None => unknown.push(wheel),
            }
        }
        for wheel in &unknown {
            self.registry.progress().note(&format!(
                "Reading the GPU code of {}, which the catalog has not measured",
                wheel.build
            ));
        }
        let files: Vec<_> = unknown.iter().map(|wheel| wheel.file).collect();
        for (wheel, entry) in unknown.iter().zip(self.registry.download(&files)?) {
            let declared = wheel.build.declared();
            let facts = self
                .registry
                .measure(&declared, wheel.file, &entry, platform)?;
            self.remember_wheel(wheel.build, platform, facts)?;
        }
        Ok(())
    }

    /// What an older scanner found will do only where the wheel cannot be had.
    fn learned(&self, name: &PackageName, sha256: Sha256) -> Option<Facts> {
        let facts = self.catalog.learned(name, sha256)?;
        let is_current = facts.revision >= Facts::REVISION;
        (is_current || self.registry.is_out_of_reach(sha256)).then_some(facts)
    }

    fn remember_wheel(
        &self,
        build: &Arc<Build>,
        platform: Platform,
        mut facts: Facts,
    ) -> Result<()> {
        self.catalog.interpret(&build.name, &mut facts)?;
        let measurement = Measurement {
            build: build.clone(),
            facts: Arc::new(facts),
            extent: Extent::WholeWheel,
        };
        self.remember(measurement, platform);
        Ok(())
    }

    fn remember(&self, measurement: Measurement, platform: Platform) {
        let key = (measurement.build.name.clone(), platform);
        let mut measured = self.record.measured.borrow_mut();
        measured.entry(key).or_default().push(measurement);
    }

    fn spend(&self, name: &PackageName, size: Option<u64>, task: &SolverTask) -> Result<()> {
        if self.record.budget.borrow_mut().try_spend(name, size) {
            return Ok(());
        }
        let hardware = &task.target.hardware;
        let rules = self.catalog.rules()?.for_package(name);
        let measured = self.record.measured.borrow();
        let of_package = measured.get(&(name.clone(), hardware.platform));
        let mut tried = Vec::new();
        for Measurement { build, facts, .. } in of_package.into_iter().flatten() {
            let check = BuildCheck {
                facts,
                rules,
                version: &build.version,
            };
            tried.push(PassedOver {
                version: build.version.clone(),
                verdict: check.verdict(hardware, task.policy.jit()),
            });
        }
        Err(limit_reached(name, &tried))
    }
}

impl Measurement {
    fn apply_to(&self, info: &mut BuildInfo) {
        if info.build.index != self.build.index {
            return;
        }
        if info.build.version == self.build.version {
            info.facts = self.facts.clone();
        } else if !info.facts.is_measured()
            && are_nightlies_of_one_release(&info.build.version, &self.build.version)
        {
            // One nightly speaks for the others of its series, until one of them is chosen.
            info.facts = Arc::new(self.facts.as_declared());
        }
    }
}

fn are_nightlies_of_one_release(first: &Version, second: &Version) -> bool {
    first.is_dev() && second.is_dev() && *first.release() == *second.release()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::Toolkit;
    use crate::model::{IndexName, Provenance};

    const TOOLKIT: Toolkit = Toolkit::new(12, 8);

    fn build(version: &str) -> Arc<Build> {
        Arc::new(Build {
            name: "torch".parse().unwrap(),
            version: version.parse().unwrap(),
            index: IndexName::Default,
            files: Vec::new(),
        })
    }

    /// The facts of `version`, once 2.9.0.dev1 has been scanned.
    fn facts_after_scan(version: &str) -> Arc<Facts> {
        let measurement = Measurement {
            build: build("2.9.0.dev1"),
            facts: Arc::new(Facts {
                provenance: Provenance::Scanned,
                toolkit: Some(TOOLKIT),
                ..Facts::default()
            }),
            extent: Extent::WholeWheel,
        };
        let mut info = BuildInfo {
            build: build(version),
            facts: Arc::default(),
            in_catalog: false,
        };
        measurement.apply_to(&mut info);
        info.facts
    }

    #[test]
    fn the_scanned_build_counts_as_measured() {
        assert!(facts_after_scan("2.9.0.dev1").is_measured());
    }

    #[test]
    fn another_nightly_of_the_series_is_only_declared_to_be_alike() {
        let facts = facts_after_scan("2.9.0.dev2");
        assert_eq!(facts.toolkit, Some(TOOLKIT));
        assert!(!facts.is_measured());
    }

    #[test]
    fn a_nightly_says_nothing_of_a_stable_release() {
        assert_eq!(facts_after_scan("2.9.0").toolkit, None);
    }
}
