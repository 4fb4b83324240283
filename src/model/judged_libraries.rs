//! Which of a build's libraries its verdict rests on.

use super::{Facts, Library, PackageRules};
use crate::cuda::{Capability, GpuCode, Runs};

/// The deciding ones, or else all that the build has.
pub struct JudgedLibraries<'a> {
    pub libraries: Vec<&'a Library>,
    /// Deciding libraries must all run. Of others, one is enough.
    pub all_must_run: bool,
}

impl<'a> JudgedLibraries<'a> {
    pub fn of(facts: &'a Facts, rules: &PackageRules) -> Self {
        let deciding = rules.deciding(facts);
        if deciding.is_empty() {
            Self {
                libraries: facts.libraries.iter().collect(),
                all_must_run: false,
            }
        } else {
            Self {
                libraries: deciding,
                all_must_run: true,
            }
        }
    }

    pub fn codes(&self) -> impl Iterator<Item = &GpuCode> {
        self.libraries.iter().map(|library| &library.code)
    }

    /// Does every library that must run do so on `gpu`, in no slower way than `slowest`?
    pub fn serves(&self, gpu: Capability, slowest: Runs) -> bool {
        let runs = |code: &GpuCode| code.runs_on(gpu, None).is_ok_and(|runs| runs <= slowest);
        !self.all_must_run || self.codes().all(runs)
    }
}
