//! The packages that an environment has, as the solver is to see them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use uv_pep508::VersionOrUrl;

use crate::catalog::Catalog;
use crate::disk;
use crate::doctor::InstalledPackage;
use crate::error::Result;
use crate::model::{
    Build, BuildInfo, File, IndexName, Metadata, PackageName, Rules, breaks_if_overwritten,
    is_shared_library,
};
use crate::resolver::InstalledBuild;

pub struct Installed<'a> {
    /// Those that Python would import.
    pub visible: BTreeMap<&'a PackageName, &'a InstalledPackage>,
    /// Those that must be installed again if they are needed.
    damaged: HashSet<&'a PackageName>,
}

impl<'a> Installed<'a> {
    pub fn new(packages: &'a [InstalledPackage], rules: &Rules) -> Self {
        let visible = || packages.iter().filter(|package| !package.is_hidden);
        let mut damaged = HashSet::new();
        let mut owners = HashMap::new();
        for package in visible() {
            let name = &package.name;
            if package.metadata_error.is_some() {
                damaged.insert(name);
            }
            let files = package.files.iter();
            for file in files.filter(|file| is_shared_library(disk::file_name(file))) {
                if !file.exists() {
                    damaged.insert(name);
                }
                // One of the two has overwritten the other's, and nothing says which.
                if breaks_if_overwritten(rules, name, disk::file_name(file))
                    && let Some(other) = owners.insert(file, name)
                    && other != name
                {
                    damaged.extend([name, other]);
                }
            }
        }
        Self {
            visible: visible().map(|package| (&package.name, package)).collect(),
            damaged,
        }
    }

    pub fn get(&self, name: &PackageName) -> Option<&'a InstalledPackage> {
        self.visible.get(name).copied()
    }

    pub fn whole(&self) -> impl Iterator<Item = &'a InstalledPackage> {
        let packages = self.visible.values().copied();
        packages.filter(|package| !self.damaged.contains(&package.name))
    }
}

/// A name for the wheel that it stands for. It is installed, so it suits the Python.
pub fn wheel_name(package: &InstalledPackage) -> String {
    let name = package.name.as_dist_info_name();
    format!("{name}-{}-py3-none-any.whl", package.version)
}

pub fn as_build(package: &InstalledPackage, catalog: &Catalog) -> Result<InstalledBuild> {
    let rules = catalog.rules()?;
    let mut facts = package.facts.clone();
    catalog.interpret(&package.name, &mut facts)?;
    // conda's builds and a container's own take their CUDA libraries from elsewhere than wheels.
    if package.is_condas() || package.origin.is_some() {
        facts.links.retain(|name| !rules.is_toolkit_library(name));
        facts.opens.clear();
    }
    let mut requires = package.requires.clone();
    for requirement in &mut requires {
        if let Some(VersionOrUrl::Url(_)) = requirement.version_or_url {
            requirement.version_or_url = None;
        }
    }
    let build = Build {
        name: package.name.clone(),
        version: package.version.clone(),
        index: IndexName::Installed,
        files: vec![Arc::new(File::unlocated(&wheel_name(package)))],
    };
    Ok(InstalledBuild {
        info: BuildInfo {
            build: Arc::new(build),
            facts: Arc::new(facts),
            in_catalog: false,
        },
        metadata: Arc::new(Metadata {
            requires,
            ..Metadata::default()
        }),
        is_only_choice: false,
    })
}
