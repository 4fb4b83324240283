//! The packages of which a lock's targets get different releases.

use std::collections::BTreeMap;
use std::fmt;

use crate::model::{ExtraOrGroup, PackageName, Role, Rules, Version};
use crate::project::{LockedTarget, TargetName};
use crate::text;

pub struct ReleaseSplit {
    /// A family's name stands for its members.
    pub name: PackageName,
    pub is_direct: bool,
    /// Whether a framework needs it, whose builds may each ask for another release.
    pub follows_framework: bool,
    /// What the compared entries leave out. `None` for each target's first entry.
    pub without: Option<Vec<ExtraOrGroup>>,
    pub releases: BTreeMap<Version, Vec<TargetName>>,
}

/// `2.16.0 on ci, and 2.10.0 on lab and node`.
impl fmt::Display for ReleaseSplit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let releases = self.releases.iter().rev();
        let each =
            releases.map(|(release, targets)| format!("{release} on {}", text::list(targets)));
        f.write_str(&text::join(each, ", and "))
    }
}

/// The GPU's packages come first, and then the direct dependencies, since the rest follow them.
/// `entries` has each target's together.
pub fn release_splits(rules: &Rules, entries: &[LockedTarget]) -> Vec<ReleaseSplit> {
    let targets = || entries.chunk_by(|a, b| a.name == b.name);
    let firsts: Vec<_> = targets().filter_map(<[_]>::first).collect();
    let mut splits = splits_among(rules, &firsts, None);
    let mut later: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for entry in targets().flat_map(|own| own.iter().skip(1)) {
        later.entry(&entry.without).or_default().push(entry);
    }
    for (without, alike) in later {
        splits.extend(splits_among(rules, &alike, Some(without)));
    }
    splits.sort_by_key(|split| {
        let is_framework = rules.for_package(&split.name).is(Role::Framework);
        (
            !is_framework,
            !rules.is_about_gpus(&split.name),
            !split.is_direct,
        )
    });
    splits
}

fn splits_among(
    rules: &Rules,
    entries: &[&LockedTarget],
    without: Option<&Vec<ExtraOrGroup>>,
) -> Vec<ReleaseSplit> {
    let mut by_name = BTreeMap::new();
    for entry in entries {
        for package in &entry.packages {
            let is_library =
                rules.is_vendor(&package.name) || rules.for_package(&package.name).is(Role::Bundle);
            // NVIDIA's libraries are part of a build.
            if package.source.is_some() || (is_library && !package.direct) {
                continue;
            }
            let name = rules
                .family_with_member(&package.name)
                .unwrap_or(&package.name);
            let split = by_name.entry(name).or_insert_with(|| ReleaseSplit {
                name: name.clone(),
                is_direct: false,
                follows_framework: false,
                without: without.cloned(),
                releases: BTreeMap::new(),
            });
            let mut frameworks = entry
                .packages
                .iter()
                .filter(|other| rules.for_package(&other.name).is(Role::Framework));
            split.is_direct |= package.direct;
            split.follows_framework |= package.framework_pin
                || (!rules.is_about_gpus(name)
                    && frameworks.any(|other| other.dependencies.contains(&package.name)));
            let release = package.version.clone().without_local();
            split
                .releases
                .entry(release)
                .or_default()
                .push(entry.name.clone());
        }
    }
    let is_split = |split: &ReleaseSplit| {
        let mut groups = split.releases.values();
        let first = groups.next();
        groups.any(|other| Some(other) != first)
    };
    by_name.into_values().filter(is_split).collect()
}
