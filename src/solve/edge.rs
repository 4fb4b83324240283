//! The edges of the graph that PubGrub solves, each with the requirement that it stands for.

use std::fmt;
use std::sync::Arc;

use pubgrub::VersionSet;
use rustc_hash::FxHashMap;

use super::agreement::Demand;
use super::candidates::{CandidateList, CandidateSet};
use super::list_name::ListName;
use super::node::Node;
use super::unavailable::UnavailableReason;
use crate::model::partner::PartnerBound;
use crate::model::{Requirement, specifiers};
use crate::text;

/// What one version of a node requires.
pub enum Dependencies {
    Available(Vec<Edge>),
    Unavailable(UnavailableReason),
}

pub struct Edge {
    pub to: Node,
    /// The versions of `to` that satisfy it.
    pub allowed: CandidateSet,
    /// `None` for an edge of the solver's own making.
    pub declaration: Option<Declaration>,
    /// For an edge from the project: an index into the task's roots.
    pub root: Option<usize>,
}

/// Where an edge is written down.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Declaration {
    /// In the manifest, in a package's metadata or in the catalog.
    Dependency(Arc<Requirement>),
    /// Nowhere: the package loads a library of this name, which the required wheel holds.
    Library(Arc<Requirement>, Arc<str>),
    /// In the manifest's `constraints`.
    Constraint(Arc<Requirement>),
    /// Not a requirement: it holds only if something else brings the package in.
    Partner(Arc<PartnerBound>),
}

impl Dependencies {
    /// Two edges to one package that can each be met, but not together, as a requirement and a
    /// constraint against it.
    pub fn contradiction(&self) -> Option<[&Edge; 2]> {
        let Self::Available(edges) = self else {
            return None;
        };
        let mut left: FxHashMap<&Node, CandidateSet> = FxHashMap::default();
        let is_open = |edge: &&Edge| edge.to.name().is_some() && !edge.allowed.is_empty();
        for edge in edges.iter().filter(is_open) {
            let allowed = left
                .entry(&edge.to)
                .and_modify(|allowed| *allowed = allowed.intersection(&edge.allowed))
                .or_insert_with(|| edge.allowed.clone());
            if allowed.is_empty() {
                let other = edges.iter().find(|other| other.contradicts(edge))?;
                return Some([other, edge]);
            }
        }
        None
    }
}

impl Edge {
    fn contradicts(&self, other: &Self) -> bool {
        self.to == other.to && !self.allowed.is_empty() && self.allowed.is_disjoint(&other.allowed)
    }

    /// Does the package at its start need the one at its end to be installed?
    pub fn is_needed(&self) -> bool {
        !matches!(self.declaration, Some(Declaration::Partner(_)))
    }

    /// An edge to the package, and one to each of the requirement's extras.
    pub fn for_requirement(
        name: &ListName,
        allowed: &CandidateSet,
        requirement: Requirement,
    ) -> Vec<Self> {
        let requirement = Arc::new(requirement);
        let extras = requirement.extras.iter().cloned().map(Some);
        let edge = |extra| Self {
            to: Node::Build(name.clone(), extra),
            allowed: allowed.clone(),
            declaration: Some(Declaration::Dependency(requirement.clone())),
            root: None,
        };
        [None].into_iter().chain(extras).map(edge).collect()
    }

    /// Notes the library for which a dependency is needed.
    pub fn for_library(mut self, soname: Option<&str>) -> Self {
        if let Some(Declaration::Dependency(requirement)) = &self.declaration
            && let Some(soname) = soname
        {
            self.declaration = Some(Declaration::Library(requirement.clone(), soname.into()));
        }
        self
    }

    pub fn for_constraint(name: &ListName, list: &CandidateList, constraint: &Requirement) -> Self {
        Self {
            to: Node::Build(name.clone(), None),
            allowed: list.matching(constraint),
            declaration: Some(Declaration::Constraint(Arc::new(constraint.clone()))),
            root: None,
        }
    }

    /// Holds another node of the same package to the same build.
    pub fn same_build(to: Node, index: u32) -> Self {
        Self {
            to,
            allowed: CandidateSet::singleton(index),
            declaration: None,
            root: None,
        }
    }
}

impl From<Demand> for Edge {
    fn from(demand: Demand) -> Self {
        Self {
            to: Node::Agreement(demand.topic),
            allowed: demand.values,
            declaration: None,
            root: None,
        }
    }
}

/// `numpy>=1.21,<2`, without extras, marker or URL.
impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let requirement = match self {
            Self::Dependency(requirement)
            | Self::Library(requirement, _)
            | Self::Constraint(requirement) => requirement,
            Self::Partner(bound) => return bound.fmt(f),
        };
        let versions = text::join(specifiers(requirement).iter(), ",");
        write!(f, "{}{versions}", requirement.name)?;
        match self {
            Self::Library(_, soname) => write!(f, " (for {soname})"),
            Self::Constraint(_) => f.write_str(" (a constraint)"),
            Self::Dependency(_) | Self::Partner(_) => Ok(()),
        }
    }
}
