//! A source package as a build sees it, and what that build requires.

use super::tree::SourceTree;
use crate::model::{Dependency, PackageName, Rules, Version};
use crate::project::{BuildSettings, LockedPackage};

/// What the common backends ask for once they run.
const COMMON_DYNAMIC_REQUIREMENTS: [&str; 2] = ["wheel", "editables"];

pub struct BuildRequirements {
    /// What must be installed before the backend can start.
    pub declared: Vec<Dependency>,
    /// What it may then ask for.
    pub likely: Vec<Dependency>,
}

/// A source package, with its files and the manifest's `[build.NAME]`.
#[derive(Clone, Copy)]
pub struct SourcePackage<'a> {
    pub name: &'a PackageName,
    pub tree: &'a SourceTree,
    pub settings: &'a BuildSettings,
}

impl SourcePackage<'_> {
    /// Does its build import the framework, so that the result suits only that build of it?
    pub fn builds_against_framework(&self, rules: &Rules) -> bool {
        let Some(framework) = &rules.primary_framework else {
            return false;
        };
        let mut added = self.settings.requires.iter();
        framework != self.name
            && (self.tree.build_imports(framework) || added.any(|bound| bound.0.name == *framework))
    }

    /// What its files declare, what the manifest adds, and the framework if it is imported.
    pub fn build_requirements(&self, rules: &Rules) -> Vec<Dependency> {
        let mut requirements = self.tree.build_requires();
        let mut undeclared = self.tree.undeclared_imports(&rules.compiling);
        undeclared.remove(self.name);
        requirements.extend(undeclared.iter().map(Dependency::bare));
        for bound in &self.settings.requires {
            requirements.push(Dependency {
                requirement: bound.0.clone(),
                origin: None,
            });
        }
        if let Some(framework) = &rules.primary_framework
            && self.builds_against_framework(rules)
        {
            requirements.push(Dependency::bare(framework));
            requirements.extend(rules.framework_build_requires.iter().cloned());
        }
        requirements
    }

    /// What setuptools will ask for, where that is plain without asking it. `installed` has its release.
    pub fn expected_dynamic_requirements(
        &self,
        installed: &[LockedPackage],
    ) -> Option<Vec<Dependency>> {
        if !self.tree.uses_setuptools() || self.tree.mentions_setup_requires() {
            return None;
        }
        let mut packages = installed.iter();
        let setuptools = packages.find(|package| package.name.as_str() == "setuptools")?;
        // From 70.1 it makes wheels by itself.
        if setuptools.version >= Version::new([70, 1]) {
            return Some(Vec::new());
        }
        Some(vec!["wheel".parse().ok()?])
    }

    pub fn likely_dynamic_requirements(&self) -> Vec<Dependency> {
        let mut requirements = self.tree.setup_requires();
        requirements.extend(COMMON_DYNAMIC_REQUIREMENTS.into_iter().flat_map(str::parse));
        requirements
    }
}
