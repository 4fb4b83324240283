//! The builds that the matrix shows, from the catalog and the indexes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::catalog::Catalog;
use crate::context::Context;
use crate::error::Result;
use crate::model::{Build, Facts, IndexName, PackageName, Platform, Rules, Variant, Version};
use crate::registry::{Registry, Scope};

/// Where a row's builds are listed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RowIndex {
    Default,
    /// A folder of the PyTorch index, or an index of the manifest that is named after one.
    Variant(Variant),
    Other(IndexName),
}

impl From<&IndexName> for RowIndex {
    fn from(index: &IndexName) -> Self {
        match index {
            IndexName::Default => Self::Default,
            IndexName::Named(name) if let Ok(variant) = name.parse() => Self::Variant(variant),
            _ => Self::Other(index.clone()),
        }
    }
}

impl fmt::Display for RowIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => IndexName::Default.fmt(f),
            Self::Variant(variant) => variant.fmt(f),
            Self::Other(index) => index.fmt(f),
        }
    }
}

/// One release on one index.
pub struct KnownBuild {
    pub index: RowIndex,
    pub version: Version,
    pub facts: Facts,
}

/// The package itself, unless it is a family: a family's kernels are in its members, or in the
/// plugins that are named after it, such as `jax-cuda12-plugin`.
pub fn packages_with_kernels(
    name: &PackageName,
    rules: &Rules,
    catalog: &Catalog,
) -> BTreeSet<PackageName> {
    let mut packages = BTreeSet::new();
    if let Some(family) = rules.families.get(name) {
        packages.extend(family.members.iter().map(|member| member.package.clone()));
        let plugin_prefix = format!("{name}-cuda");
        let catalogued = catalog.files().packages().into_iter();
        packages.extend(catalogued.filter(|other| other.as_str().starts_with(&plugin_prefix)));
        packages.retain(|package| rules.for_package(package).role.is_some());
    }
    // tensorflow has kernels of its own, and its old name has a matrix of its own.
    if packages.is_empty() || packages.contains(name) {
        return BTreeSet::from([name.clone()]);
    }
    packages
}

/// The builds that the catalog or an index has, apart from the CPU variant: index by index, and the
/// newest first.
pub fn known_builds(
    context: &Context,
    registry: &Registry,
    package: &PackageName,
    platform: Platform,
) -> Result<Vec<KnownBuild>> {
    let catalog = context.catalog()?;
    let mut builds = catalogued_builds(catalog, package, platform)?;
    match registry.builds(package, Scope::Ordinary) {
        Ok(listed) => {
            for info in catalog.build_infos(package, &listed, platform)? {
                if is_on_offer(&info.build, platform) {
                    builds.push(KnownBuild {
                        index: RowIndex::from(&info.build.index),
                        version: info.build.version.clone(),
                        facts: Facts::clone(&info.facts),
                    });
                }
            }
        }
        Err(error) if builds.is_empty() => return Err(error),
        Err(error) => {
            let note = format!("Showing the catalog alone: {}", error.message);
            context.progress.note(&note);
        }
    }

    // A listed build replaces the catalog's record of the same release.
    let mut distinct = BTreeMap::new();
    for build in builds {
        if build.index != RowIndex::Variant(Variant::Cpu) {
            distinct.insert((build.index.to_string(), build.version.clone()), build);
        }
    }
    add_as_variants(&mut distinct);
    Ok(distinct.into_values().rev().collect())
}

/// The default index's build is also the variant of its CUDA version. Left out of that variant's
/// rows, it would seem to be like its neighbours there, and a build script's word would contradict it.
fn add_as_variants(builds: &mut BTreeMap<(String, Version), KnownBuild>) {
    let variants: BTreeSet<_> = builds.keys().map(|(index, _)| index.clone()).collect();
    let mut twins = Vec::new();
    for build in builds
        .values()
        .filter(|build| build.index == RowIndex::Default)
    {
        if let Some(toolkit) = build.facts.toolkit {
            twins.push(KnownBuild {
                index: RowIndex::Variant(Variant::Cuda(toolkit)),
                version: build.version.clone(),
                facts: build.facts.as_declared(),
            });
        }
    }
    for twin in twins {
        let key = (twin.index.to_string(), twin.version.clone());
        let is_measured = builds.get(&key).is_some_and(|own| own.facts.is_measured());
        if variants.contains(&key.0) && !is_measured {
            builds.insert(key, twin);
        }
    }
}

fn catalogued_builds(
    catalog: &Catalog,
    package: &PackageName,
    platform: Platform,
) -> Result<Vec<KnownBuild>> {
    let records = catalog.builds(package)?;
    let mut builds = Vec::new();
    for record in &records.builds {
        if record.platform == platform
            && let Some(facts) = records.facts_of(record)
        {
            builds.push(KnownBuild {
                index: record.variant.map_or(RowIndex::Default, RowIndex::Variant),
                version: record.version.clone(),
                facts,
            });
        }
    }
    Ok(builds)
}

fn is_on_offer(build: &Build, platform: Platform) -> bool {
    build.version.is_stable()
        && build
            .files
            .iter()
            .any(|file| file.is_for(platform) && !file.yanked)
}
