//! What a manifest asked of a target, as the lock records it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// All that a manifest asks of one target apart from its hardware, in a form that ignores order
/// and spelling. A lock is out of date when this differs from what it recorded.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Asked {
    lines: Vec<String>,
}

/// One thing that was asked, such as `dependency: torch>=2`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AskedEntry(String);

impl Asked {
    pub fn from_lines(lines: Vec<String>) -> Self {
        Self { lines }
    }

    /// The Python that was asked for, such as `3.12` or `>=3.10`.
    pub fn python(&self) -> Option<&str> {
        self.lines
            .iter()
            .find_map(|line| line.strip_prefix("python: "))
    }

    /// What this has and `earlier` lacks.
    pub fn added_since(&self, earlier: &Self) -> Vec<AskedEntry> {
        let added = self
            .lines
            .iter()
            .filter(|line| !earlier.lines.contains(line));
        added.cloned().map(AskedEntry).collect()
    }

    /// What `earlier` has and this lacks.
    pub fn removed_since(&self, earlier: &Self) -> Vec<AskedEntry> {
        earlier.added_since(self)
    }
}

impl fmt::Display for AskedEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
