//! How a new lock differs from the one that it replaces, for `resolve`, `add` and `remove`.

use std::collections::BTreeMap;

use crate::model::PackageName;
use crate::project::{Lock, LockedPackage, LockedTarget, TargetName};

pub struct LockDiff<'a> {
    /// One for each entry of the new lock.
    pub targets: Vec<TargetDiff<'a>>,
    /// The targets of the old lock that are gone.
    pub removed_targets: Vec<&'a TargetName>,
}

pub struct TargetDiff<'a> {
    pub target: &'a LockedTarget,
    /// Nothing at all differs, not even what `changes` leaves out, such as the driver.
    pub is_unchanged: bool,
    /// In the order of their names.
    pub changes: Vec<PackageDiff<'a>>,
    pub has_other_tools: bool,
    /// The old lock has no such entry.
    pub is_new: bool,
}

/// A package that came or went, or whose version or file changed.
pub struct PackageDiff<'a> {
    pub name: &'a PackageName,
    pub old: Option<&'a LockedPackage>,
    pub new: Option<&'a LockedPackage>,
}

impl<'a> LockDiff<'a> {
    pub fn new(old: Option<&'a Lock>, new: &'a Lock) -> Self {
        let targets = new.targets.iter().map(|target| {
            let entries = old.map_or(&[][..], |old| old.entries_of(&target.name));
            let old = entries.iter().find(|old| old.without == target.without);
            TargetDiff::new(old, target)
        });
        let removed_targets = old
            .into_iter()
            .flat_map(Lock::distinct_targets)
            .map(|target| &target.name)
            .filter(|name| new.entries_of(name).is_empty());
        Self {
            targets: targets.collect(),
            removed_targets: removed_targets.collect(),
        }
    }
}

impl<'a> TargetDiff<'a> {
    fn new(old: Option<&'a LockedTarget>, new: &'a LockedTarget) -> Self {
        let mut diffs = BTreeMap::new();
        for package in &new.packages {
            let name = &package.name;
            let new = Some(package);
            diffs.insert(
                name,
                PackageDiff {
                    name,
                    old: None,
                    new,
                },
            );
        }
        for package in old.iter().flat_map(|old| &old.packages) {
            let name = &package.name;
            let absent = PackageDiff {
                name,
                old: None,
                new: None,
            };
            diffs.entry(name).or_insert(absent).old = Some(package);
        }
        let identity = |package: &LockedPackage| (package.label(), package.sha256);
        let changes = diffs
            .into_values()
            .filter(|diff| diff.old.map(identity) != diff.new.map(identity));
        Self {
            target: new,
            is_unchanged: old == Some(new),
            is_new: old.is_none(),
            has_other_tools: old.map_or(&[][..], |old| &old.tools) != new.tools,
            changes: changes.collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::testing::{lock, package, target};

    fn changed_names(old: &Lock, new: &Lock) -> Vec<String> {
        let diff = LockDiff::new(Some(old), new);
        let changes = diff.targets.iter().flat_map(|target| &target.changes);
        changes.map(|change| change.name.to_string()).collect()
    }

    #[test]
    fn added_removed_and_moved_packages_are_listed_by_name() {
        let old = [package("c", "1"), package("b", "1"), package("same", "1")];
        let new = [package("c", "2"), package("a", "1"), package("same", "1")];
        let old = lock([target("local", old)]);
        let new = lock([target("local", new)]);
        assert_eq!(changed_names(&old, &new), ["a", "b", "c"]);
    }

    #[test]
    fn another_file_of_the_same_version_is_a_change() {
        let rebuilt = LockedPackage {
            sha256: "ab".repeat(32).parse().ok(),
            ..package("a", "1")
        };
        let old = lock([target("local", [package("a", "1")])]);
        let new = lock([target("local", [rebuilt])]);
        assert_eq!(changed_names(&old, &new), ["a"]);
    }

    #[test]
    fn a_target_with_the_same_packages_for_another_driver_has_changed() {
        let old = lock([target("local", [package("a", "1")])]);
        let mut new = old.clone();
        assert!(LockDiff::new(Some(&old), &new).targets[0].is_unchanged);
        new.targets[0].driver = "570".parse().ok();
        assert!(!LockDiff::new(Some(&old), &new).targets[0].is_unchanged);
    }

    #[test]
    fn a_target_that_only_the_old_lock_has_is_removed() {
        let old = lock([target("laptop", []), target("local", [])]);
        let new = lock([target("local", [])]);
        let diff = LockDiff::new(Some(&old), &new);
        assert_eq!(diff.removed_targets, [&old.targets[0].name]);
    }
}
