//! Holds a target's entries against themselves. This needs no manifest, catalog or cache.

use std::collections::{HashMap, HashSet};

use uv_distribution_filename::{SourceDistExtension, SourceDistFilename};
use uv_platform_tags::Tags;

use super::flaw::{Flaw, TargetFlaw};
use crate::model::{PackageName, Version, parse_wheel_name};
use crate::project::{Lock, LockedPackage, LockedTarget, MissingDependency, TargetName};

pub type PackagesByName<'a> = HashMap<&'a PackageName, &'a LockedPackage>;

/// A flaw that the lock shows by itself, in the entries of this target.
pub fn first_flaw(lock: &Lock, target: &TargetName) -> Option<TargetFlaw> {
    let flaw = flaws(lock.entries_of(target)).into_iter().next()?;
    let target = target.clone();
    Some(TargetFlaw { target, flaw })
}

/// `entries` are those of one target.
pub fn flaws(entries: &[LockedTarget]) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    let forks: HashSet<_> = entries.iter().map(|entry| &entry.without).collect();
    if forks.len() < entries.len() {
        flaws.push(Flaw::RepeatedEntry);
    }
    let pythons: HashSet<_> = entries.iter().map(|entry| entry.python).collect();
    if pythons.len() > 1 {
        flaws.push(Flaw::SeveralPythons);
    }
    for entry in entries {
        flaws.extend(graph_flaws(entry));
        let tags = entry.target().tags().ok();
        let packages = entry.packages.iter();
        flaws.extend(packages.filter_map(|package| file_flaw(package, tags.as_ref())));
    }
    flaws
}

pub fn by_name(entry: &LockedTarget) -> PackagesByName<'_> {
    let packages = entry.packages.iter();
    packages.map(|package| (&package.name, package)).collect()
}

/// The packages of `pending`, and all that their `dependencies` lead to.
pub fn reached_from<'a>(
    packages: &PackagesByName<'a>,
    mut pending: Vec<&'a LockedPackage>,
) -> HashSet<&'a PackageName> {
    let mut reached = HashSet::new();
    while let Some(package) = pending.pop() {
        if reached.insert(&package.name) {
            let names = package.dependencies.iter();
            pending.extend(names.filter_map(|name| packages.get(name)));
        }
    }
    reached
}

fn graph_flaws(entry: &LockedTarget) -> Vec<Flaw> {
    let packages = by_name(entry);
    let direct = entry.packages.iter().filter(|package| package.direct);
    let needed = reached_from(&packages, direct.collect());
    let mut flaws = Vec::new();
    let mut seen = HashSet::new();
    for package in &entry.packages {
        let name = &package.name;
        if !seen.insert(name) {
            flaws.push(Flaw::RepeatedPackage(name.clone()));
        } else if !needed.contains(name) {
            flaws.push(Flaw::Unneeded(name.clone()));
        }
        let mut dependencies = package.dependencies.iter();
        if let Some(missing) = dependencies.find(|other| !packages.contains_key(other)) {
            flaws.push(Flaw::Incomplete(MissingDependency {
                name: missing.clone(),
                dependent: name.clone(),
            }));
        }
    }
    flaws
}

fn file_flaw(package: &LockedPackage, tags: Option<&Tags>) -> Option<Flaw> {
    let file = package.file.as_ref()?;
    let wheel = parse_wheel_name(file);
    // An archive at a URL or a path may have any name.
    if wheel.is_none() && package.source.is_some() {
        return None;
    }
    if file_version(package).as_ref() != Some(&package.version) {
        return Some(Flaw::ForeignFile(package.into(), file.clone()));
    }
    if wheel?.is_compatible(tags?) {
        return None;
    }
    Some(Flaw::UnsuitableFile(file.clone()))
}

/// The version in the name of a package's file, if that is a file of this package.
pub fn file_version(package: &LockedPackage) -> Option<Version> {
    let file = package.file.as_ref()?;
    if let Some(wheel) = parse_wheel_name(file) {
        return (wheel.name == package.name).then_some(wheel.version);
    }
    let extension = SourceDistExtension::from_path(file).ok()?;
    let archive = SourceDistFilename::parse(file, extension, &package.name).ok()?;
    Some(archive.version)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lock_check::testing::{entry, words};

    fn with_file(file: &str) -> Vec<String> {
        let mut entry = entry(&["*a 1.0"]);
        entry.packages[0].file = Some(file.to_owned());
        words(flaws(&[entry]))
    }

    #[test]
    fn a_cycle_below_a_direct_package_is_whole() {
        assert_eq!(flaws(&[entry(&["*a 1 b", "b 1 a"])]), []);
    }

    #[test]
    fn a_cycle_that_nothing_leads_to_is_unneeded() {
        let found = words(flaws(&[entry(&["*a 1", "b 1 c", "c 1 b"])]));
        assert_eq!(found[0], "has b, which nothing needs");
    }

    #[test]
    fn an_edge_to_nothing_is_named() {
        let found = words(flaws(&[entry(&["*a 1 b"])]));
        assert_eq!(found, ["lacks b, which a needs"]);
    }

    #[test]
    fn a_package_may_be_there_only_once() {
        let found = words(flaws(&[entry(&["*a 1", "*a 2"])]));
        assert_eq!(found, ["has a twice"]);
    }

    #[test]
    fn a_file_may_spell_the_name_and_version_in_another_way() {
        for file in [
            "A-1-py3-none-any.whl",
            "A-1.0.0.tar.gz",
            "a-1-py3-none-any-cu128.whl",
        ] {
            assert!(with_file(file).is_empty(), "{file}");
        }
    }

    #[test]
    fn a_file_of_another_package_or_version_is_foreign() {
        for file in [
            "b-1.0-py3-none-any.whl",
            "a-1.0+cpu-py3-none-any.whl",
            "a-2.zip",
            "a",
        ] {
            assert_eq!(with_file(file), [format!("has a 1.0 with the file {file}")]);
        }
    }

    #[test]
    fn a_wheel_for_another_python_platform_or_glibc_is_unsuitable() {
        for tag in [
            "cp38-cp38-manylinux1_x86_64",
            "py3-none-win_amd64",
            "py3-none-manylinux_2_39_x86_64",
        ] {
            let found = with_file(&format!("a-1.0-{tag}.whl"));
            assert!(found[0].ends_with("another Python or platform"), "{tag}");
        }
    }
}
