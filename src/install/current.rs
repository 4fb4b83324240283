//! A target's current generation, and what of it the next one can use.

use crate::env::{Environments, Generation, PackageFiles, PackageIdentity, PreparedPackage};
use crate::store::WheelContents;

/// A generation whose files have just been checked.
pub struct CheckedGeneration {
    pub generation: Generation,
    /// For each of its packages, the list of files if all of them are intact.
    contents: Vec<Option<WheelContents>>,
}

#[derive(Clone, Copy)]
pub struct CheckedPackage<'a> {
    pub identity: &'a PackageIdentity,
    pub is_intact: bool,
}

impl CheckedGeneration {
    pub fn new(generation: Generation) -> Self {
        let contents = generation.check();
        Self {
            generation,
            contents,
        }
    }

    /// A target's current one. It is not removed while this process lives.
    pub fn current(environments: &Environments, target: &str) -> Option<Self> {
        environments.hold(target).map(Self::new)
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
