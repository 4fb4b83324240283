//! Runs ahead of the solver, along the builds that it is likeliest to choose.
//!
//! That keeps many requests in flight. It also finds the packages that lead to a framework, which
//! are decided before it. Since that order shapes the solution, it must not depend on which answer
//! arrives first. So only *urgent* requirements count for it, and the solver waits for all of
//! those: the ones below a package that it meets for the first time, down to the first GPU package.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Poll, ready};

use pubgrub::VersionSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::{Candidate, CandidateList, GpuFit};
use super::list_cache::ListCache;
use super::list_name::ListName;
use super::problem::Problem;
use super::source::{MetadataPurpose, MetadataResponse};
use crate::model::{ExtraName, Metadata, PackageName, Requirement, Role, is_pinned};

/// After each wait, at most this many requests of each urgency are found to be still pending. To
/// look at all of a thousand after each of their answers would take quadratic time.
const MAX_POLLS: usize = 8;

pub struct Prefetcher<'a> {
    problem: &'a Problem<'a>,
    /// The requests that have not been looked at yet.
    new: VecDeque<Request>,
    /// Those that wait for an answer, the longest unseen first.
    pending_urgent: VecDeque<Request>,
    pending_background: VecDeque<Request>,
    visited: FxHashSet<Visit>,
    /// For each package, those that have an urgent requirement on it.
    dependents: FxHashMap<PackageName, FxHashSet<PackageName>>,
    leading_to_framework: FxHashSet<PackageName>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Urgency {
    /// The solver waits until it has been followed.
    Urgent,
    Background,
}

/// A requirement that is still to be followed.
struct Request {
    list: ListName,
    requirement: Requirement,
    urgency: Urgency,
}

/// A build, or one of its extras, whose requirements have been queued.
#[derive(PartialEq, Eq, Hash)]
struct Visit {
    list: ListName,
    index: u32,
    extra: Option<ExtraName>,
    urgency: Urgency,
}

