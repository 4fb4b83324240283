//! The manifest's requirements, constraints and overrides, by the package that they name.

use rustc_hash::FxHashMap;

use super::task::SolverTask;
use crate::model::{PackageName, Requirement, Rules};

/// All of them, whatever their markers say.
pub struct Bounds<'a> {
    pub roots: ByPackage<'a>,
    pub constraints: ByPackage<'a>,
    pub overrides: ByPackage<'a>,
    /// For a member, the family whose name stands for it in anybody's requirements.
    families: FxHashMap<&'a PackageName, &'a PackageName>,
}

pub struct ByPackage<'a>(FxHashMap<&'a PackageName, Vec<&'a Requirement>>);

impl<'a> Bounds<'a> {
    pub fn new(task: &'a SolverTask, rules: &'a Rules) -> Self {
        let mut families = FxHashMap::default();
        for (name, family) in &rules.families {
            for member in &family.members {
                if family.transitive && member.package != *name {
                    families.insert(&member.package, name);
                }
            }
        }
        Self {
            roots: ByPackage::new(task.requirements()),
            constraints: ByPackage::new(&task.policy.constraints),
            overrides: ByPackage::new(&task.policy.overrides),
            families,
        }
    }

    /// The other name by which the manifest can bound a package: `cupy` for cupy-cuda12x.
    pub fn family_of(&self, member: &PackageName) -> Option<&'a PackageName> {
        self.families.get(member).copied()
    }
}

impl<'a> ByPackage<'a> {
    fn new(requirements: impl IntoIterator<Item = &'a Requirement>) -> Self {
        let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for requirement in requirements {
            let of_name = by_name.entry(&requirement.name).or_default();
            of_name.push(requirement);
        }
        Self(by_name)
    }

    pub fn on(&self, name: &PackageName) -> &[&'a Requirement] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }
}
