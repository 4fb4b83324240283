//! The nodes of the graph that PubGrub solves. It calls each of them a package.

use std::fmt;

use rustc_hash::FxHashMap;

use super::agreement::Topic;
use super::list_name::ListName;
use crate::model::ExtraName;

/// The order of the variants breaks ties between priorities, and so can change a solution.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Node {
    /// The project.
    Root,
    /// The choice of a build, for a package or for one of its extras.
    Build(ListName, Option<ExtraName>),
    /// The metadata of a chosen build, where reading it is a step of its own.
    Metadata(ListName, Option<ExtraName>),
    /// A value that several packages must agree on.
    Agreement(Topic),
}

/// The version that was chosen for each node.
pub type Selection = FxHashMap<Node, u32>;

impl Node {
    /// The version of [`Node::Root`], which has no other.
    pub const ROOT_INDEX: u32 = 0;

    /// The list that its versions index.
    pub fn name(&self) -> Option<&ListName> {
        match self {
            Self::Build(name, _) | Self::Metadata(name, _) => Some(name),
            Self::Root | Self::Agreement(_) => None,
        }
    }
}

/// PubGrub requires this for its logs. Users never see it.
impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}
