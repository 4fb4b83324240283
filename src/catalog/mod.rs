//! The data in `index/`, and the facts learned on this machine.

mod builds;
mod files;
mod gpus;
pub mod scan;
pub mod update;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use builds::{BuildRecord, PackageBuilds};
pub use files::CatalogFiles;
pub use gpus::GpuTable;
#[allow(deprecated)]
pub use scan::Scanned;
pub use scan::{ScanSummary, representative_rank, scan_index};
pub use update::update;

use crate::error::{ErrorCode, Result};
use crate::model::{Advisory, Build, BuildInfo, Facts, File, PackageName, Platform, Rules, Sha256};
use crate::{disk, text};

/// Each part is parsed when it is first needed.
pub struct Catalog {
    files: CatalogFiles,
    learned: PathBuf,
    rulebook: OnceLock<Result<Rules>>,
    gpus: OnceLock<Result<GpuTable>>,
    builds: Mutex<HashMap<PackageName, Arc<PackageBuilds>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Advisories {
    advisories: Vec<Advisory>,
}

impl Catalog {
    /// The catalog in `folder` if one is named, else the newer of the built-in one and the last update.
    pub fn open(folder: Option<&Path>, cache: &Path) -> Result<Self> {
        let files = match folder {
            Some(folder) => CatalogFiles::at(folder)?,
            None => CatalogFiles::newest(&Self::update_folder(cache)),
        };
        Ok(Self::of(files, cache))
    }

    pub fn of(files: CatalogFiles, cache: &Path) -> Self {
        Self {
            files,
            learned: cache.join("facts-v1"),
            rulebook: OnceLock::new(),
            gpus: OnceLock::new(),
            builds: Mutex::default(),
        }
    }

    pub fn update_folder(cache: &Path) -> PathBuf {
        cache.join("catalog")
    }

    pub fn files(&self) -> &CatalogFiles {
        &self.files
    }

    /// One of the files that every catalog has.
    pub fn table<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        text::parse_toml(
            &self.files.read(name)?.unwrap_or_default(),
            self.files.place(name),
            ErrorCode::BadCatalog,
        )
    }

    pub fn rules(&self) -> Result<&Rules> {
        let read = || {
            let mut book = self.table::<Rules>("packages.toml")?.split_keys();
            book.advisories = self.table::<Advisories>("advisories.toml")?.advisories;
            Ok(book)
        };
        self.rulebook
            .get_or_init(read)
            .as_ref()
            .map_err(Clone::clone)
    }

    pub fn gpus(&self) -> Result<&GpuTable> {
        self.gpus
            .get_or_init(|| self.table("gpus.toml"))
            .as_ref()
            .map_err(Clone::clone)
    }

    pub fn builds(&self, name: &PackageName) -> Result<Arc<PackageBuilds>> {
        let mut parsed = self
            .builds
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner());
        if let Some(builds) = parsed.get(name) {
            return Ok(builds.clone());
        }
        let file = PackageBuilds::file_name(name);
        let builds = match self.files.read(&file)? {
            Some(source) => {
                text::parse_toml(&source, self.files.place(&file), ErrorCode::BadCatalog)?
            }
            None => PackageBuilds {
                package: name.clone(),
                builds: Vec::new(),
            },
        };
        Ok(parsed
            .entry(name.clone())
            .or_insert(Arc::new(builds))
            .clone())
    }

    /// Parses every file.
    pub fn check(&self) -> Result<()> {
        self.rules()?;
        self.gpus()?;
        self.files
            .packages()
            .iter()
            .try_for_each(|name| self.builds(name).map(drop))
    }

    /// Joins builds of one package with the best that is known of each.
    pub fn build_infos(
        &self,
        name: &PackageName,
        builds: &[Arc<Build>],
        platform: Platform,
    ) -> Result<Vec<BuildInfo>> {
        let shipped = self.builds(name)?;
        let learned = self.learned(name);
        let by_version = self.rules()?.for_package(name).toolkit_is_version;
        let offer = |build: &Arc<Build>| {
            let shipped = shipped.facts(build, platform);
            let in_catalog = shipped.as_ref().is_some_and(Facts::is_measured);
            let learned = learned
                .iter()
                .filter(|record| record.measured(build, platform))
                .map(|record| record.facts.clone());
            let mut facts = shipped
                .into_iter()
                .chain(learned)
                .max_by_key(|facts| facts.provenance)
                .unwrap_or_else(|| build.declared());
            if by_version {
                facts.toolkit = build.release().to_string().parse().ok();
            }
            BuildInfo {
                build: build.clone(),
                facts: Arc::new(facts),
                in_catalog,
            }
        };
        Ok(builds.iter().map(offer).collect())
    }

    fn learned(&self, name: &PackageName) -> Vec<BuildRecord> {
        let read = |path: PathBuf| serde_json::from_slice(&std::fs::read(path).ok()?).ok();
        disk::children(&self.learned.join(name.as_str()))
            .into_iter()
            .filter_map(read)
            .collect()
    }

    /// Remembers a measurement. A cache that cannot be written only costs time.
    pub fn learn(&self, file: &File, sha256: Sha256, platform: Platform, facts: &Facts) {
        let Some(wheel) = &file.wheel else { return };
        let path = self.learned.join(wheel.name.as_str()).join(format!(
            "{}.{}.json",
            sha256.short(),
            facts.provenance
        ));
        let record =
            BuildRecord::of_file(&wheel.version, platform, &file.name, sha256, facts.clone());
        if !path.exists()
            && let Ok(json) = serde_json::to_vec(&record)
        {
            let _ = disk::write(&path, &json);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_catalog_parses_and_its_measurements_name_their_wheels() {
        let catalog = Catalog::of(CatalogFiles::BuiltIn, Path::new("/nonexistent"));
        catalog.check().unwrap();
        let packages = catalog.files.packages();
        assert!(packages.len() > 20);
        for name in packages {
            for record in &catalog.builds(&name).unwrap().builds {
                assert_eq!(
                    record.facts.is_measured(),
                    record.sha256.is_some(),
                    "{name} {}",
                    record.version
                );
            }
        }
    }
}
