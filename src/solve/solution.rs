//! The solver's answer: one build of each package that the project needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::candidates::{Candidate, Rejection};
use crate::model::{Build, ExtraOrGroup, File, IncompatibleBuild, PackageName, Warning};

#[derive(Debug, Clone)]
pub struct Solution {
    /// In order of name.
    pub pins: Vec<Pin>,
    pub warnings: Vec<Warning>,
    /// Whether a later patch release of this Python would allow a newer package.
    pub wants_patch: bool,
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
        self.pins.iter().find(|pin| pin.name() == name)
    }

    /// All that `pin` depends on, directly or not, the nearest first.
    pub fn below<'a>(&'a self, pin: &'a Pin) -> Vec<&'a Pin> {
        let mut found = vec![pin];
        let mut next = 0;
        while let Some(&parent) = found.get(next) {
            for name in &parent.dependencies {
                if !found.iter().any(|known| known.name() == name) {
                    found.extend(self.get(name));
                }
            }
            next += 1;
        }
        found.split_off(1)
    }
}
