//! The libraries that an environment has, and the loader that would look for them.

use std::collections::HashMap;
use std::path::Path;

use crate::disk;
use crate::doctor::check_context::CheckContext;
use crate::doctor::environment::Environment;
use crate::doctor::loader::{Loader, Lookups};
use crate::doctor::package::InstalledPackage;
use crate::model::{is_shared_library, library_stem};

/// A library that the environment has.
pub struct OwnLibrary<'a> {
    pub package: &'a InstalledPackage,
    pub path: &'a Path,
}

pub struct LibrarySearch<'a> {
    pub context: &'a CheckContext<'a>,
    pub environment: &'a Environment,
    pub loader: Loader,
    /// By file name.
    pub own: HashMap<&'a str, OwnLibrary<'a>>,
}

impl<'a> LibrarySearch<'a> {
    pub fn new(context: &'a CheckContext<'a>, environment: &'a Environment) -> Self {
        let mut own = HashMap::new();
        for package in context.importable_packages() {
            for path in &package.files {
                let name = disk::file_name(path);
                if is_shared_library(name) && path.exists() {
                    own.insert(name, OwnLibrary { package, path });
                }
            }
        }
        Self {
            context,
            environment,
            loader: Loader::new(
                &context.variables.library_path,
                environment.program.as_deref(),
            ),
            own,
        }
    }

    /// A package that finds NVIDIA's wheels still leaves what those link to the loader.
    pub fn load_own_copies(&self, package: &InstalledPackage, lookups: &mut Lookups) {
        let rules = self.context.rules;
        let loading = rules
            .libraries
            .loading_rules(&package.name, &package.version);
        let Some(loading) = loading.filter(|loading| loading.finds_own) else {
            return;
        };
        for stem in loading.needs.iter().flatten() {
            for (name, own) in &self.own {
                if library_stem(name) == stem {
                    let follow = |name: &str| rules.is_toolkit_library(name);
                    self.loader.load(own.path, lookups, follow);
                }
            }
        }
    }
}
