//! The task as the solver reads it: which requirements hold on the target, and which candidate
//! list serves each.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use super::bounds::Bounds;
use super::extras::{Extras, ExtrasCache};
use super::filter::RequirementFilter;
use super::list_name::ListName;
use super::source::CandidateSource;
use super::task::{SolveMode, SolverTask};
use crate::error::Result;
use crate::model::{
    AskedBy, ExtraName, Family, KernelWeight, Metadata, PackageName, Requirement, Role, Rules,
    VersionSpecifiers, is_pinned, specifiers,
};

pub struct Problem<'a> {
    pub task: &'a SolverTask,
    pub rules: &'a Rules,
    pub source: &'a dyn CandidateSource,
    pub bounds: Bounds<'a>,
    pub filter: RequirementFilter,
    /// The families whose names mean their plain packages, as a last resort.
    pub plain_families: BTreeSet<PackageName>,
    extras: RefCell<ExtrasCache>,
    /// For a package that is not to be installed, the one that is installed in its place.
    stand_ins: RefCell<BTreeMap<PackageName, PackageName>>,
}

impl<'a> Problem<'a> {
    pub fn new(
        task: &'a SolverTask,
        rules: &'a Rules,
        source: &'a dyn CandidateSource,
    ) -> Result<Self> {
        let mut problem = Self {
            task,
            rules,
            source,
            bounds: Bounds::new(task, rules),
            filter: RequirementFilter::new(&task.target, &task.policy)?,
            plain_families: BTreeSet::new(),
            extras: RefCell::default(),
            stand_ins: RefCell::default(),
        };
        for family in rules.families.keys() {
            if let Some(chosen) = problem.chosen_in_place_of(family) {
                let stand_ins = problem.stand_ins.get_mut();
                stand_ins.insert(family.clone(), chosen.clone());
            }
        }
        Ok(problem)
    }

