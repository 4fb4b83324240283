//! The candidate lists of one solve, each made when it is first asked for.

use std::rc::Rc;
use std::task::{Poll, ready};

use pubgrub::VersionSet;
use rustc_hash::FxHashMap;
use uv_platform_tags::Tags;

use super::candidates::{CandidateList, CandidateSet};
use super::list_name::ListName;
use super::problem::Problem;
use crate::error::Result;
use crate::model::{Family, PackageName};

pub struct ListCache<'a> {
    problem: &'a Problem<'a>,
    tags: Tags,
    lists: FxHashMap<ListName, Rc<CandidateList>>,
    possible: FxHashMap<ListName, CandidateSet>,
}

impl<'a> ListCache<'a> {
    pub fn new(problem: &'a Problem<'a>) -> Result<Self> {
        Ok(Self {
            problem,
            tags: problem.task.target.tags()?,
            lists: FxHashMap::default(),
            possible: FxHashMap::default(),
        })
    }

    /// The list of a node that PubGrub has met. A list is loaded before any edge leads to it, and
    /// PubGrub starts again whenever one is forgotten.
    pub fn loaded(&self, name: &ListName) -> &CandidateList {
        &self.lists[name]
    }

    /// The candidates that the project's requirements leave, whatever is chosen, if that is known.
    /// It guides the order of decisions and of requests, and rules nothing out.
    pub fn possible(&self, name: &ListName) -> Option<&CandidateSet> {
        self.possible.get(name)
    }

    pub fn narrow(&mut self, name: &ListName, allowed: &CandidateSet) {
        self.possible
            .entry(name.clone())
            .and_modify(|possible| *possible = possible.intersection(allowed))
            .or_insert_with(|| allowed.clone());
    }

    pub fn poll(&mut self, name: &ListName) -> Poll<Result<Rc<CandidateList>>> {
        if let Some(list) = self.lists.get(name) {
            return Poll::Ready(Ok(list.clone()));
        }
        let list = match self.problem.rules.families.get(&name.package) {
            Some(family) if name.is_family => ready!(self.poll_family(&name.package, family))?,
            _ => ready!(self.poll_package(&name.package))?,
        };
        let list = Rc::new(list);
        self.lists.insert(name.clone(), list.clone());
        Poll::Ready(Ok(list))
    }

    fn poll_package(&self, name: &PackageName) -> Poll<Result<CandidateList>> {
        let task = self.problem.task;
        let builds = ready!(self.problem.source.builds(task, name))?;
        let list = CandidateList::of_package(self.problem, &self.tags, name, &builds);
        Poll::Ready(Ok(list))
    }

    fn poll_family(&mut self, name: &PackageName, family: &Family) -> Poll<Result<CandidateList>> {
        // Every member is asked for before any is waited for, so that the requests overlap.
        let polls: Vec<_> = family
            .members
            .iter()
            .map(|member| self.poll(&ListName::package(&member.package)))
            .collect();
        let mut lists = Vec::new();
        for poll in polls {
            lists.push(ready!(poll)?);
        }
        let lists: Vec<&CandidateList> = lists.iter().map(Rc::as_ref).collect();
        let list = CandidateList::of_family(self.problem, name, family, &lists);
        Poll::Ready(Ok(list))
    }

    /// Forgets a package's list, and those of the families, which may hold copies of its builds.
    pub fn forget(&mut self, name: &ListName) {
        self.lists
            .retain(|other, _| other != name && !other.is_family);
        self.possible.clear();
    }

    pub fn forget_all(&mut self) {
        self.lists.clear();
        self.possible.clear();
    }
}
