//! Drops the imported dependencies that others of them make needless.

use std::collections::BTreeSet;

use super::note::Note;
use super::rules::ImportRules;
use super::settings::DraftSettings;
use crate::model::{Dependency, Role, Rules, are_disjoint, is_pinned};

pub struct DependencyFilter<'a> {
    pub rules: &'a Rules,
    pub import_rules: &'a ImportRules,
    pub settings: &'a mut DraftSettings,
    pub notes: Vec<Note>,
}

impl DependencyFilter<'_> {
    /// pip installs two packages with the same files over each other, in any releases. gpuenv installs
    /// one for both, and so the other's bounds cannot hold if they rule that one out.
    pub fn drop_overwritten(&mut self) {
        for names in &self.rules.stand_ins {
            let dependencies = &self.settings.dependencies;
            let mut listed = names
                .iter()
                .filter_map(|name| dependencies.iter().find(|other| other.name() == name));
            let Some(kept) = listed.next().cloned() else {
                continue;
            };
            let conflicts = |other: &&Dependency| {
                are_disjoint(&other.requirement, &kept.requirement)
                    && !other
                        .requirement
                        .marker
                        .is_disjoint(kept.requirement.marker)
            };
            let dropped: Vec<_> = listed.filter(conflicts).cloned().collect();
            for dependency in dropped {
                self.settings
                    .dependencies
                    .retain(|other| *other != dependency);
                self.notes.push(Note::SameFiles {
                    dropped: Box::new(dependency),
                    kept: Box::new(kept.clone()),
                });
            }
        }
    }

    /// Drops the pinned CUDA libraries that `pip freeze` lists beside a framework. They suit the
    /// author's build of it, and the build that gpuenv chooses brings its own.
    pub fn drop_framework_libraries(&mut self) {
        let has_framework = self.settings.dependencies.iter().any(|dependency| {
            self.brings_libraries(dependency) && !self.is_pinned_library(dependency)
        });
        if !has_framework {
            return;
        }
        let all = self
            .settings
            .dependencies
            .iter()
            .chain(&self.settings.constraints);
        let dropped: BTreeSet<_> = all
            .filter(|dependency| self.is_pinned_library(dependency))
            .map(|dependency| dependency.name().clone())
            .collect();
        let is_kept = |dependency: &Dependency| !dropped.contains(dependency.name());
        self.settings.dependencies.retain(is_kept);
        self.settings.constraints.retain(is_kept);
        if !dropped.is_empty() {
            self.notes.push(Note::FrameworkLibraries(dropped));
        }
    }

    fn brings_libraries(&self, dependency: &Dependency) -> bool {
        let name = dependency.name();
        let role = self.rules.for_package(name).role;
        self.rules.families.contains_key(name) || role.is_some_and(|role| role != Role::Library)
    }

    fn is_pinned_library(&self, dependency: &Dependency) -> bool {
        let name = dependency.name();
        is_pinned(&dependency.requirement)
            && (self.rules.for_package(name).is(Role::Library)
                || self.import_rules.is_brought_by_framework(name))
    }
}