    /// The package that the manifest asks for in place of a family, such as tensorflow-cpu. The
    /// family would otherwise stand in for it.
    fn chosen_in_place_of(&self, family: &PackageName) -> Option<&'a PackageName> {
        if self.is_direct_dependency(family) || self.source.is_direct(family) {
            return None;
        }
        let sets = self.rules.stand_ins.iter();
        let mut later = sets.flat_map(|set| set.iter().skip_while(|name| *name != family));
        later.find(|name| self.is_direct_dependency(name))
    }

    pub fn is_replaced_by_choice(&self, name: &PackageName) -> bool {
        self.rules.families.contains_key(name) && self.chosen_in_place_of(name).is_some()
    }

    /// Does the project itself require this name, on the target?
    pub fn is_direct_dependency(&self, name: &PackageName) -> bool {
        let roots = self.bounds.roots.on(name);
        roots.iter().any(|root| self.filter.holds(root))
    }

    pub fn kernel_weight(&self, name: &PackageName) -> KernelWeight {
        let asked_by = if self.is_direct_dependency(name) {
            AskedBy::Project
        } else {
            AskedBy::Dependency
        };
        KernelWeight::of(self.rules, &self.task.policy.assume_runs, name, asked_by)
    }

    pub fn extras(&self, metadata: &Arc<Metadata>) -> Rc<Extras> {
        self.extras.borrow_mut().get(metadata)
    }

    /// What a package requires on the target. With `extra`, only what the extra adds.
    pub fn requirements_of(
        &self,
        name: &PackageName,
        metadata: &Arc<Metadata>,
        extra: Option<&ExtraName>,
    ) -> Vec<Requirement> {
        let Some(extra) = extra else {
            return self.applicable(Some(name), &metadata.requires);
        };
        let extras = self.extras(metadata);
        let added = extras
            .requirements(extra)
            .filter(|requirement| self.filter.is_added_by(requirement, extra));
        self.filter
            .apply(Some(name), added, |name| self.overrides_for(name))
    }

    /// Those of `parent`'s requirements that hold on the target, after `exclude` and `overrides`.
    /// The project has no `parent`.
    pub fn applicable<'r>(
        &self,
        parent: Option<&PackageName>,
        requirements: impl IntoIterator<Item = &'r Requirement>,
    ) -> Vec<Requirement> {
        let requirements = requirements.into_iter();
        let holding = requirements.filter(|other| self.filter.holds(other));
        let mut applicable = self
            .filter
            .apply(parent, holding, |name| self.overrides_for(name));
        // A folder or a checkout often repeats the project's pins.
        if !self.task.relaxed.is_empty()
            && parent.is_none_or(|parent| self.source.is_direct(parent))
        {
            for requirement in &mut applicable {
                if self.task.relaxed.contains_key(&requirement.name) {
                    requirement.version_or_url = None;
                }
            }
        }
        applicable
    }

    /// The overrides on `name`, else those on its stand-in, else those on its family.
    fn overrides_for(&self, name: &PackageName) -> Option<Vec<Requirement>> {
        if let Some(overrides) = self.filter.overrides_on(name) {
            return Some(overrides);
        }
        if let Some(stand_in) = self.stand_in(name) {
            return self.overrides_for(&stand_in);
        }
        let family = self.bounds.family_of(name)?;
        let mut overrides = self.filter.overrides_on(family)?;
        // One that drops the family's name, or points it elsewhere, says nothing of the members.
        if overrides.is_empty() || self.source.is_direct(family) {
            return None;
        }
        for other in &mut overrides {
            other.name = name.clone();
        }
        Some(overrides)
    }

    /// The manifest's constraints that name a package, and hold on the target.
    pub fn constraints_on(&self, name: &PackageName) -> impl Iterator<Item = &'a Requirement> {
        let constraints = self.bounds.constraints.on(name).iter().copied();
        constraints.filter(|constraint| self.filter.holds(constraint))
    }

    /// The constraints for a requirement on `name`: those on it, on its stand-in and on its family.
    pub fn constraints_for(&self, name: &PackageName) -> Vec<&'a Requirement> {
        let stand_in = self.stand_in(name);
        let names = [Some(name), stand_in.as_ref(), self.bounds.family_of(name)];
        let names = names.into_iter().flatten();
        names.flat_map(|name| self.constraints_on(name)).collect()
    }

    /// The manifest's `==` pins on a package or on its family, whatever their markers say.
    pub fn pins_on(&self, name: &PackageName) -> Vec<VersionSpecifiers> {
        let Bounds {
            roots,
            constraints,
            overrides,
            ..
        } = &self.bounds;
        let names = [Some(name), self.bounds.family_of(name)];
        names
            .into_iter()
            .flatten()
            .flat_map(|name| [roots.on(name), constraints.on(name), overrides.on(name)])
            .flatten()
            .filter(|requirement| is_pinned(requirement))
            .map(|requirement| specifiers(requirement))
            .collect()
    }

    /// Does `no-binary` name this package, or one that it stands in for?
    pub fn must_build(&self, name: &PackageName) -> bool {
        let no_binary = &self.task.policy.no_binary;
        let stand_ins = self.stand_ins.borrow();
        no_binary.contains(name)
            || stand_ins
                .iter()
                .any(|(replaced, stand_in)| stand_in == name && no_binary.contains(replaced))
    }

    fn stand_in(&self, name: &PackageName) -> Option<PackageName> {
        self.stand_ins.borrow().get(name).cloned()
    }

    /// The list that serves `parent`'s requirement on `name`: its family's, its stand-in's, or its
    /// own.
    pub fn list_for(&self, parent: Option<&PackageName>, name: &PackageName) -> ListName {
        if let Some(family) = self.rules.families.get(name)
            && self.means_family(parent, name, family)
        {
            return ListName::family(name);
        }
        ListName::package(self.stand_ins.borrow().get(name).unwrap_or(name))
    }

    /// Does `name` mean "the build for my GPU" here, and not the package of that name?
    fn means_family(
        &self,
        parent: Option<&PackageName>,
        name: &PackageName,
        family: &Family,
    ) -> bool {
        if let Some(parent) = parent {
            let is_member = family
                .members
                .iter()
                .any(|member| member.package == *parent);
            // A framework has GPU code of its own, and uses another only as a library.
            let is_helper = family.runs_on_cpu && self.is_framework_or_like_one(parent);
            if !family.transitive || is_member || is_helper {
                return false;
            }
        }
        let task = self.task;
        let is_chosen_by_extra = self
            .bounds
            .roots
            .on(name)
            .iter()
            .flat_map(|root| &root.extras)
            .any(|extra| family.extras.contains(extra));
        let plain_package_serves = task.target.hardware.is_cpu()
            && family.runs_on_cpu
            && (task.mode != SolveMode::GpuUnknown || family.needs_no_gpu);
        !is_chosen_by_extra
            && !task.policy.no_binary.contains(name)
            && !self.source.is_direct(name)
            && !plain_package_serves
            && !self.plain_families.contains(name)
            && !self.is_replaced_by_choice(name)
    }

    /// Is this a framework, or a package with the same files as one?
    fn is_framework_or_like_one(&self, name: &PackageName) -> bool {
        let sets = self.rules.stand_ins.iter();
        let alike = sets.filter(|set| set.contains(name)).flatten();
        let mut names = alike.chain([name]);
        names.any(|other| self.rules.for_package(other).is(Role::Framework))
    }

    /// Is this a framework, or a package that is compiled against one?
    pub fn is_gpu_package(&self, name: &PackageName) -> bool {
        matches!(
            self.rules.for_package(name).role,
            Some(Role::Framework | Role::Companion | Role::Extension)
        )
    }

    /// What a framework depends on has no bearing on what the hardware holds back.
    pub fn skips_metadata(&self, name: &PackageName) -> bool {
        self.task.ignores_hardware() && self.rules.for_package(name).is(Role::Framework)
    }

    /// Each replaced package, with the one that stands in for it.
    pub fn stand_ins(&self) -> BTreeMap<PackageName, PackageName> {
        self.stand_ins.borrow().clone()
    }

    /// Where several installed packages own the same files, lets the catalog's first choice stand
    /// in for the rest. Returns whether a package was newly replaced.
    pub fn add_stand_ins(&self, is_installed: impl Fn(&PackageName) -> bool) -> bool {
        let mut stand_ins = self.stand_ins.borrow_mut();
        let count_before = stand_ins.len();
        for names in &self.rules.stand_ins {
            let mut installed = names.iter().filter(|name| is_installed(name));
            if let Some(first) = installed.next() {
                for other in installed {
                    stand_ins.insert(other.clone(), first.clone());
                }
            }
        }
        stand_ins.len() > count_before
    }
}
