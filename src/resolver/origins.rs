//! The packages of one solve that come from a URL, git or a path in place of an index.

use std::collections::BTreeMap;
use std::path::Path;

use uv_pep508::MarkerEnvironment;

use crate::error::Result;
use crate::model::{Dependency, Origin, PackageName, Target};
use crate::settings;

#[derive(Debug, Default)]
pub struct Origins {
    dependencies: BTreeMap<PackageName, Dependency>,
    /// The commits that the lock holds, by the text of their origins.
    locked_commits: BTreeMap<String, String>,
}

impl Origins {
    /// Of several `dependencies` for one package, the first whose marker holds on `target` gives
    /// the origin, and all of those give extras.
    pub fn new<'d>(
        target: &Target,
        dependencies: impl IntoIterator<Item = &'d Dependency>,
    ) -> Result<Self> {
        let markers = target.markers()?;
        let mut origins = Self::default();
        for dependency in dependencies {
            let requirement = &dependency.requirement;
            if dependency.origin.is_none() || !requirement.marker.evaluate(&markers, &[]) {
                continue;
            }
            match origins.dependencies.get_mut(&requirement.name) {
                Some(first) => {
                    let extras = [&*first.requirement.extras, &*requirement.extras].concat();
                    first.requirement.extras = extras.into();
                }
                None => origins.insert(dependency.clone()),
            }
        }
        Ok(origins)
    }

    /// Keeps a git origin at `commit`, whatever its branch names now.
    pub fn lock_commit(&mut self, origin: &Origin, commit: &str) {
        self.locked_commits
            .insert(origin.to_string(), commit.to_owned());
    }

    pub fn locked_commit(&self, origin: &Origin) -> Option<&str> {
        self.locked_commits
            .get(&origin.to_string())
            .map(String::as_str)
    }

    pub fn dependency(&self, name: &PackageName) -> Option<&Dependency> {
        self.dependencies.get(name)
    }

    pub fn origin(&self, name: &PackageName) -> Option<&Origin> {
        self.dependency(name)?.origin.as_ref()
    }

    /// Takes in the origins that a package names for its own dependencies, if it has an origin
    /// itself. A package from an index may not send the solver elsewhere. True if any was new.
    pub fn adopt(
        &mut self,
        parent: &PackageName,
        dependencies: &[Dependency],
        markers: &MarkerEnvironment,
    ) -> bool {
        let Some(Dependency {
            requirement,
            origin: Some(parent_origin),
        }) = self.dependency(parent)
        else {
            return false;
        };
        let extras = requirement.extras.clone();
        // A relative path in the parent's metadata starts at the parent's folder.
        let parent_folder = settings::local_path(parent_origin, Path::new("")).unwrap_or_default();
        let known = self.dependencies.len();
        for dependency in dependencies {
            if let Some(origin) = &dependency.origin
                && dependency.requirement.marker.evaluate(markers, &extras)
                && self.dependency(dependency.name()).is_none()
            {
                self.insert(Dependency {
                    requirement: dependency.requirement.clone(),
                    origin: Some(origin.clone().rebased(&parent_folder)),
                });
            }
        }
        self.dependencies.len() > known
    }

    fn insert(&mut self, dependency: Dependency) {
        self.dependencies
            .insert(dependency.name().clone(), dependency);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::target;

    fn parse(lines: &[&str]) -> Vec<Dependency> {
        lines.iter().map(|line| line.parse().unwrap()).collect()
    }

    fn origins(lines: &[&str]) -> Origins {
        Origins::new(&target(), &parse(lines)).unwrap()
    }

    fn adopt(origins: &mut Origins, parent: &str, lines: &[&str]) -> bool {
        let markers = target().markers().unwrap();
        origins.adopt(&parent.parse().unwrap(), &parse(lines), &markers)
    }

    fn origin_of(origins: &Origins, name: &str) -> Option<String> {
        origins
            .origin(&name.parse().unwrap())
            .map(Origin::to_string)
    }

    #[test]
    fn the_first_origin_whose_marker_holds_is_taken() {
        let origins = origins(&[
            "a @ ./mac ; sys_platform == 'darwin'",
            "a @ ./one",
            "a @ ./two",
        ]);
        assert_eq!(origin_of(&origins, "a").unwrap(), "./one");
    }

    #[test]
    fn a_path_in_a_packages_metadata_starts_at_that_package() {
        let mut origins = origins(&["a @ ./libs/a"]);
        assert!(adopt(&mut origins, "a", &["b @ ./b"]));
        assert_eq!(origin_of(&origins, "b").unwrap(), "./libs/a/b");
    }

    #[test]
    fn a_package_does_not_replace_the_manifests_origin() {
        let mut origins = origins(&["a @ ./a", "b @ ./mine"]);
        assert!(!adopt(&mut origins, "a", &["b @ ./theirs"]));
        assert_eq!(origin_of(&origins, "b").unwrap(), "./mine");
    }

    #[test]
    fn a_package_from_an_index_cannot_name_origins() {
        let mut origins = origins(&[]);
        assert!(!adopt(
            &mut origins,
            "a",
            &["b @ https://example.org/b.zip"]
        ));
        assert_eq!(origin_of(&origins, "b"), None);
    }
}
