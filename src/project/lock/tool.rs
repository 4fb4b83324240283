//! One conda-forge package of a locked target.

use serde::{Deserialize, Serialize};

use crate::model::{PackageName, Sha256};

/// Its serde form is the cache's. The lock's is in `v2.rs`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LockedTool {
    pub name: String,
    pub version: String,
    /// The channel's folder that holds it: `linux-64` or `noarch`.
    pub subdir: String,
    pub file: String,
    pub sha256: Sha256,
    pub size: u64,
    /// The entry of `tools` that asks for it: its own name, or `nvcc`.
    pub asked_as: Option<String>,
    pub dependencies: Vec<String>,
}

impl LockedTool {
    /// Its place in a channel.
    pub fn path(&self) -> String {
        format!("{}/{}", self.subdir, self.file)
    }

    /// Does a name on the command line mean it, or the family that it is in?
    pub fn is_called(&self, name: &PackageName) -> bool {
        let mut own = [&self.name].into_iter().chain(&self.asked_as);
        own.any(|own| own.parse::<PackageName>().is_ok_and(|own| own == *name))
    }

    pub fn find<'a>(tools: &'a [Self], name: &str) -> Option<&'a Self> {
        tools.iter().find(|tool| tool.name == name)
    }
}

/// Can it stand in a path and in a URL as it is?
pub fn is_plain_name(name: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "._-+!=".contains(letter);
    !name.is_empty() && !name.starts_with('.') && name.chars().all(is_allowed)
}
