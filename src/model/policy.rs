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
    pub exclude_newer: Option<ExcludeNewer>,
    pub constraints: Vec<Requirement>,
    pub overrides: Vec<Requirement>,
    pub exclude: BTreeSet<PackageName>,
    pub no_build: PackageSelection,
    pub no_binary: PackageSelection,
}

impl Policy {
    pub fn jit(&self) -> JitPolicy {
        if self.allow_jit {
            JitPolicy::Allow
        } else {
            JitPolicy::Deny
        }
    }
}

/// Whether to accept a build whose PTX the driver would take minutes to compile. A small build's
/// PTX is accepted either way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JitPolicy {
    Allow,
    Deny,
}

/// The packages to which a setting applies. A manifest writes `true`, `false` or a list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "WrittenSelection")]
pub enum PackageSelection {
    #[default]
    None,
    All,
    Only(BTreeSet<PackageName>),
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected true, false or a list of package names"
)]
enum WrittenSelection {
    Switch(bool),
    List(BTreeSet<PackageName>),
}

impl From<WrittenSelection> for PackageSelection {
    fn from(written: WrittenSelection) -> Self {
        match written {
            WrittenSelection::Switch(false) => Self::None,
            WrittenSelection::Switch(true) => Self::All,
            WrittenSelection::List(names) => Self::Only(names),
        }
    }
}

impl PackageSelection {
    pub fn contains(&self, name: &PackageName) -> bool {
        match self {
            Self::None => false,
            Self::All => true,
            Self::Only(names) => names.contains(name),
        }
    }

    pub fn words(&self) -> Vec<String> {
        match self {
            Self::None => Vec::new(),
            Self::All => vec!["all".to_owned()],
            Self::Only(names) => names.iter().map(ToString::to_string).collect(),
        }
    }
}

/// The last moment at which a file may have been uploaded. A date includes all of that day, in UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ExcludeNewer(pub Timestamp);

const END_OF_DAY: &str = "T23:59:59Z";

impl FromStr for ExcludeNewer {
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

impl fmt::Display for ExcludeNewer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.to_string().trim_end_matches(END_OF_DAY))
    }
}

/// A part of a project that is installed only when asked for.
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
        match text.split_once(' ') {
            Some(("extra", name)) => name.parse().map(Self::Extra).ok(),
            Some(("group", name)) => name.parse().map(Self::Group).ok(),
            _ => None,
        }
        .ok_or_else(|| format!("`{text}` is not `extra NAME` or `group NAME`"))
    }
}

crate::text::serde_as_text!(ExtraOrGroup);
