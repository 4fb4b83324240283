//! What a solution means for the installed packages that are not in it.

use uv_pep508::MarkerEnvironment;

use super::installed::Installed;
use crate::doctor::InstalledPackage;
use crate::model::{
    IndexName, PackageName, Requirement, Role, Rules, Warning, WarningCode, specifiers,
};
use crate::solve::{Pin, Solution};
use crate::text::regex;

pub struct Consequences<'a, 's> {
    rules: &'s Rules,
    markers: &'s MarkerEnvironment,
    installed: &'s Installed<'a>,
    solution: &'s Solution,
    /// The packages of which the solution has another build.
    pub replaced: Vec<&'a InstalledPackage>,
    /// Those that a new package would clash with, or that only a replaced one had a use for.
    pub removed: Vec<&'a InstalledPackage>,
    /// Those that stay, and are not in the solution.
    others: Vec<&'a InstalledPackage>,
}

pub fn is_new(pin: &Pin) -> bool {
    pin.build().index != IndexName::Installed
}

impl<'a, 's> Consequences<'a, 's> {
    pub fn new(
        rules: &'s Rules,
        markers: &'s MarkerEnvironment,
        installed: &'s Installed<'a>,
        solution: &'s Solution,
    ) -> Self {
        let mut this = Self {
            rules,
            markers,
            installed,
            solution,
            replaced: Vec::new(),
            removed: Vec::new(),
            others: Vec::new(),
        };
        for &package in installed.visible.values() {
            match solution.get(&package.name) {
                Some(pin) if is_new(pin) => this.replaced.push(package),
                Some(_) => {}
                None => this.others.push(package),
            }
        }
        // Each removal may leave another package without a use.
        while let Some(position) = this.others.iter().position(|other| this.must_go(other)) {
            let package = this.others.remove(position);
            this.removed.push(package);
        }
        this
    }

    fn must_go(&self, package: &InstalledPackage) -> bool {
        self.has_stand_in(&package.name)
            || (!self.is_required(&package.name)
                && (self.has_new_sibling(&package.name) || self.is_orphan(package)))
    }

    /// Does a framework that owns the same files take its place, as onnxruntime-gpu does for onnxruntime?
    fn has_stand_in(&self, name: &PackageName) -> bool {
        let sets = self.rules.stand_ins.iter().filter(|set| set.contains(name));
        let is_framework = |other: &PackageName| self.rules.for_package(other).is(Role::Framework);
        let sets = sets.filter(|set| set.iter().any(is_framework));
        sets.flatten()
            .any(|other| self.solution.get(other).is_some())
    }

    /// Is its build for another CUDA major coming, as nvidia-cudnn-cu12 is for nvidia-cudnn-cu13?
    fn has_new_sibling(&self, name: &PackageName) -> bool {
        let Some(stem) = without_cuda_major(name) else {
            return false;
        };
        let is_sibling = |pin: &Pin| {
            pin.name() != name && without_cuda_major(pin.name()).as_ref() == Some(&stem)
        };
        (self.rules.is_vendor(name) || self.rules.is_about_gpus(name))
            && self
                .solution
                .pins
                .iter()
                .any(|pin| is_new(pin) && is_sibling(pin))
    }

    fn is_orphan(&self, package: &InstalledPackage) -> bool {
        let mut leaving = self.replaced.iter().chain(&self.removed);
        let requires_it = |other: &&InstalledPackage| {
            let mut requires = other.requires.iter();
            requires.any(|requirement| requirement.name == package.name)
        };
        // Some wheels open NVIDIA's libraries without requiring them.
        let opens_it = |other: &&InstalledPackage| {
            let mut libraries = package.binaries.iter().map(|binary| binary.file_name());
            !self.is_library(&other.name)
                && libraries.any(|name| {
                    other.facts.links.contains(name) || other.facts.opens.contains(name)
                })
        };
        self.is_library(&package.name)
            && !package.is_condas()
            && leaving.any(requires_it)
            && !self.others.iter().any(opens_it)
    }

    fn is_library(&self, name: &PackageName) -> bool {
        self.rules.is_vendor(name) || self.rules.for_package(name).is(Role::Bundle)
    }

    fn is_required(&self, name: &PackageName) -> bool {
        let others = self.others.iter().filter(|other| other.name != *name);
        let mut requirements = others.flat_map(|other| self.requirements_of(other));
        requirements.any(|requirement| requirement.name == *name)
    }

    /// Nothing records which extras were installed. A GPU package's bring its libraries, so they count.
    fn requirements_of(
        &self,
        package: &'a InstalledPackage,
    ) -> impl Iterator<Item = &'a Requirement> {
        let extras_count = self.rules.for_package(&package.name).role.is_some();
        package.requires.iter().filter(move |requirement| {
            requirement.marker.evaluate(self.markers, &[])
                || (extras_count
                    && self.is_library(&requirement.name)
                    && self.installed.get(&requirement.name).is_some())
        })
    }

    /// The other packages that may not work beside the solution.
    pub fn disturbed(&self) -> Vec<&'a InstalledPackage> {
        let is_disturbed = |package: &&'a InstalledPackage| {
            let mut requirements = self.requirements_of(package);
            self.loses_framework(package)
                || requirements.any(|requirement| {
                    self.breaking(requirement).is_some() || self.has_new_sibling(&requirement.name)
                })
        };
        let others = self.others.iter().copied();
        others
            .filter(|package| !self.is_library(&package.name))
            .filter(is_disturbed)
            .collect()
    }

    fn breaking(&self, requirement: &Requirement) -> Option<&'s Pin> {
        let pin = self.solution.get(&requirement.name)?;
        (is_new(pin) && !specifiers(requirement).contains(&pin.build().version)).then_some(pin)
    }

    /// Was it compiled against a framework of which another build is coming?
    fn loses_framework(&self, package: &InstalledPackage) -> bool {
        let mut replaced = self.replaced.iter();
        replaced.any(|old| self.rules.is_primary_framework(&old.name))
            && (package.links_framework(self.rules)
                || self.rules.for_package(&package.name).is(Role::Companion))
    }

    /// For what stays, and may no longer work.
    pub fn warnings(&self) -> Vec<Warning> {
        let mut messages = Vec::new();
        for package in &self.others {
            let requires = package.requires.iter();
            for requirement in requires.filter(|one| one.marker.evaluate(self.markers, &[])) {
                if let Some(pin) = self.breaking(requirement) {
                    messages.push(format!(
                        "{} {} needs {}{}, and no release of it goes with {}",
                        package.name,
                        package.version,
                        requirement.name,
                        specifiers(requirement),
                        pin.build()
                    ));
                }
            }
        }
        for package in self.installed.visible.values() {
            let stays = self
                .solution
                .get(&package.name)
                .is_none_or(|pin| !is_new(pin))
                && self.removed.iter().all(|other| other.name != package.name);
            if stays && self.loses_framework(package) {
                messages.push(format!(
                    "{} {} was compiled against the framework that is replaced, and may have to be built again",
                    package.name, package.version
                ));
            }
        }
        let warning = |message| Warning::new(WarningCode::VersionConflict, message);
        messages.into_iter().map(warning).collect()
    }
}

/// `jax-plugin` for `jax-cuda12-plugin`. `None` for a name that has no CUDA version.
fn without_cuda_major(name: &PackageName) -> Option<String> {
    let version = regex!(r"-cu(da)?\d+x?\b").find(name.as_str())?;
    Some(name.as_str().replacen(version.as_str(), "", 1))
}
