//! What a target's environment is to hold, and whether a generation holds it already.

use std::collections::BTreeSet;

use super::current::{CheckedGeneration, is_same_wheel};
use super::digest::lock_digest;
use super::options::InstallOptions;
use super::preparer::Preparer;
use super::seed::{has_sound_pip, pip_name};
use super::tools::WantedTools;
use crate::build::BuildRequest;
use crate::env::{PackageIdentity, UserFiles};
use crate::error::Result;
use crate::model::{
    ExtraOrGroup, PackageName, PackageSelection, PythonRequest, PythonVersion, Sha256,
};
use crate::project::{LockedPackage, LockedTarget, Manifest};
use crate::python::{self, Interpreter};

pub struct WantedEnvironment {
    pub packages: Vec<WantedPackage>,
    pub tools: WantedTools,
    pub lock_digest: Sha256,
    pub python: PythonVersion,
    pub python_request: Option<PythonRequest>,
    pub compile_bytecode: bool,
    /// Whether it must hold nothing that the user added.
    pub exact: bool,
    pub reinstall: PackageSelection,
}

pub struct WantedPackage {
    pub locked: LockedPackage,
    pub identity: PackageIdentity,
}

impl WantedEnvironment {
    /// The packages of `target` with the `selected` extras and groups, and the project itself.
    pub fn new(
        preparer: &Preparer,
        manifest: &Manifest,
        options: &InstallOptions,
        target: &LockedTarget,
        selected: &BTreeSet<ExtraOrGroup>,
        request: &BuildRequest,
    ) -> Result<Self> {
        let mut packages = Vec::new();
        for locked in target
            .selected(selected)
            .cloned()
            .chain(manifest.own_package())
        {
            if options.no_project && manifest.name.as_ref() == Some(&locked.name) {
                continue;
            }
            let identity = preparer.identity(request, &locked)?;
            packages.push(WantedPackage { locked, identity });
        }
        Ok(Self {
            packages,
            tools: WantedTools::new(preparer.builder.toolbox(), manifest, target)?,
            lock_digest: lock_digest(target, selected),
            python: target.python,
            python_request: manifest.python(target.name.as_str()).cloned(),
            compile_bytecode: preparer.context.settings.compile_bytecode,
            exact: options.exact,
            reinstall: options.reinstall.clone(),
        })
    }

    pub fn has(&self, name: &PackageName) -> bool {
        self.packages
            .iter()
            .any(|package| package.identity.name == *name)
    }

    pub fn user_files(&self) -> UserFiles {
        if self.exact {
            UserFiles::Drop
        } else {
            UserFiles::Keep
        }
    }

    /// Has the user asked for any of its packages to be installed again?
    pub fn reinstalls_any(&self) -> bool {
        let mut names = self.packages.iter().map(|package| &package.identity.name);
        self.reinstall.contains(&pip_name()) || names.any(|name| self.reinstall.contains(name))
    }

    pub fn accepts_python(&self, found: PythonVersion) -> bool {
        python::serves(found, self.python, self.python_request.as_ref())
    }

    /// Can packages be taken over from this generation? They can if its Python has the same minor.
    pub fn can_reuse(&self, old: &CheckedGeneration) -> bool {
        old.generation.state.python.version.minor == self.python.minor
    }

    /// The packages that must come from the store, since `old` cannot supply them.
    pub fn missing_from(&self, old: Option<&CheckedGeneration>) -> Vec<&LockedPackage> {
        self.packages
            .iter()
            .filter(|package| !old.is_some_and(|old| self.is_supplied_by(old, package)))
            .map(|package| &package.locked)
            .collect()
    }

    pub fn is_supplied_by(&self, old: &CheckedGeneration, package: &WantedPackage) -> bool {
        self.can_reuse(old)
            && !self.reinstall.contains(&package.identity.name)
            && old.can_supply(&package.identity)
    }

    pub fn is_met_by(&self, checked: &CheckedGeneration) -> bool {
        let state = &checked.generation.state;
        let serves = |python: &Interpreter| self.accepts_python(python.version);
        checked.generation.is_in_place()
            && self.can_reuse(checked)
            && checked.python.as_ref().is_some_and(serves)
            && (state.compiled || !self.compile_bytecode)
            && state.locked == self.lock_digest
            && checked.setup == self.tools.setup
            && checked.setup.has_whole_tools()
            && self.packages_match(checked)
    }

    fn packages_match(&self, checked: &CheckedGeneration) -> bool {
        let user_packages = checked.generation.user_packages();
        if self.exact && !user_packages.is_empty() {
            return false;
        }
        let locked: Vec<_> = checked
            .packages()
            .filter(|package| !package.identity.seed)
            .collect();
        let is_wanted = |identity| {
            self.packages
                .iter()
                .any(|wanted| is_same_wheel(&wanted.identity, identity))
        };
        locked.len() == self.packages.len()
            && locked
                .iter()
                .all(|package| package.is_intact && is_wanted(package.identity))
            && (self.has(&pip_name()) || has_sound_pip(checked, &user_packages))
    }
}
