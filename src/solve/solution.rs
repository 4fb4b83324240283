//! The solver's answer: one build of each package that the project needs.

use std::collections::{BTreeSet, VecDeque};
use std::iter;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::candidates::{Candidate, Rejection};
use super::effort::Effort;
use crate::model::partner::PartnerBound;
use crate::model::{Build, ExtraOrGroup, File, IncompatibleBuild, PackageName, Warning};

#[derive(Debug, Clone)]
pub struct Solution {
    /// In order of name.
    pub pins: Vec<Pin>,
    pub warnings: Vec<Warning>,
    /// Whether a later patch release of this Python would allow a newer package.
    pub wants_patch: bool,
    /// Whether a family had to fall back on its plain package.
    pub has_plain_family: bool,
    pub effort: Effort,
}

/// The build that was chosen for one package.
#[derive(Debug, Clone)]
pub struct Pin {
    pub candidate: Candidate,
    pub file: Arc<File>,
    pub dependencies: BTreeSet<PackageName>,
    /// The extras and groups that need it. Empty if the project itself does.
    pub only: BTreeSet<ExtraOrGroup>,
    /// The names by which the manifest asks for it, such as `cupy` for cupy-cuda12x.
    pub asked_as: BTreeSet<PackageName>,
    /// A framework pins it with `==`, so if it cannot run, that is only a warning.
    pub framework_pin: bool,
    /// It is a framework, goes with one, or leads to one.
    pub near_gpu: bool,
    /// Whether a later stable release has files for this Python.
    pub has_newer: bool,
    /// Whether a build of such a release would not run on the target's hardware.
    pub newer_is_incompatible: bool,
    /// The catalog's warnings about this build, as a family's member or from an advisory.
    pub advisories: Vec<Warning>,
    /// The releases of other packages that it works with, beyond what it requires.
    pub partner_bounds: Vec<PartnerBound>,
    /// What is wrong with it as its family's member, if it was chosen all the same.
    pub(super) family_rejection: Option<Rejection>,
}

impl Pin {
    pub fn build(&self) -> &Build {
        &self.candidate.info.build
    }

    pub fn name(&self) -> &PackageName {
        &self.build().name
    }

    /// Why it would not run. Only a framework's pin, or a solve that ignores the hardware, takes
    /// such a build.
    pub fn incompatibility(&self) -> Option<&IncompatibleBuild> {
        self.candidate
            .incompatibility()
            .or_else(|| self.family_rejection.as_ref()?.incompatibility())
    }
}

impl Solution {
    pub fn get(&self, name: &PackageName) -> Option<&Pin> {
        let position = self.pins.binary_search_by_key(&name, Pin::name).ok()?;
        self.pins.get(position)
    }

    /// All that `pin` depends on, directly or not, the nearest first.
    pub fn below<'a>(&'a self, pin: &'a Pin) -> impl Iterator<Item = &'a Pin> {
        let mut seen = FxHashSet::from_iter([pin.name()]);
        let mut pending = VecDeque::from([pin]);
        let walk = iter::from_fn(move || {
            let next = pending.pop_front()?;
            let unseen = next.dependencies.iter().filter(|name| seen.insert(name));
            pending.extend(unseen.filter_map(|name| self.get(name)));
            Some(next)
        });
        walk.skip(1)
    }
}
