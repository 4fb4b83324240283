//! Running ahead of the solver, along the builds that it is likeliest to choose.
//!
//! The solver waits for *urgent* leads: those from a package that it meets for the first time, down to the first
//! GPU package. What they show about who leads to a framework is thus the same whatever order answers arrive in.

use std::collections::{HashMap, HashSet};
use std::task::{Poll, ready};

use pubgrub::VersionSet;

use super::MetadataResponse;
use super::provider::{Name, Solver, Stop};
use crate::model::{ExtraName, PackageName, Requirement, Role, specifiers};

#[derive(Default)]
pub struct Prefetcher {
    leads: Vec<Lead>,
    followed: HashSet<(Name, u32, Option<ExtraName>, bool)>,
    parents: HashMap<PackageName, HashSet<PackageName>>,
    above: HashSet<PackageName>,
}

struct Lead {
    name: Name,
    requirement: Requirement,
    urgent: bool,
}

impl Prefetcher {
    pub fn leads_to_framework(&self, name: &PackageName) -> bool {
        self.above.contains(name)
    }

    fn mark(&mut self, name: &PackageName) {
        let mut pending = vec![name.clone()];
        while let Some(name) = pending.pop() {
            pending.extend(
                self.parents
                    .get(&name)
                    .into_iter()
                    .flatten()
                    .filter(|parent| !self.above.contains(*parent))
                    .cloned(),
            );
            self.above.insert(name);
        }
    }
}

impl Solver<'_> {
    /// Sends the scout after `wanted`, and waits until it knows which of them lead to a framework.
    pub(super) fn scout<'r>(
        &self,
        parent: Option<&PackageName>,
        wanted: impl IntoIterator<Item = &'r Requirement>,
    ) -> Result<(), Stop> {
        let is_below = parent.is_some_and(|parent| self.ends_the_search(parent));
        for requirement in wanted {
            let is_new =
                !self.state.borrow().has_met(&requirement.name) || !requirement.extras.is_empty();
            self.add_lead(parent, requirement, is_new && !is_below);
        }
        while self.advance_scout() {
            self.source.wait();
        }
        Ok(())
    }

    fn ends_the_search(&self, name: &PackageName) -> bool {
        self.book
            .for_package(name)
            .role
            .is_some_and(|role| role != Role::Extension)
            || self.book.families.contains_key(name)
    }

    fn add_lead(&self, parent: Option<&PackageName>, requirement: &Requirement, urgent: bool) {
        let name = self.route(parent, requirement);
        let role = self.book.for_package(&name.package).role;
        let is_gpu_package = name.is_family
            || matches!(
                role,
                Some(Role::Framework | Role::Companion | Role::Extension)
            );
        let mut scout = self.scout.borrow_mut();
        if let Some(parent) = parent.filter(|_| urgent) {
            scout
                .parents
                .entry(name.package.clone())
                .or_default()
                .insert(parent.clone());
            if is_gpu_package || scout.above.contains(&name.package) {
                scout.mark(parent);
            }
        }
        let urgent = urgent && !self.ends_the_search(&name.package);
        scout.leads.push(Lead {
            name,
            requirement: requirement.clone(),
            urgent,
        });
    }

    /// Follows every lead as far as the answers at hand allow. True while an urgent one is still waiting.
    pub(super) fn advance_scout(&self) -> bool {
        let mut waiting = Vec::new();
        loop {
            let leads = std::mem::take(&mut self.scout.borrow_mut().leads);
            if leads.is_empty() {
                let urgent = waiting.iter().any(|lead: &Lead| lead.urgent);
                self.scout.borrow_mut().leads = waiting;
                return urgent;
            }
            waiting.extend(
                leads
                    .into_iter()
                    .filter(|lead| self.follow(lead).is_pending()),
            );
        }
    }

    /// A failure is left for the solver, which may never need the answer.
    fn follow(&self, lead: &Lead) -> Poll<()> {
        let Ok(shelf) = ready!(self.poll_shelf(&lead.name)) else {
            return Poll::Ready(());
        };
        let package = &lead.requirement.name;
        let roots = self
            .task
            .roots
            .iter()
            .map(|(_, root)| root)
            .filter(|root| root.name == *package && root.marker.is_true());
        let narrow = |picks: super::picks::CandidateSet, other: &Requirement| {
            picks.intersection(&shelf.matching(&specifiers(other)))
        };
        let picks = roots
            .chain(self.constraints_on(package))
            .fold(shelf.matching(&specifiers(&lead.requirement)), narrow);
        let Some(place) = shelf
            .usable(
                &picks,
                !lead.urgent && crate::model::is_pinned(&lead.requirement),
            )
            .next()
        else {
            return Poll::Ready(());
        };
        let candidate = shelf.at(place);
        let (Some(file), name) = (&candidate.file, &candidate.info.build.name) else {
            return Poll::Ready(());
        };
        if self.skips_metadata(name) {
            return Poll::Ready(());
        }
        let metadata = match ready!(self.source.metadata(
            self.task,
            &candidate.info,
            file,
            super::MetadataPurpose::Prefetch
        )) {
            Ok(MetadataResponse::Metadata(metadata)) => metadata,
            // Most packages that must be built to be known are a paper's code or a CUDA extension.
            Ok(MetadataResponse::Costly) if lead.urgent && file.wheel.is_none() => {
                self.scout.borrow_mut().mark(name);
                return Poll::Ready(());
            }
            _ => return Poll::Ready(()),
        };
        let member = candidate
            .member
            .and_then(|(index, _)| self.book.families.get(package)?.members.get(index));
        let extras = lead
            .requirement
            .extras
            .iter()
            .chain(member.iter().flat_map(|member| &member.extras));
        for extra in [None].into_iter().chain(extras.map(Some)) {
            if self.scout.borrow_mut().followed.insert((
                lead.name.clone(),
                place,
                extra.cloned(),
                lead.urgent,
            )) {
                for requirement in self.applicable(&metadata.requires, extra, Some(name)) {
                    self.add_lead(Some(name), &requirement, lead.urgent);
                }
            }
        }
        Poll::Ready(())
    }
}
