//! What a written requirement comes to on a target, after its marker, `exclude` and `overrides`.
//!
//! The solver and the check of a lock both go by this, so that they cannot disagree.

use std::collections::BTreeSet;
use std::slice;

use rustc_hash::FxHashMap;
use uv_pep508::MarkerEnvironment;

use crate::error::Result;
use crate::model::{ExtraName, PackageName, Policy, Requirement, Target};

pub struct RequirementFilter {
    markers: MarkerEnvironment,
    exclude: BTreeSet<PackageName>,
    /// For each package that is overridden, the overrides that hold on the target, if any.
    overrides: FxHashMap<PackageName, Vec<Requirement>>,
}

impl RequirementFilter {
    pub fn new(target: &Target, policy: &Policy) -> Result<Self> {
        let markers = target.markers()?;
        let mut overrides: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for requirement in &policy.overrides {
            let holding = overrides.entry(requirement.name.clone()).or_default();
            if requirement.marker.evaluate(&markers, &[]) {
                holding.push(requirement.clone());
            }
        }
        Ok(Self {
            markers,
            exclude: policy.exclude.clone(),
            overrides,
        })
    }

    pub fn holds(&self, requirement: &Requirement) -> bool {
        requirement.marker.evaluate(&self.markers, &[])
    }

    /// Does it hold with `extra`, and not without?
    pub fn is_added_by(&self, requirement: &Requirement, extra: &ExtraName) -> bool {
        let extras = slice::from_ref(extra);
        requirement.marker.evaluate(&self.markers, extras) && !self.holds(requirement)
    }

    /// What replaces requirements on `name`, if it is overridden under that very name. It is empty
    /// if no override's marker holds, which drops them.
    pub fn overrides_on(&self, name: &PackageName) -> Option<Vec<Requirement>> {
        self.overrides.get(name).cloned()
    }

    /// `parent`'s requirements without those that are excluded, and with what `overrides_for` gives
    /// in place of those that are overridden. The project has no `parent`.
    pub fn apply<'r>(
        &self,
        parent: Option<&PackageName>,
        requirements: impl Iterator<Item = &'r Requirement>,
        overrides_for: impl Fn(&PackageName) -> Option<Vec<Requirement>>,
    ) -> Vec<Requirement> {
        let mut applicable = Vec::new();
        for requirement in requirements {
            if self.exclude.contains(&requirement.name) {
                continue;
            }
            // A package that asks for its own extras is not overridden.
            if parent != Some(&requirement.name)
                && let Some(overrides) = overrides_for(&requirement.name)
            {
                let overrides = overrides.into_iter();
                applicable.extend(overrides.map(|other| with_extras_of(requirement, other)));
            } else {
                applicable.push(requirement.clone());
            }
        }
        applicable
    }
}

/// An override keeps the extras of the requirement that it replaces.
fn with_extras_of(replaced: &Requirement, replacement: Requirement) -> Requirement {
    let extras = replaced.extras.iter().chain(&replacement.extras);
    Requirement {
        extras: extras.cloned().collect(),
        ..replacement
    }
}
