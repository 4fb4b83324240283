//! The lists of package names in `index/import.toml`, which documents each key.

use std::collections::BTreeMap;
use std::slice;

use serde::Deserialize;

use crate::model::{PackageName, ToolSpec};

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct ImportRules {
    #[serde(default)]
    pub taken_for_granted: Vec<PackageName>,
    frozen_junk: Vec<String>,
    brought_by_framework: Vec<String>,
    conda_gpu: Vec<String>,
    conda_only: Vec<String>,
    #[serde(default)]
    system_libraries: Vec<String>,
    #[serde(default)]
    export_signs: Vec<String>,
    loose: Vec<PackageName>,
    conda_names: BTreeMap<String, PackageName>,
    /// For each framework, its companions.
    #[serde(default)]
    pub(super) added_for_imports: BTreeMap<PackageName, Vec<PackageName>>,
    #[serde(default)]
    pub(super) tools_to_compile: BTreeMap<PackageName, Vec<ToolSpec>>,
    #[serde(default)]
    pub(super) tools_to_import: BTreeMap<PackageName, Vec<ToolSpec>>,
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

    /// A conda package's name on the default index, where conda-forge's data does not show it.
    pub(super) fn wheel_name(&self, conda_name: &str) -> Option<&PackageName> {
        let mut names = self.conda_names.iter();
        names
            .find(|(patterns, _)| matches_any(slice::from_ref(patterns), conda_name))
            .map(|(_, name)| name)
    }

    /// Is this no use outside conda, even if the default index has it?
    pub(super) fn is_conda_only(&self, conda_name: &str) -> bool {
        matches_any(&self.conda_only, conda_name)
    }

    pub(super) fn is_system_library(&self, conda_name: &str) -> bool {
        matches_any(&self.system_libraries, conda_name)
    }

    /// Would only `conda env export` list this?
    pub(super) fn is_sign_of_export(&self, conda_name: &str) -> bool {
        matches_any(&self.export_signs, conda_name)
    }

    /// Do the versions of this wheel have one number more than conda's?
    pub(super) fn has_longer_versions(&self, wheel_name: &PackageName) -> bool {
        self.loose.contains(wheel_name)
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
