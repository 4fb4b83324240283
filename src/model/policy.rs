//! What a project asks of a solve, beside its requirements.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::Deserialize;

use super::{ExtraName, GroupName, PackageName, Requirement};
use crate::cuda::Toolkit;

#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub nightly: bool,
    pub cuda: Option<Toolkit>,
    pub allow_jit: bool,
    pub prerelease: bool,
    pub exclude_newer: Option<Cutoff>,
    pub constraints: Vec<Requirement>,
    pub overrides: Vec<Requirement>,
    pub exclude: BTreeSet<PackageName>,
    pub no_build: Names,
    pub no_binary: Names,
}

/// All packages (`true`), none, or some.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(
    untagged,
    expecting = "expected true, false or a list of package names"
)]
pub enum Names {
    All(bool),
    Some(BTreeSet<PackageName>),
}

impl Default for Names {
    fn default() -> Self {
        Self::All(false)
    }
}

impl Names {
    pub fn has(&self, name: &PackageName) -> bool {
        match self {
            Self::All(all) => *all,
            Self::Some(names) => names.contains(name),
        }
    }

    pub fn words(&self) -> Vec<String> {
        match self {
            Self::All(all) => all.then(|| "all".to_owned()).into_iter().collect(),
            Self::Some(names) => names.iter().map(ToString::to_string).collect(),
        }
    }
}

/// The last moment at which a file may have been uploaded. A date includes all of that day, in UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cutoff(pub Timestamp);

const END_OF_DAY: &str = "T23:59:59Z";

impl FromStr for Cutoff {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let moment = text
            .trim()
            .parse()
            .or_else(|_| format!("{}{END_OF_DAY}", text.trim()).parse());
        moment
            .map(Self)
            .map_err(|_| format!("`{text}` is not a date such as 2021-08-01"))
    }
}

impl fmt::Display for Cutoff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.to_string().trim_end_matches(END_OF_DAY))
    }
}

/// A part of a project that is installed only when asked for.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Extra(ExtraName),
    Group(GroupName),
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Extra(name) => write!(f, "extra {name}"),
            Self::Group(name) => write!(f, "group {name}"),
        }
    }
}

impl FromStr for Part {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(' ') {
            Some(("extra", name)) => name.parse().map(Self::Extra).ok(),
            Some(("group", name)) => name.parse().map(Self::Group).ok(),
            _ => None,
        }
        .ok_or_else(|| format!("`{text}` is not `extra NAME` or `group NAME`"))
    }
}

crate::text::serde_as_text!(Part);
