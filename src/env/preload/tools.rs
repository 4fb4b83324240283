//! Which of the tools' libraries to load for each package.
//!
//! Each finds what it links by its own search path, so their order does not matter.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::step::{Action, Step};
use crate::model::PackageName;
use crate::tools::Prefix;
use crate::wheel::Binary;

const CXX_RUNTIME: &str = "libstdc++.so.6";

pub struct ToolUser<'a> {
    pub package: PackageName,
    pub modules: Vec<String>,
    pub binaries: Vec<Binary>,
    /// The libraries whose names it makes at run time.
    pub opens: &'a [String],
}

impl ToolUser<'_> {
    /// Those that it links or names, and does not hold.
    fn libraries_in(&self, prefix: &Prefix) -> Vec<PathBuf> {
        let mut names: BTreeSet<_> = self.opens.iter().map(String::as_str).collect();
        for binary in &self.binaries {
            names.extend(
                binary
                    .needed
                    .iter()
                    .chain(binary.named())
                    .map(String::as_str),
            );
        }
        for binary in &self.binaries {
            names.remove(binary.file_name());
        }
        names
            .into_iter()
            .filter_map(|name| prefix.library(name))
            .collect()
    }

    fn links_cxx_runtime(&self) -> bool {
        let mut needed = self.binaries.iter().flat_map(|binary| &binary.needed);
        needed.any(|name| name == CXX_RUNTIME)
    }
}

pub fn tool_steps(prefix: &Prefix, users: Vec<ToolUser>) -> Vec<Step> {
    let wanted: Vec<_> = users.iter().map(|user| user.libraries_in(prefix)).collect();
    // conda-forge's code needs its own libstdc++, and a process has one. So that must be loaded before
    // any package brings in the system's, as torch does before torchcodec is imported.
    let mut runtime = Vec::new();
    if prefix.has_own_gxx() || wanted.iter().any(|libraries| !libraries.is_empty()) {
        runtime = prefix.runtime_libraries();
    }
    let mut steps = Vec::new();
    for (user, mut libraries) in users.into_iter().zip(wanted) {
        if user.links_cxx_runtime() || !libraries.is_empty() {
            libraries.splice(..0, runtime.clone());
        }
        let paths = libraries.iter().filter_map(|path| path.to_str());
        // A line of the plan could not hold a tab.
        let paths: Vec<_> = paths
            .filter(|path| !path.contains(char::is_control))
            .map(str::to_owned)
            .collect();
        if !paths.is_empty() && !user.modules.is_empty() {
            steps.push(Step {
                package: user.package,
                modules: user.modules,
                action: Action::Load(paths),
            });
        }
    }
    steps
}
