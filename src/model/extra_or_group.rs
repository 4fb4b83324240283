//! The optional sets of a project's dependencies, which are installed only when asked for.

use std::fmt;
use std::str::FromStr;

use uv_normalize::{ExtraName, GroupName};

use crate::text::serde_as_text;

/// Written `extra NAME` or `group NAME`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ExtraOrGroup {
    Extra(ExtraName),
    Group(GroupName),
}

impl fmt::Display for ExtraOrGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Extra(name) => write!(f, "extra {name}"),
            Self::Group(name) => write!(f, "group {name}"),
        }
    }
}

impl FromStr for ExtraOrGroup {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = match text.split_once(' ') {
            Some(("extra", name)) => name.parse().map(Self::Extra).ok(),
            Some(("group", name)) => name.parse().map(Self::Group).ok(),
            _ => None,
        };
        parsed.ok_or_else(|| format!("`{text}` is not `extra NAME` or `group NAME`"))
    }
}

serde_as_text!(ExtraOrGroup);
