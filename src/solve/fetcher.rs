//! Waits for what the solver needs next, and keeps the prefetcher running meanwhile.

use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use super::candidates::{Candidate, CandidateList};
use super::list_cache::ListCache;
use super::list_name::ListName;
use super::prefetch::{Prefetcher, Urgency};
use super::priority::{DecisionOrder, Priority};
use super::problem::Problem;
use super::source::{MetadataPurpose, MetadataResponse};
use crate::error::Result;
use crate::model::{BuildInfo, File, PackageName, Requirement};

pub struct Fetcher<'a> {
    problem: &'a Problem<'a>,
    pub lists: ListCache<'a>,
    prefetcher: Prefetcher<'a>,
}

impl<'a> Fetcher<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Result<Self> {
        Ok(Self {
            problem,
            lists: ListCache::new(problem)?,
            prefetcher: Prefetcher::new(problem),
        })
    }

    pub fn list(&mut self, name: &ListName) -> Result<Rc<CandidateList>> {
        loop {
            match self.lists.poll(name) {
                Poll::Ready(list) => return list,
                Poll::Pending => self.wait(),
            }
        }
    }

    pub fn metadata(&mut self, info: &BuildInfo, file: &Arc<File>) -> Result<MetadataResponse> {
        let Problem { source, task, .. } = self.problem;
        loop {
            match source.metadata(task, info, file, MetadataPurpose::Decide) {
                Poll::Ready(response) => return response,
                Poll::Pending => self.wait(),
            }
        }
    }

    /// Starts a request whose answer is read later, if the build is chosen.
    pub fn request_metadata(&self, candidate: &Candidate) {
        let Problem { source, task, .. } = self.problem;
        if let Some(file) = &candidate.file {
            let _ = source.metadata(task, &candidate.info, file, MetadataPurpose::Prefetch);
        }
    }

    /// A package's priority, by what has been prefetched so far.
    pub fn priority(&self, name: &PackageName) -> Priority {
        let Problem { task, rules, .. } = self.problem;
        if task.policy.prebuilt && rules.prebuilt.decides_framework(name) {
            return Priority::LeadsToFramework;
        }
        Priority::of(name, rules, &self.prefetcher)
    }

    /// Prefetches `parent`'s requirements, and waits until it is known which of those that the
    /// solver has not yet met lead to a framework.
    pub fn prefetch<'r>(
        &mut self,
        parent: Option<&PackageName>,
        requirements: impl IntoIterator<Item = &'r Requirement>,
        order: &DecisionOrder,
    ) {
        let is_searching = parent.is_none_or(|parent| !self.prefetcher.ends_search(parent));
        for requirement in requirements {
            let is_new = !order.has_met(&requirement.name) || !requirement.extras.is_empty();
            let urgency = if is_searching && is_new {
                Urgency::Urgent
            } else {
                Urgency::Background
            };
            self.prefetcher
                .enqueue(parent, requirement.clone(), urgency);
        }
        self.prefetcher.advance(&mut self.lists);
        while self.prefetcher.has_urgent_work() {
            self.wait();
        }
    }

    fn wait(&mut self) {
        self.problem.source.wait();
        self.prefetcher.resume(&mut self.lists);
    }
}
