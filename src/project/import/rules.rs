//! The lists of package names in `index/import.toml`, which documents each key.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::model::PackageName;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct ImportRules {
    frozen_junk: Vec<String>,
    brought_by_framework: Vec<String>,
    conda_gpu: Vec<String>,
    conda_only: Vec<String>,
    loose: Vec<String>,
    conda_names: BTreeMap<String, String>,
}

impl ImportRules {
    /// Does `pip freeze` list it although no index has it?
    pub(super) fn is_on_no_index(&self, name: &PackageName) -> bool {
        matches_any(&self.frozen_junk, name.as_str())
    }

    pub(super) fn is_brought_by_framework(&self, name: &PackageName) -> bool {
        matches_any(&self.brought_by_framework, name.as_str())
    }

    /// Is this conda package there only to choose a CUDA version?
    pub(super) fn selects_cuda(&self, conda_name: &str) -> bool {
        matches_any(&self.conda_gpu, conda_name)
    }

    /// A conda package's name on the default index, unless it is no Python package.
    pub(super) fn wheel_name<'a>(&'a self, conda_name: &'a str) -> Option<&'a str> {
        match self.conda_names.get(conda_name) {
            Some(renamed) => Some(renamed),
            None if matches_any(&self.conda_only, conda_name) => None,
            None => Some(conda_name),
        }
    }

    /// Do the versions of this wheel have one number more than conda's?
    pub(super) fn has_longer_versions(&self, wheel_name: &str) -> bool {
        self.loose.iter().any(|name| name == wheel_name)
    }

    #[cfg(test)]
    pub(super) fn built_in() -> Self {
        toml::from_str(include_str!("../../../index/import.toml")).unwrap()
    }
}

/// Each of `entries` holds glob patterns, with spaces between.
fn matches_any(entries: &[String], name: &str) -> bool {
    let mut patterns = entries.iter().flat_map(|entry| entry.split_whitespace());
    patterns.any(|pattern| {
        // This runs for every line, and few get past the plain start of a pattern.
        let start = pattern.split(['*', '?', '[']).next().unwrap_or_default();
        name.starts_with(start) && glob::Pattern::new(pattern).is_ok_and(|glob| glob.matches(name))
    })
}
