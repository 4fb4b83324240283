//! Which requirements hold on an entry's target, and which of its packages meets each.
//!
//! This is `solve/problem.rs` in reverse. The solver knows whether a name means a family or a
//! stand-in. A lock does not say, so here any package that a name could mean will do.

use std::collections::HashMap;

use uv_pep508::MarkerEnvironment;
use version_ranges::Ranges;

use super::integrity::{PackagesByName, by_name};
use crate::error::Result;
use crate::model::{
    ExtraName, PackageName, Policy, Requirement, Rules, Version, specifiers, unknown_version,
};
use crate::project::{LockedPackage, LockedTarget, Manifest};

pub struct Demands<'a> {
    pub rules: &'a Rules,
    pub entry: &'a LockedTarget,
    pub packages: PackagesByName<'a>,
    pub policy: Policy,
    markers: MarkerEnvironment,
    /// For each package that is overridden, the overrides that hold on the target, if any.
    overrides: HashMap<PackageName, Vec<Requirement>>,
}

/// What a lock has for a requirement.
pub enum Provider<'a> {
    Meets(&'a LockedPackage),
    WrongVersion(&'a LockedPackage),
    Missing,
    /// The manifest overrides or excludes a related package, which may lift the requirement.
    Waived(Option<&'a LockedPackage>),
}

impl<'a> Provider<'a> {
    pub fn package(&self) -> Option<&'a LockedPackage> {
        match *self {
            Self::Meets(package) | Self::WrongVersion(package) => Some(package),
            Self::Waived(package) => package,
            Self::Missing => None,
        }
    }
}

impl<'a> Demands<'a> {
    pub fn new(manifest: &Manifest, rules: &'a Rules, entry: &'a LockedTarget) -> Result<Self> {
        let policy = manifest.policy(entry.name.as_str());
        let markers = entry.target().markers()?;
        let mut overrides: HashMap<_, Vec<_>> = HashMap::new();
        for requirement in &policy.overrides {
            let holding = overrides.entry(requirement.name.clone()).or_default();
            if requirement.marker.evaluate(&markers, &[]) {
                holding.push(requirement.clone());
            }
        }
        Ok(Self {
            rules,
            entry,
            packages: by_name(entry),
            policy,
            markers,
            overrides,
        })
    }

    pub fn holds(&self, requirement: &Requirement) -> bool {
        requirement.marker.evaluate(&self.markers, &[])
    }

    pub fn is_overridden(&self, name: &PackageName) -> bool {
        self.overrides.contains_key(name)
    }

    /// What one of `parent`'s requirements comes to, after its marker, `exclude` and `overrides`.
    /// With `extra`, it counts only if that extra adds it. The project has no `parent`.
    pub fn applicable(
        &self,
        parent: Option<&PackageName>,
        requirement: &Requirement,
        extra: Option<&ExtraName>,
    ) -> Vec<Requirement> {
        let applies = match extra {
            Some(extra) => {
                let extras = std::slice::from_ref(extra);
                requirement.marker.evaluate(&self.markers, extras) && !self.holds(requirement)
            }
            None => self.holds(requirement),
        };
        if !applies || self.policy.exclude.contains(&requirement.name) {
            return Vec::new();
        }
        match self.overrides.get(&requirement.name) {
            // A package that asks for its own extras is not overridden.
            Some(overrides) if parent != Some(&requirement.name) => {
                let with_extras = |other: &Requirement| Requirement {
                    extras: [&*requirement.extras, &*other.extras].concat().into(),
                    ..other.clone()
                };
                overrides.iter().map(with_extras).collect()
            }
            _ => vec![requirement.clone()],
        }
    }

    /// Of several packages that the requirement could mean, one that `is_linked` comes first.
    pub fn provider(
        &self,
        requirement: &Requirement,
        is_linked: impl Fn(&LockedPackage) -> bool,
    ) -> Provider<'a> {
        let name = &requirement.name;
        let relatives = self.relatives(name);
        let is_waived = relatives.iter().any(|other| self.is_overridden(other))
            || self
                .members(name)
                .any(|member| self.policy.exclude.contains(member));
        let mut names = vec![name];
        if is_waived {
            names.extend(relatives);
        } else {
            names.extend(self.members(name).chain(self.stand_ins(name)));
        }
        let locked = names.into_iter().filter_map(|name| self.packages.get(name));
        let best = locked
            .copied()
            .min_by_key(|package| (!is_linked(package), !accepts(requirement, package)));
        match best {
            _ if is_waived => Provider::Waived(best),
            Some(package) if accepts(requirement, package) => Provider::Meets(package),
            Some(package) => Provider::WrongVersion(package),
            None => Provider::Missing,
        }
    }

    /// The other names that are in a family with `name`, or own the same files.
    pub fn relatives(&self, name: &PackageName) -> Vec<&'a PackageName> {
        let mut relatives = Vec::new();
        for family in self.rules.families.keys() {
            if family == name || self.members(family).any(|member| member == name) {
                relatives.push(family);
                relatives.extend(self.members(family));
            }
        }
        let sets = self.rules.stand_ins.iter();
        relatives.extend(sets.filter(|set| set.contains(name)).flatten());
        relatives.retain(|other| *other != name);
        relatives
    }

    fn members(&self, family: &PackageName) -> impl Iterator<Item = &'a PackageName> + use<'a> {
        let members = self.rules.families.get(family).map(|found| &found.members);
        members.into_iter().flatten().map(|member| &member.package)
    }

    /// The packages that may be installed in place of `name`.
    fn stand_ins(&self, name: &PackageName) -> impl Iterator<Item = &'a PackageName> {
        self.rules.stand_ins.iter().flat_map(move |set| {
            let position = set.iter().position(|other| other == name);
            set.iter().take(position.unwrap_or(0))
        })
    }
}

/// As in the solver, `==1.9.0` holds `1.9.0+cu111`, and a source of unknown version meets anything.
pub fn accepts(requirement: &Requirement, package: &LockedPackage) -> bool {
    let is_provisional = package.source.is_some() && package.version == unknown_version();
    is_provisional || Ranges::<Version>::from(specifiers(requirement)).contains(&package.version)
}