impl<'a> Prefetcher<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Self {
        Self {
            problem,
            new: VecDeque::new(),
            pending_urgent: VecDeque::new(),
            pending_background: VecDeque::new(),
            visited: FxHashSet::default(),
            dependents: FxHashMap::default(),
            leading_to_framework: FxHashSet::default(),
        }
    }

    pub fn leads_to_framework(&self, name: &PackageName) -> bool {
        self.leading_to_framework.contains(name)
    }

    pub fn has_urgent_work(&self) -> bool {
        !self.pending_urgent.is_empty()
    }

    /// Nothing below a framework, a companion or one of their libraries is urgent. An extension is
    /// searched further, since it is decided before the framework.
    pub fn ends_search(&self, name: &PackageName) -> bool {
        let rules = self.problem.rules;
        let role = rules.for_package(name).role;
        role.is_some_and(|role| role != Role::Extension) || rules.families.contains_key(name)
    }

    pub fn enqueue(
        &mut self,
        parent: Option<&PackageName>,
        requirement: Requirement,
        mut urgency: Urgency,
    ) {
        let list = self.problem.list_for(parent, &requirement.name);
        if urgency == Urgency::Urgent {
            if let Some(parent) = parent {
                self.record_dependency(parent, &list);
            }
            if self.ends_search(&list.package) {
                urgency = Urgency::Background;
            }
        }
        self.new.push_back(Request {
            list,
            requirement,
            urgency,
        });
    }

    fn record_dependency(&mut self, parent: &PackageName, child: &ListName) {
        let dependents = self.dependents.entry(child.package.clone()).or_default();
        dependents.insert(parent.clone());
        if child.is_family
            || self.problem.is_gpu_package(&child.package)
            || self.leads_to_framework(&child.package)
        {
            self.mark_as_leading_to_framework(parent);
        }
    }

    /// Marks the package, and all that depend on it.
    fn mark_as_leading_to_framework(&mut self, name: &PackageName) {
        if self.leads_to_framework(name) {
            return;
        }
        let mut pending = vec![name.clone()];
        while let Some(name) = pending.pop() {
            for dependent in self.dependents.get(&name).into_iter().flatten() {
                if !self.leads_to_framework(dependent) {
                    pending.push(dependent.clone());
                }
            }
            self.leading_to_framework.insert(name);
        }
    }

    /// Follows the new requests as far as the answers at hand allow.
    pub fn advance(&mut self, lists: &mut ListCache) {
        while let Some(request) = self.new.pop_front() {
            if self.follow(&request, lists).is_pending() {
                self.pending(request.urgency).push_back(request);
            }
        }
    }

    /// Follows the pending requests whose answers have come, in turns.
    pub fn resume(&mut self, lists: &mut ListCache) {
        for urgency in [Urgency::Urgent, Urgency::Background] {
            let mut unanswered = Vec::new();
            while unanswered.len() < MAX_POLLS
                && let Some(request) = self.pending(urgency).pop_front()
            {
                if self.follow(&request, lists).is_pending() {
                    unanswered.push(request);
                }
            }
            self.pending(urgency).extend(unanswered);
        }
        self.advance(lists);
    }

    fn pending(&mut self, urgency: Urgency) -> &mut VecDeque<Request> {
        match urgency {
            Urgency::Urgent => &mut self.pending_urgent,
            Urgency::Background => &mut self.pending_background,
        }
    }

    /// Queues the requirements of the likeliest build. Errors are left for the solver to meet,
    /// since it may never need the answer.
    fn follow(&mut self, request: &Request, lists: &mut ListCache) -> Poll<()> {
        let Ok(list) = ready!(lists.poll(&request.list)) else {
            return Poll::Ready(());
        };
        let Some(index) = self.likeliest(request, &list, lists) else {
            return Poll::Ready(());
        };
        let candidate = list.at(index);
        let name = &candidate.info.build.name;
        let Some(file) = &candidate.file else {
            return Poll::Ready(());
        };
        if self.problem.skips_metadata(name) {
            return Poll::Ready(());
        }
        let Problem { source, task, .. } = self.problem;
        let response = source.metadata(task, &candidate.info, file, MetadataPurpose::Prefetch);
        match ready!(response) {
            Ok(MetadataResponse::Metadata(metadata)) => {
                self.enqueue_dependencies(request, index, candidate, &metadata);
            }
            // A package whose metadata takes a build is most often a paper's code or a CUDA
            // extension, so it is taken to need a framework.
            Ok(MetadataResponse::Costly)
                if request.urgency == Urgency::Urgent && file.wheel.is_none() =>
            {
                self.mark_as_leading_to_framework(name);
            }
            _ => {}
        }
        Poll::Ready(())
    }

    /// The most wanted build that meets the request, and the manifest's bounds on the package.
    fn likeliest(&self, request: &Request, list: &CandidateList, lists: &ListCache) -> Option<u32> {
        let name = &request.requirement.name;
        let roots = self.problem.bounds.roots.on(name).iter().copied();
        let bounds = roots
            .filter(|root| root.marker.is_true())
            .chain(self.problem.constraints_for(name));
        let mut allowed = list.matching(&request.requirement);
        for bound in bounds {
            allowed = allowed.intersection(&list.matching(bound));
        }
        // An urgent request shapes the order of decisions, so it must not depend on the search.
        if request.urgency == Urgency::Background
            && let Some(possible) = lists.possible(&request.list)
        {
            allowed = allowed.intersection(possible);
        }
        // A pin below a GPU package is probably a framework's pin of a library.
        let fit = if request.urgency == Urgency::Background && is_pinned(&request.requirement) {
            GpuFit::Waived
        } else {
            GpuFit::Required
        };
        list.usable(&allowed, fit).next()
    }

    fn enqueue_dependencies(
        &mut self,
        request: &Request,
        index: u32,
        candidate: &Candidate,
        metadata: &Arc<Metadata>,
    ) {
        let problem = self.problem;
        let parent = &candidate.info.build.name;
        let member = candidate.member(problem.rules, &request.list.package);
        let member_extras = member.into_iter().flat_map(|member| &member.extras);
        let extras = request.requirement.extras.iter().chain(member_extras);
        for extra in [None].into_iter().chain(extras.map(Some)) {
            let visit = Visit {
                list: request.list.clone(),
                index,
                extra: extra.cloned(),
                urgency: request.urgency,
            };
            if self.visited.insert(visit) {
                for requirement in problem.requirements_of(parent, metadata, extra) {
                    self.enqueue(Some(parent), requirement, request.urgency);
                }
            }
        }
    }
}
