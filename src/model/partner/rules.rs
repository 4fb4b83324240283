//! The shape of `index/partners.toml`, whose comments explain each key.

use std::collections::BTreeMap;
use std::ops::Bound;

use serde::Deserialize;
use uv_normalize::PackageName;
use uv_pep440::{Version, VersionSpecifiers};

use super::bound::{BoundSource, PartnerBound};
use super::extras::{ExtraWords, Markers};
use super::libraries;
use crate::cuda::Toolkit;
use crate::model::facts::{Facts, Library};
use crate::model::requirement::{Requirement, specifiers, version_range};
use crate::model::requirement_limits::deserialize_requirements;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PartnerRules {
    extras: ExtraWords,
    bounds: Vec<Entry>,
    #[serde(rename = "exact-toolkit")]
    exact_toolkit: BTreeMap<PackageName, VersionSpecifiers>,
}

/// What one piece of evidence shows of some packages' releases.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    packages: Vec<PackageName>,
    /// It is for the catalog's readers, and an entry without it is refused.
    #[serde(rename = "evidence")]
    _evidence: String,
    rows: Vec<Row>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Row {
    releases: VersionSpecifiers,
    #[serde(default, deserialize_with = "deserialize_requirements")]
    works_with: Vec<Requirement>,
    #[serde(default, deserialize_with = "deserialize_requirements")]
    requires: Vec<Requirement>,
}

impl PartnerRules {
    /// Does any release of this package cap another, by the catalog?
    pub fn has_cap(&self, name: &PackageName) -> bool {
        let entries = self.bounds.iter();
        entries
            .filter(|entry| entry.packages.contains(name))
            .flat_map(|entry| &entry.rows)
            .any(|row| row.works_with.iter().any(has_cap))
    }

    /// What a release imports, and its metadata leaves out.
    pub fn requires<'a>(
        &'a self,
        name: &'a PackageName,
        version: &'a Version,
    ) -> impl Iterator<Item = &'a Requirement> {
        self.rows(name, version).flat_map(|row| &row.requires)
    }

    /// The bounds that are known without a release's metadata: the catalog's, and else that which
    /// its libraries put on `framework`.
    pub fn known_bounds(
        &self,
        name: &PackageName,
        version: &Version,
        facts: &Facts,
        framework: Option<&PackageName>,
    ) -> Vec<PartnerBound> {
        let works_with = self.rows(name, version).flat_map(|row| &row.works_with);
        let mut bounds: Vec<_> = works_with
            .map(|requirement| PartnerBound {
                on: requirement.name.clone(),
                alternatives: vec![specifiers(requirement)],
                source: BoundSource::Catalog,
            })
            .collect();
        if let Some(framework) = framework
            && !self.has_bound(name, version, framework)
        {
            let by_names = libraries::bound(framework, &facts.library_for);
            bounds.extend(by_names.or_else(|| symbols_bound(framework, facts)));
        }
        bounds
    }

    /// The bounds under a release's extras. The catalog replaces one only if it has a cap: a mere
    /// lower bound was measured on an old release, and a later one's extras may ask for more.
    pub fn declared_bounds(
        &self,
        name: &PackageName,
        version: &Version,
        requires: &[Requirement],
        markers: &dyn Markers,
    ) -> Vec<PartnerBound> {
        let mut bounds = self.extras.bounds(requires, markers);
        let works_with = || self.rows(name, version).flat_map(|row| &row.works_with);
        let is_capped =
            |on: &PackageName| works_with().any(|known| known.name == *on && has_cap(known));
        bounds.retain(|bound| bound.on != *name && !is_capped(&bound.on));
        bounds
    }

    /// For a release with one library for each toolkit: the framework's CUDA version with which it
    /// loads `library`. It has no minor if any will do.
    pub fn served_by(
        &self,
        name: &PackageName,
        version: &Version,
        facts: &Facts,
        library: &Library,
    ) -> Option<Toolkit> {
        let toolkit = libraries::toolkit_in(library.file_name()).or(library.code.toolkit)?;
        let releases = self.exact_toolkit.get(name);
        let is_exact = releases.is_some_and(|exact| exact.contains(&version.only_release()));
        // Until a wheel is measured, its libraries are those of a neighbouring release.
        let minor = toolkit.minor.filter(|_| is_exact && facts.is_measured());
        Some(Toolkit { minor, ..toolkit })
    }

    fn has_bound(&self, name: &PackageName, version: &Version, on: &PackageName) -> bool {
        let mut works_with = self.rows(name, version).flat_map(|row| &row.works_with);
        works_with.any(|requirement| requirement.name == *on)
    }

    fn rows<'a>(
        &'a self,
        name: &'a PackageName,
        version: &'a Version,
    ) -> impl Iterator<Item = &'a Row> {
        self.bounds
            .iter()
            .filter(|entry| entry.packages.contains(name))
            .flat_map(|entry| &entry.rows)
            .filter(|row| row.releases.contains(&version.only_release()))
    }
}

fn has_cap(requirement: &Requirement) -> bool {
    version_range(requirement)
        .bounding_range()
        .is_none_or(|(_, upper)| upper != Bound::Unbounded)
}

/// A build that says what it was compiled against is held to that instead.
fn symbols_bound(framework: &PackageName, facts: &Facts) -> Option<PartnerBound> {
    if facts.loads_with.is_empty() || facts.built_for.is_some() {
        return None;
    }
    Some(PartnerBound {
        on: framework.clone(),
        alternatives: facts.loads_with.clone(),
        source: BoundSource::Symbols,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRY: &str = r#"
        [[bounds]]
        packages = ["ops"]
        rows = [{ releases = "==2.*", works-with = ["torch>=2.4"] }]
    "#;

    fn known_bounds(version: &str) -> Vec<String> {
        let rules: PartnerRules = toml::from_str(&format!("{ENTRY}evidence = 'seen'")).unwrap();
        let facts = Facts {
            library_for: [Version::new([2, 4]), Version::new([2, 5, 1])].into(),
            ..Facts::default()
        };
        let name = "ops".parse().unwrap();
        let torch = "torch".parse().unwrap();
        let bounds = rules.known_bounds(&name, &version.parse().unwrap(), &facts, Some(&torch));
        bounds.iter().map(PartnerBound::versions).collect()
    }

    #[test]
    fn a_wheels_libraries_bound_the_framework() {
        assert_eq!(known_bounds("1"), ["torch==2.4.* or ==2.5.1"]);
    }

    #[test]
    fn the_catalogs_bound_replaces_that_of_the_libraries() {
        assert_eq!(known_bounds("2.1+cu126"), ["torch>=2.4"]);
    }

    #[test]
    fn an_entry_without_evidence_is_refused() {
        assert!(toml::from_str::<PartnerRules>(ENTRY).is_err());
    }
}
