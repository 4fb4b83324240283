//! Deciding what one target's environment takes to match the lock: nothing, another target's
//! generation, or a new one.

use std::collections::BTreeSet;

use super::changes::compare;
use super::cost::estimate_cost;
use super::current::CheckedGeneration;
use super::generation::GenerationBuilder;
use super::options::InstallOptions;
use super::preparer::Preparer;
use super::report::InstallReport;
use super::wanted::WantedEnvironment;
use crate::build::BuildRequest;
use crate::context::Context;
use crate::env::{Environments, Generation};
use crate::error::Result;
use crate::model::{Dependency, ExtraOrGroup};
use crate::project::{LockedTarget, Manifest};
use crate::resolver::locked_preferences;

/// Installs `target` with the `selected` extras and groups.
pub fn sync_target(
    preparer: &Preparer,
    manifest: &Manifest,
    options: &InstallOptions,
    target: &LockedTarget,
    selected: &BTreeSet<ExtraOrGroup>,
) -> Result<InstallReport> {
    let name = target.name.as_str();
    let request = BuildRequest {
        target: &target.target(),
        policy: &manifest.policy(name),
        preferences: &locked_preferences(preparer.rules, &target.packages),
        framework_origin: framework_origin(preparer, target),
        stack: Default::default(),
    };
    let sync = TargetSync {
        context: preparer.context,
        preparer,
        environments: preparer.context.environments(manifest.root()),
        target_name: name,
        selected,
        wanted: WantedEnvironment::new(preparer, manifest, options, target, selected, &request)?,
        request,
    };
    if options.dry_run {
        sync.dry_run()
    } else {
        sync.run()
    }
}

fn framework_origin(preparer: &Preparer, target: &LockedTarget) -> Option<Dependency> {
    let framework = target.get(preparer.rules.primary_framework.as_ref()?)?;
    Some(Dependency {
        origin: Some(
            preparer
                .locator
                .with_credentials(framework.source.as_ref()?),
        ),
        ..Dependency::bare(&framework.name)
    })
}

struct TargetSync<'a> {
    context: &'a Context,
    preparer: &'a Preparer<'a>,
    environments: Environments,
    target_name: &'a str,
    selected: &'a BTreeSet<ExtraOrGroup>,
    request: BuildRequest<'a>,
    wanted: WantedEnvironment,
}

impl TargetSync<'_> {
    fn dry_run(&self) -> Result<InstallReport> {
        let old = CheckedGeneration::current(&self.environments, self.target_name);
        let mut missing = Vec::new();
        if !self.is_up_to_date(old.as_ref()) {
            missing = self.wanted.missing_from(old.as_ref());
        }
        let folder = &self.environments.folder;
        let cost = estimate_cost(self.context, &self.preparer.locator, &missing, folder)?;
        Ok(InstallReport {
            cost: Some(cost),
            ..self.report(old.as_ref())
        })
    }

    fn run(&self) -> Result<InstallReport> {
        let mut old = CheckedGeneration::current(&self.environments, self.target_name);
        if self.is_up_to_date(old.as_ref()) {
            return Ok(self.report(old.as_ref()));
        }

        let _lease = self.environments.lease(|| {
            let message = "Waiting for another gpuenv, which is installing in this project";
            self.context.progress.note(message);
        })?;
        self.environments.remove_unused_generations();

        // Whoever had the lease may have done the work.
        let current = self
            .environments
            .current(self.target_name)
            .map(|current| current.path);
        if current.as_ref() != old.as_ref().map(|old| &old.generation.path) {
            old = CheckedGeneration::current(&self.environments, self.target_name);
        }
        let mut report = self.report(old.as_ref());
        if self.is_up_to_date(old.as_ref()) {
            return Ok(report);
        }
        if report.kept.is_empty()
            && let Some((other, generation)) = self.identical_environment()
        {
            self.environments
                .make_current(self.target_name, &generation.path)?;
            report.shares = Some(other);
            return Ok(report);
        }
        let builder = GenerationBuilder {
            context: self.context,
            preparer: self.preparer,
            environments: &self.environments,
            target_name: self.target_name,
            selected: self.selected,
            request: &self.request,
            wanted: &self.wanted,
        };
        builder.replace(old.as_ref(), &mut report)?;
        Ok(report)
    }

    fn is_up_to_date(&self, old: Option<&CheckedGeneration>) -> bool {
        old.is_some_and(|old| self.wanted.is_met_by(old))
    }

    fn report(&self, old: Option<&CheckedGeneration>) -> InstallReport {
        InstallReport {
            target: self.target_name.to_owned(),
            environment: self.environments.link(self.target_name),
            ..compare(old, &self.wanted)
        }
    }

    /// Another target, and its generation, if that has just what this one wants.
    fn identical_environment(&self) -> Option<(String, Generation)> {
        for other in self.environments.targets() {
            if other != self.target_name
                && let Some(generation) = self.environments.hold(&other)
                && generation.state.locked == self.wanted.lock_digest
            {
                let checked = CheckedGeneration::new(generation);
                if self.wanted.is_met_by(&checked) {
                    return Some((other, checked.generation));
                }
            }
        }
        None
    }
}
