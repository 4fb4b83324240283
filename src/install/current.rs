//! A target's current generation, and what of it the next one can use.

use std::io;
use std::path::Path;

use crate::env::{
    self, Environments, Generation, InstalledWheel, PackageFiles, PackageIdentity, PreparedPackage,
    Setup,
};
use crate::model::Rules;
use crate::python::Interpreter;
use crate::store::WheelContents;

/// A generation whose files have just been checked.
pub struct CheckedGeneration {
    pub generation: Generation,
    /// What is behind its interpreter's path today. An upgrade of the system can change that.
    pub python: Option<Interpreter>,
    pub setup: Setup,
    /// For each of its packages, the list of files if all of them are intact.
    contents: Vec<Option<WheelContents>>,
}

#[derive(Clone, Copy)]
pub struct CheckedPackage<'a> {
    pub identity: &'a PackageIdentity,
    pub is_intact: bool,
}

impl CheckedGeneration {
    pub fn new(generation: Generation, cache: &Path) -> Self {
        Self {
            python: Interpreter::query(&generation.state.python.executable, cache),
            setup: Setup::read(&generation.path).unwrap_or_default(),
            contents: env::check_packages(&generation),
            generation,
        }
    }

    /// A target's current one. It is not removed while this process lives.
    pub fn current(environments: &Environments, target: &str, cache: &Path) -> Option<Self> {
        Some(Self::new(environments.hold(target)?, cache))
    }

    /// In a copy of the project, gives the intact packages' files back their times.
    pub fn restore_times(&self) {
        if self.generation.is_where_built() {
            return;
        }
        for (record, contents) in self.generation.state.packages.iter().zip(&self.contents) {
            if let Some(contents) = contents
                && record.lost.is_empty()
            {
                // It only makes later checks faster.
                let _ = self
                    .generation
                    .restore_times(&record.identity.name, contents);
            }
        }
    }

    /// Writes the hook that loads CUDA libraries, if an earlier gpuenv or a purge left it without.
    pub fn restore_hook(&self, rules: &Rules) -> io::Result<()> {
        let Generation { path, state } = &self.generation;
        if env::has_hook(&self.generation.site()) {
            return Ok(());
        }
        let mut wheels = Vec::new();
        for (record, contents) in state.packages.iter().zip(&self.contents) {
            if let Some(contents) = contents {
                let name = &record.identity.name;
                wheels.push(InstalledWheel { name, contents });
            }
        }
        env::write_hook(
            path,
            state.python.version,
            &wheels,
            rules,
            self.setup.prefix().as_ref(),
        )
    }

    pub fn packages(&self) -> impl Iterator<Item = CheckedPackage<'_>> {
        let records = self.generation.state.packages.iter();
        records
            .zip(&self.contents)
            .map(|(record, contents)| CheckedPackage {
                identity: &record.identity,
                is_intact: contents.is_some(),
            })
    }

    pub fn can_supply(&self, wanted: &PackageIdentity) -> bool {
        self.whole_contents(wanted).is_some()
    }

    /// The package, to be linked from this generation. That needs no cache.
    pub fn supply(&self, wanted: &PackageIdentity) -> Option<PreparedPackage> {
        Some(PreparedPackage {
            contents: self.whole_contents(wanted)?.clone(),
            identity: wanted.clone(),
            files: PackageFiles::Generation(self.generation.path.clone()),
            direct_url: None,
        })
    }

    /// Its pip, if that is the one that gpuenv put there.
    pub fn supply_seed(&self) -> Option<PreparedPackage> {
        let seed = self.packages().find(|package| package.identity.seed)?;
        self.supply(seed.identity)
    }

    fn whole_contents(&self, wanted: &PackageIdentity) -> Option<&WheelContents> {
        let records = self.generation.state.packages.iter();
        let (record, contents) = records
            .zip(&self.contents)
            .find(|(record, _)| is_same_wheel(&record.identity, wanted))?;
        // Where two packages owned a path, this generation has only the winner's file.
        if !record.lost.is_empty() {
            return None;
        }
        contents.as_ref()
    }
}

pub fn is_same_wheel(first: &PackageIdentity, second: &PackageIdentity) -> bool {
    first.id == second.id && first.name == second.name
}
