//! The edges of the graph that PubGrub solves, each with the requirement that it stands for.

use std::fmt;
use std::sync::Arc;

use pubgrub::VersionSet;

use super::agreement::Demand;
use super::candidates::CandidateSet;
use super::node::Node;
use crate::model::{Requirement, specifiers};
use crate::text;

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
    /// In the manifest's `constraints`.
    Constraint(Arc<Requirement>),
}

impl Edge {
    pub fn declared(to: Node, allowed: CandidateSet, declaration: Declaration) -> Self {
        Self {
            to,
            allowed,
            declaration: Some(declaration),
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
        let (Self::Dependency(requirement) | Self::Constraint(requirement)) = self;
        let versions = text::join(specifiers(requirement).iter(), ",");
        write!(f, "{}{versions}", requirement.name)?;
        if matches!(self, Self::Constraint(_)) {
            f.write_str(" (a constraint)")?;
        }
        Ok(())
    }
}
