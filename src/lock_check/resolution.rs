//! An entry of the lock as an answer to requirements: which of its packages meets each.
//!
//! The solver knows whether a name means a family or a stand-in. A lock does not say, so here any
//! package that a name could mean will do.

use version_ranges::Ranges;

use super::integrity::{PackagesByName, by_name};
use crate::error::Result;
use crate::model::{
    ExtraName, PackageName, Policy, Requirement, Rules, Version, specifiers, unknown_version,
};
use crate::project::{LockedPackage, LockedTarget, Manifest};
use crate::solve::RequirementFilter;

pub struct Resolution<'a> {
    pub rules: &'a Rules,
    pub entry: &'a LockedTarget,
    pub packages: PackagesByName<'a>,
    pub policy: Policy,
    pub filter: RequirementFilter,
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

impl<'a> Resolution<'a> {
    pub fn new(manifest: &Manifest, rules: &'a Rules, entry: &'a LockedTarget) -> Result<Self> {
        let policy = manifest.policy(entry.name.as_str());
        Ok(Self {
            rules,
            entry,
            packages: by_name(entry),
            filter: RequirementFilter::new(&entry.target(), &policy)?,
            policy,
        })
    }

    pub fn is_overridden(&self, name: &PackageName) -> bool {
        self.filter.overrides_on(name).is_some()
    }

    /// What `parent`'s requirements come to on the target. With `extra`, only what the extra adds.
    /// The project has no `parent`.
    pub fn applicable<'r>(
        &self,
        parent: Option<&PackageName>,
        requirements: impl IntoIterator<Item = &'r Requirement>,
        extra: Option<&ExtraName>,
    ) -> Vec<Requirement> {
        let filter = &self.filter;
        let holding = requirements.into_iter().filter(|requirement| match extra {
            Some(extra) => filter.is_added_by(requirement, extra),
            None => filter.holds(requirement),
        });
        filter.apply(parent, holding, |name| filter.overrides_on(name))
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

    /// The packages that may be installed in place of `name`: those that the catalog prefers, and
    /// one that the manifest itself asks for.
    fn stand_ins(&self, name: &PackageName) -> Vec<&'a PackageName> {
        let is_direct = |other: &&PackageName| {
            let package = self.packages.get(*other);
            package.is_some_and(|package| package.direct)
        };
        let mut stand_ins = Vec::new();
        for set in &self.rules.stand_ins {
            if let Some(position) = set.iter().position(|other| other == name) {
                stand_ins.extend(set.iter().take(position));
                stand_ins.extend(set.iter().skip(position + 1).filter(is_direct));
            }
        }
        stand_ins
    }
}

/// As in the solver, `==1.9.0` holds `1.9.0+cu111`, and a source of unknown version meets anything.
pub fn accepts(requirement: &Requirement, package: &LockedPackage) -> bool {
    let is_provisional = package.source.is_some() && package.version == unknown_version();
    is_provisional || Ranges::<Version>::from(specifiers(requirement)).contains(&package.version)
}
