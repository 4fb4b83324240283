//! Answers from the catalog's files, each of which is parsed when it is first needed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::builds::{BuildRecord, PackageBuilds};
use super::files::CatalogFiles;
use super::gpus::GpuTable;
use super::learned::LearnedFacts;
use super::symbols_file::{self, SymbolsFile};
use super::v1;
use crate::error::Result;
use crate::model::{
    Advisory, Build, BuildInfo, Facts, File, KernelTable, PackageName, Platform, Rules, Sha256,
    SymbolTable,
};

pub struct Catalog {
    files: CatalogFiles,
    /// `None` without a cache.
    learned: Option<LearnedFacts>,
    rules: OnceLock<Result<Rules>>,
    gpus: OnceLock<Result<GpuTable>>,
    symbols: OnceLock<Result<SymbolTable>>,
    builds: Mutex<HashMap<PackageName, Arc<PackageBuilds>>>,
}

/// `advisories.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Advisories {
    advisories: Vec<Advisory>,
}

impl Catalog {
    /// The catalog in `folder`. Without one, the newer of the built-in catalog and the last update.
    pub fn load(folder: Option<&Path>, cache: Option<&Path>) -> Result<Self> {
        let files = match (folder, cache) {
            (Some(folder), _) => CatalogFiles::at(folder)?,
            (None, Some(cache)) => CatalogFiles::newest(&Self::update_folder(cache)),
            (None, None) => CatalogFiles::BuiltIn,
        };
        Ok(Self::new(files, cache))
    }

    /// A catalog to examine, without what this machine has learned.
    pub fn of(files: CatalogFiles) -> Self {
        Self::new(files, None)
    }

    fn new(files: CatalogFiles, cache: Option<&Path>) -> Self {
        Self {
            files,
            learned: cache.map(LearnedFacts::new),
            rules: OnceLock::new(),
            gpus: OnceLock::new(),
            symbols: OnceLock::new(),
            builds: Mutex::default(),
        }
    }

    /// Where the last update is, if there has been one.
    pub fn update_folder(cache: &Path) -> PathBuf {
        v1::update_link(cache)
    }

    pub fn files(&self) -> &CatalogFiles {
        &self.files
    }

