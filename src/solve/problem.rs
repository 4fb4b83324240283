//! The task as the solver reads it: which requirements hold on the target, and which candidate
//! list serves each.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::slice;

use uv_pep508::MarkerEnvironment;

use super::node::ListName;
use super::source::CandidateSource;
use super::task::{SolveMode, SolverTask};
use crate::error::Result;
use crate::model::{ExtraName, Family, PackageName, Requirement, Role, Rules};

pub struct Problem<'a> {
    pub task: &'a SolverTask,
    pub rules: &'a Rules,
    pub source: &'a dyn CandidateSource,
    markers: MarkerEnvironment,
    /// For a package that is not to be installed, the one that is installed in its place.
    stand_ins: RefCell<BTreeMap<PackageName, PackageName>>,
}

impl<'a> Problem<'a> {
    pub fn new(
        task: &'a SolverTask,
        rules: &'a Rules,
        source: &'a dyn CandidateSource,
    ) -> Result<Self> {
        Ok(Self {
            task,
            rules,
            source,
            markers: task.target.markers()?,
            stand_ins: RefCell::default(),
        })
    }

    /// Those of `parent`'s requirements that hold on the target, after `exclude` and `overrides`.
    /// With `extra`, only those that the extra adds. The project has no `parent`.
    pub fn applicable<'r>(
        &self,
        parent: Option<&PackageName>,
        requirements: impl IntoIterator<Item = &'r Requirement>,
        extra: Option<&ExtraName>,
    ) -> Vec<Requirement> {
        let mut applicable = Vec::new();
        for requirement in requirements {
            let applies = match extra {
                Some(extra) => self.is_added_by(requirement, extra),
                None => self.holds(requirement),
            };
            if !applies || self.task.policy.exclude.contains(&requirement.name) {
                continue;
            }
            // A package that asks for its own extras is not overridden.
            if parent == Some(&requirement.name) || !self.is_overridden(&requirement.name) {
                applicable.push(requirement.clone());
            } else {
                applicable.extend(self.overrides_for(requirement));
            }
        }
        applicable
    }

    fn holds(&self, requirement: &Requirement) -> bool {
        requirement.marker.evaluate(&self.markers, &[])
    }

    fn is_added_by(&self, requirement: &Requirement, extra: &ExtraName) -> bool {
        let extras = slice::from_ref(extra);
        requirement.marker.evaluate(&self.markers, extras) && !self.holds(requirement)
    }

    fn is_overridden(&self, name: &PackageName) -> bool {
        let overrides = &self.task.policy.overrides;
        overrides.iter().any(|other| other.name == *name)
    }

    /// What replaces a requirement. Its extras are kept.
    fn overrides_for(&self, requirement: &Requirement) -> impl Iterator<Item = Requirement> {
        let overrides = self.task.policy.overrides.iter();
        overrides
            .filter(|other| other.name == requirement.name && self.holds(other))
            .map(|other| {
                let extras = requirement.extras.iter().chain(&other.extras);
                Requirement {
                    extras: extras.cloned().collect(),
                    ..other.clone()
                }
            })
    }

    /// The manifest's constraints on a package that hold on the target.
    pub fn constraints_on(&self, name: &PackageName) -> impl Iterator<Item = &Requirement> {
        let constraints = self.task.policy.constraints.iter();
        constraints.filter(move |constraint| constraint.name == *name && self.holds(constraint))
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
            if !family.transitive || is_member {
                return false;
            }
        }
        let task = self.task;
        let is_chosen_by_extra = task
            .roots_on(name)
            .flat_map(|root| &root.extras)
            .any(|extra| family.extras.contains(extra));
        let plain_package_serves = task.target.hardware.is_cpu()
            && family.runs_on_cpu
            && task.mode != SolveMode::GpuUnknown;
        !is_chosen_by_extra
            && !task.policy.no_binary.contains(name)
            && !self.source.is_direct(name)
            && !plain_package_serves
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
