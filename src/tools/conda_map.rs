//! Works out `index/conda.toml` from conda-forge's records and the default index's pages.
//!
//! A name alone shows nothing: `aria2` on the default index is not conda-forge's `aria2`. Two packages count as
//! one project if conda's holds Python code, and a good part of its releases were on the index when conda built them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use rattler_conda_types::RepoDataRecord;

use super::repodata::{Repodata, dependency_names};
use crate::context::Context;
use crate::error::Result;
use crate::model::{Build, IndexName, PackageName, Version};
use crate::project::CondaMap;
use crate::registry::{Registry, Scope};

/// How many packages' pages are held at a time.
const BATCH: usize = 64;
/// conda-forge sometimes builds a release from its tag, before the index has it.
const HEAD_START: SignedDuration = SignedDuration::from_hours(60 * 24);
/// What conda-forge puts before or after a project's name.
const RENAMINGS: [&str; 5] = ["python-", "py-", "-python", "-base", "-core"];

struct CondaPackage<'a> {
    name: &'a str,
    /// Each with the time of its first build, where that is recorded.
    releases: BTreeMap<Version, Option<Timestamp>>,
}

pub fn conda_map(context: &Context, repodata: &Repodata) -> Result<CondaMap> {
    let mut map = CondaMap::default();
    let mut with_python = Vec::new();
    let all_needs: BTreeMap<_, BTreeSet<_>> = repodata
        .names()
        .map(|name| (name, needs_of(&repodata.records(name))))
        .collect();
    let needs_python = |name: &str| {
        all_needs
            .get(name)
            .is_some_and(|needs| needs.contains("python"))
    };
    for (&name, needs) in &all_needs {
        // `mujoco` only gathers its parts, of which `mujoco-python` is one.
        if needs_python(name)
            || needs.contains(&format!("{name}-python"))
            || needs_python(&format!("{name}-base"))
        {
            with_python.push(CondaPackage {
                name,
                releases: releases_of(&repodata.records(name)),
            });
        } else if !is_for_other_language(name) {
            map.programs.insert(name.to_owned());
        }
    }
    for (number, batch) in with_python.chunks(BATCH).enumerate() {
        if number % 16 == 0 {
            context.progress.note(&format!(
                "Compared {} of {} Python packages",
                number * BATCH,
                with_python.len()
            ));
        }
        let registry = context.registry(None)?;
        for name in batch.iter().filter_map(|package| package.name.parse().ok()) {
            // This starts the request, so that they all overlap.
            let _ = registry.poll_builds(&name, Scope::Only(IndexName::Default));
        }
        for package in batch {
            match counterpart(&registry, package)? {
                Some(wheel)
                    if package
                        .name
                        .parse()
                        .is_ok_and(|own: PackageName| own == wheel) =>
                {
                    map.same.insert(package.name.to_owned());
                }
                Some(wheel) => {
                    map.renamed.insert(package.name.to_owned(), wheel);
                }
                None => {}
            }
        }
    }
    for (name, needs) in &all_needs {
        let is_mapped = |name: &str| {
            map.same.contains(name) || map.renamed.contains_key(name) || map.programs.contains(name)
        };
        let needs: Vec<_> = needs
            .iter()
            .map(String::as_str)
            .filter(|other| !other.starts_with("lib") && is_mapped(other))
            .collect();
        if !needs.is_empty() && !is_for_other_language(name) {
            map.needs.insert((*name).to_owned(), needs.join(" "));
        }
    }
    Ok(map)
}

fn is_for_other_language(name: &str) -> bool {
    name == "python"
        || ["r-", "perl-", "rb-", "ros-", "_"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
}

fn needs_of(records: &[RepoDataRecord]) -> BTreeSet<String> {
    records
        .iter()
        .flat_map(dependency_names)
        .map(str::to_owned)
        .collect()
}

fn releases_of(records: &[RepoDataRecord]) -> BTreeMap<Version, Option<Timestamp>> {
    let mut releases: BTreeMap<_, Option<_>> = BTreeMap::new();
    for RepoDataRecord { package_record, .. } in records {
        let built = package_record
            .timestamp
            .as_ref()
            .and_then(|built| Timestamp::from_millisecond(built.timestamp_millis()).ok());
        if let Ok(release) = package_record.version.to_string().parse() {
            releases
                .entry(release)
                .and_modify(|first| *first = built.min(*first))
                .or_insert(built);
        }
    }
    releases
}

fn counterpart(registry: &Registry, package: &CondaPackage) -> Result<Option<PackageName>> {
    let shortened = RENAMINGS.iter().filter_map(|affix| {
        package
            .name
            .strip_prefix(affix)
            .or(package.name.strip_suffix(affix))
    });
    for name in [package.name]
        .into_iter()
        .chain(shortened)
        .filter_map(|name| name.parse().ok())
    {
        let builds = registry.builds(&name, Scope::Only(IndexName::Default))?;
        if is_same_project(package, &builds) {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

fn is_same_project(package: &CondaPackage, builds: &[Arc<Build>]) -> bool {
    let is_shared = |(release, built): &(&Version, &Option<Timestamp>)| {
        let mut files = builds
            .iter()
            .filter(|build| build.version == **release)
            .flat_map(|build| &build.files);
        files.any(|file| {
            file.uploaded
                .zip(**built)
                .is_none_or(|(uploaded, built)| uploaded.duration_since(built) < HEAD_START)
        })
    };
    let shared = package.releases.iter().filter(is_shared).count();
    shared > 0 && shared * 3 >= package.releases.len()
}
