//! Measuring builds during a resolve, and laying the results over what the catalog knows.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::budget::DownloadBudget;
use crate::catalog::Catalog;
use crate::error::Result;
use crate::model::{Build, BuildInfo, Facts, File, PackageName, Platform, Version};
use crate::registry::Registry;
use crate::store::{Store, StoreEntry};

/// What one command has measured and downloaded. The solves for a build's requirements share it
/// with the solve that started the build.
#[derive(Default)]
pub struct ScanRecord {
    /// The catalog learns these too, but it goes by hash, and some indexes give none.
    measured: RefCell<HashMap<(PackageName, Platform), Vec<Measurement>>>,
    budget: RefCell<DownloadBudget>,
}

struct Measurement {
    build: Arc<Build>,
    facts: Arc<Facts>,
}

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub catalog: &'a Catalog,
    pub registry: &'a Registry<'a>,
    pub store: &'a Store,
    pub record: &'a ScanRecord,
}

impl Scanner<'_> {
    /// A package's builds, each with the best that is known of it.
    pub fn build_infos(
        &self,
        name: &PackageName,
        builds: &[Arc<Build>],
        platform: Platform,
    ) -> Result<Vec<BuildInfo>> {
        let mut infos = self.catalog.build_infos(name, builds, platform)?;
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

    pub fn remember(&self, build: &Arc<Build>, platform: Platform, facts: Arc<Facts>) {
        let mut measured = self.record.measured.borrow_mut();
        let of_package = measured.entry((build.name.clone(), platform)).or_default();
        of_package.push(Measurement {
            build: build.clone(),
            facts,
        });
    }

    /// Downloads wheels into the store, and remembers what they hold.
    pub fn scan(
        &self,
        wheels: &[(&Arc<Build>, &File)],
        platform: Platform,
    ) -> Result<Vec<StoreEntry>> {
        let files: Vec<_> = wheels.iter().map(|&(_, file)| file).collect();
        let entries = self.registry.download(&files)?;
        for ((build, file), entry) in wheels.iter().zip(&entries) {
            let facts = self
                .registry
                .measure(&build.declared(), file, entry, platform)?;
            self.remember(build, platform, Arc::new(facts));
        }
        Ok(entries)
    }

    /// Counts a scan of `file` against its package's budget. A wheel in the store is free.
    pub fn count_download(&self, build: &Build, file: &File) -> Result<()> {
        let sha256 = self.registry.file_digest(file)?.sha256;
        if sha256.is_some_and(|sha256| self.store.contents(sha256).is_some()) {
            return Ok(());
        }
        let mut budget = self.record.budget.borrow_mut();
        budget.spend(&build.name, &build.version)
    }

    /// Each target has a budget of its own.
    pub fn renew_budget(&self) {
        self.record.budget.take();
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
