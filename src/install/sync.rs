//! Deciding what one target's environment takes to match the lock: nothing, another target's
//! generation, or a new one.

use std::collections::BTreeSet;
use std::path::Path;

use super::changes::compare;
use super::cost::estimate_cost;
use super::current::CheckedGeneration;
use super::generation::GenerationBuilder;
use super::options::InstallOptions;
use super::preparer::Preparer;
use super::report::InstallReport;
use super::swap::Swap;
use super::wanted::WantedEnvironment;
use crate::build::BuildRequest;
use crate::context::Context;
use crate::disk::Lease;
use crate::env::{self, Activation, Environments, OldGeneration, Retirer};
use crate::error::Result;
use crate::lock_check::SwapCheck;
use crate::model::{Dependency, ExtraOrGroup};
use crate::project::{LockedTarget, Manifest};
use crate::python;
use crate::resolver::{Resolved, locked_preferences};

/// Installs `target` with the `selected` extras and groups.
pub fn sync_target(
    preparer: &Preparer,
    manifest: &Manifest,
    options: &InstallOptions,
    resolved: &Resolved,
    target: &LockedTarget,
    selected: &BTreeSet<ExtraOrGroup>,
) -> Result<InstallReport> {
    let name = target.name.as_str();
    let request = BuildRequest {
        target: &target.target(),
        policy: &manifest.policy(name),
        preferences: &locked_preferences(preparer.rules, &target.packages),
        framework_origin: framework_origin(preparer, target),
        tools: &target.tools,
        build_tools: &target.build_tools,
        stack: Default::default(),
    };
    let sync = TargetSync {
        context: preparer.context,
        preparer,
        environments: preparer.context.environments(manifest.lock_folder()),
        cache: preparer.context.cache()?,
        resolved,
        lock_check: SwapCheck {
            context: preparer.context,
            manifest,
            options,
            target,
        },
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
        origin: Some(framework.source.clone()?),
        ..Dependency::bare(&framework.name)
    })
}

struct TargetSync<'a> {
    context: &'a Context,
    preparer: &'a Preparer<'a>,
    environments: Environments,
    cache: &'a Path,
    resolved: &'a Resolved,
    lock_check: SwapCheck<'a>,
    target_name: &'a str,
    selected: &'a BTreeSet<ExtraOrGroup>,
    request: BuildRequest<'a>,
    wanted: WantedEnvironment,
}

impl TargetSync<'_> {
    fn dry_run(&self) -> Result<InstallReport> {
        let old = self.current();
        let mut missing = Vec::new();
        if !old.as_ref().is_some_and(|old| self.is_up_to_date(old)) {
            missing = self.wanted.missing_from(old.as_ref());
        }
        let folder = &self.environments.folder;
        let mut cost = estimate_cost(self.context, &self.preparer.locator, &missing, folder)?;
        let tools = &self.wanted.tools;
        if !tools.setup.has_whole_tools() {
            cost.add_tools(
                &self.preparer.builder.toolbox().uncached(&tools.locked)?,
                &tools.locked,
            );
        }
        let predecessor = env::predecessor(&self.environments, self.target_name);
        Ok(InstallReport {
            cost: Some(cost),
            ..self.report(old.as_ref(), predecessor.as_ref())
        })
    }

    fn run(&self) -> Result<InstallReport> {
        if env::has_copies(&self.environments) {
            env::adopt_copies(&self.environments, self.target_name, &self.lease()?)?;
        }
        let mut old = self.current();
        if let Some(report) = self.keep_if_up_to_date(old.as_ref()) {
            return Ok(report);
        }

        let lease = self.lease()?;
        // Whoever had the lease may have done the work.
        let current = self.environments.current_path(self.target_name);
        if old.as_ref().map(|old| &old.generation.path) != current.as_ref() {
            old = self.current();
        }
        match self.keep_if_up_to_date(old.as_ref()) {
            Some(report) => Ok(report),
            None => self.update(old.as_ref(), &lease),
        }
    }

    fn update(&self, old: Option<&CheckedGeneration>, lease: &Lease) -> Result<InstallReport> {
        let swap = Swap::begin(&self.environments, self.target_name, self.resolved, lease)?;
        let retirer = Retirer::new(&self.environments, Some(self.cache));
        retirer.make_room(lease);

        let predecessor = env::predecessor(&self.environments, self.target_name);
        let mut report = self.report(old, predecessor.as_ref());
        if self.share(predecessor.as_ref(), &swap, &mut report)? {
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
            predecessor: predecessor.as_ref(),
            lock_check: self.lock_check,
            swap: &swap,
            retirer: &retirer,
        };
        builder.replace(old, &mut report)?;
        Ok(report)
    }

    fn lease(&self) -> Result<Lease> {
        self.environments.lease(&*self.context.progress)
    }

    fn current(&self) -> Option<CheckedGeneration> {
        CheckedGeneration::current(&self.environments, self.target_name, self.cache)
    }

    fn is_up_to_date(&self, old: &CheckedGeneration) -> bool {
        !self.wanted.reinstalls_any() && self.wanted.is_met_by(old)
    }

    fn keep_if_up_to_date(&self, old: Option<&CheckedGeneration>) -> Option<InstallReport> {
        let old = old.filter(|old| self.is_up_to_date(old))?;
        self.refresh(old);
        Some(self.report(Some(old), Some(&OldGeneration::from(&old.generation))))
    }

    /// Gives a generation that an earlier gpuenv may have made what a new one would have.
    fn refresh(&self, checked: &CheckedGeneration) {
        let generation = &checked.generation;
        let activation = Activation {
            generation: &generation.path,
            known_as: &self.environments.link(self.target_name),
            project: self.environments.project(),
            setup: &checked.setup,
            site: &generation.site(),
        };
        // One who may only read the environment can still use it.
        let _ = activation.refresh();
        let _ = checked.restore_hook(self.preparer.rules);
        python::adapt_standalone(&generation.state.python);
    }

    fn report(
        &self,
        old: Option<&CheckedGeneration>,
        predecessor: Option<&OldGeneration>,
    ) -> InstallReport {
        InstallReport {
            target: self.target_name.to_owned(),
            environment: self.environments.link(self.target_name),
            ..compare(old, predecessor, &self.wanted)
        }
    }

    /// Takes another target's generation, if one has what this one wants and all the user's files.
    fn share(
        &self,
        predecessor: Option<&OldGeneration>,
        swap: &Swap,
        report: &mut InstallReport,
    ) -> Result<bool> {
        for other in self.environments.targets() {
            let Some(checked) = self.identical_generation(&other) else {
                continue;
            };
            let generation = &checked.generation;
            let user_files = self.wanted.user_files();
            let mut handover = None;
            if let Some(predecessor) = predecessor {
                handover = env::carry_nothing(predecessor, &generation.state, user_files)?;
                if handover.is_none() {
                    continue;
                }
            }
            report.warnings.extend(swap.to(&generation.path, handover)?);
            self.refresh(&checked);
            report.shares = Some(other);
            return Ok(true);
        }
        Ok(false)
    }

    fn identical_generation(&self, other: &str) -> Option<CheckedGeneration> {
        if other == self.target_name {
            return None;
        }
        let generation = self.environments.hold(other)?;
        let is_fresh_enough = !self.wanted.reinstalls_any() || generation.is_from_this_process();
        if generation.state.locked != self.wanted.lock_digest || !is_fresh_enough {
            return None;
        }
        let checked = CheckedGeneration::new(generation, self.cache);
        self.wanted.is_met_by(&checked).then_some(checked)
    }
}