    /// Parses one of the files that every catalog has, such as `pythons.toml`.
    pub fn table<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.files.parse(name)
    }

    pub fn rules(&self) -> Result<&Rules> {
        let rules = self.rules.get_or_init(|| self.read_rules());
        rules.as_ref().map_err(Clone::clone)
    }

    fn read_rules(&self) -> Result<Rules> {
        let mut rules = self.table::<Rules>("packages.toml")?.split_keys();
        rules.advisories = self.table::<Advisories>("advisories.toml")?.advisories;
        rules.libraries = self.table("libraries.toml")?;
        rules.partners = self.table("partners.toml")?;
        rules.signs = self.table("signs.toml")?;
        rules.sources = self.table("sources.toml")?;
        rules.time = self.table("time.toml")?;
        rules.compiling = self.table("compiling.toml")?;
        rules.prebuilt = self.table("prebuilt.toml")?;
        self.table::<KernelTable>("kernels.toml")?
            .add_to(&mut rules);
        Ok(rules)
    }

    pub fn gpus(&self) -> Result<&GpuTable> {
        let gpus = self.gpus.get_or_init(|| self.table("gpus.toml"));
        gpus.as_ref().map_err(Clone::clone)
    }

    pub fn symbols(&self) -> Result<&SymbolTable> {
        let read = || Ok(self.table::<SymbolsFile>(symbols_file::NAME)?.into());
        self.symbols
            .get_or_init(read)
            .as_ref()
            .map_err(Clone::clone)
    }

    /// Makes what was measured of a build into what a solve goes by, wherever it was measured.
    pub fn interpret(&self, name: &PackageName, facts: &mut Facts) -> Result<()> {
        // An ordinary wheel's tag is its own word for where it runs. A library in it that needs
        // more may be one that it never loads, so an install only warns of that.
        let role = self.rules()?.for_package(name).role;
        if role.is_none() && !facts.uses_cuda() && facts.links.is_empty() {
            facts.glibc = None;
        }
        if !facts.symbols.is_empty() {
            facts.loads_with = self.symbols()?.releases_exporting(&facts.symbols);
        }
        Ok(())
    }

    /// The records of a package's builds. Most packages have none.
    pub fn builds(&self, name: &PackageName) -> Result<Arc<PackageBuilds>> {
        let mut parsed = self.builds.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(builds) = parsed.get(name) {
            return Ok(Arc::clone(builds));
        }
        let file = v1::builds_file(name);
        let builds = Arc::new(match self.files.read(&file)? {
            Some(source) => v1::parse_builds(&source, self.files.display_path(&file))?,
            None => PackageBuilds::empty(name.clone()),
        });
        parsed.insert(name.clone(), Arc::clone(&builds));
        Ok(builds)
    }

    /// Fails unless the rules, the tables and all records of builds parse.
    pub fn check(&self) -> Result<()> {
        self.rules()?;
        self.gpus()?;
        self.symbols()?;
        for name in self.files.packages() {
            self.builds(&name)?;
        }
        Ok(())
    }

    /// Pairs each build of one package with what the catalog knows of it, as any machine would.
    pub fn recorded_infos(
        &self,
        name: &PackageName,
        builds: &[Arc<Build>],
        platform: Platform,
    ) -> Result<Vec<BuildInfo>> {
        self.infos(name, builds, platform, &[])
    }

    /// Like [`Self::recorded_infos`], with what this machine has learned of the other builds. That
    /// is for showing, and must not reach a lock.
    pub fn build_infos(
        &self,
        name: &PackageName,
        builds: &[Arc<Build>],
        platform: Platform,
    ) -> Result<Vec<BuildInfo>> {
        let learned = self.learned.as_ref().map(|learned| learned.read(name));
        self.infos(name, builds, platform, &learned.unwrap_or_default())
    }

    fn infos(
        &self,
        name: &PackageName,
        builds: &[Arc<Build>],
        platform: Platform,
        learned: &[BuildRecord],
    ) -> Result<Vec<BuildInfo>> {
        let records = self.builds(name)?;
        let toolkit_is_version = self.rules()?.for_package(name).toolkit_is_version;
        let mut infos = Vec::with_capacity(builds.len());
        for build in builds {
            let recorded = records.facts(build, platform);
            let in_catalog = recorded.as_ref().is_some_and(Facts::is_measured);
            let mut facts = best_facts(build, platform, recorded, learned);
            if toolkit_is_version {
                facts.toolkit = build.release().to_string().parse().ok();
            }
            self.interpret(name, &mut facts)?;
            infos.push(BuildInfo {
                build: Arc::clone(build),
                facts: Arc::new(facts),
                in_catalog,
            });
        }
        Ok(infos)
    }

    /// What this machine has measured of the wheel with this hash.
    pub fn learned(&self, name: &PackageName, sha256: Sha256) -> Option<Facts> {
        self.learned.as_ref()?.of_wheel(name, sha256)
    }

    /// Remembers what was measured of a wheel, for later runs.
    pub fn learn(&self, file: &File, sha256: Sha256, platform: Platform, facts: &Facts) {
        if let Some(learned) = &self.learned {
            learned.save(file, sha256, platform, facts);
        }
    }
}

/// The facts with the strongest provenance. At a tie, the catalog's win.
fn best_facts(
    build: &Build,
    platform: Platform,
    recorded: Option<Facts>,
    learned: &[BuildRecord],
) -> Facts {
    let learned = learned
        .iter()
        .filter(|record| record.measured(build, platform))
        .map(|record| record.facts.clone());
    learned
        .chain(recorded)
        .max_by_key(|facts| facts.provenance)
        .unwrap_or_else(|| build.declared())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::testing::{LINUX, build};
    use crate::model::Provenance;

    fn built_in() -> Catalog {
        Catalog::load(None, None).unwrap()
    }

    #[test]
    fn the_built_in_catalog_parses() {
        let catalog = built_in();
        catalog.check().unwrap();
        assert!(catalog.files.packages().len() > 20);
    }

    #[test]
    fn the_built_in_measurements_name_their_wheels() {
        let catalog = built_in();
        for name in catalog.files.packages() {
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

    #[test]
    fn the_strongest_learned_facts_reach_a_later_run_for_that_build_alone() {
        let cache = tempfile::tempdir().unwrap();
        let open = || Catalog::load(None, Some(cache.path())).unwrap();
        let builds = [Arc::new(build("1.0")), Arc::new(build("2.0"))];
        let wheel = &builds[0].files[0];
        for provenance in [Provenance::Scanned, Provenance::Probed] {
            let facts = Facts {
                provenance,
                ..Facts::default()
            };
            open().learn(wheel, wheel.sha256.unwrap(), LINUX, &facts);
        }
        let infos = open().build_infos(&builds[0].name, &builds, LINUX).unwrap();
        assert_eq!(infos[0].facts.provenance, Provenance::Scanned);
        assert_eq!(infos[1].facts.provenance, Provenance::Declared);
    }
}
