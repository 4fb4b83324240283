//! The keys of a new manifest, and their text.

use std::fmt::Display;

use toml_edit::Value;

use super::indexes::IndexOptions;
use crate::model::{Dependency, PackageSelection, PythonRequest, ToolSpec};

#[derive(Default)]
pub struct DraftSettings {
    pub python: Option<PythonRequest>,
    pub dependencies: Vec<Dependency>,
    pub(super) constraints: Vec<Dependency>,
    pub(super) tools: Vec<ToolSpec>,
    pub(super) indexes: IndexOptions,
    pub(super) nightly: bool,
    pub(super) prerelease: bool,
    pub(super) no_build: PackageSelection,
    pub(super) no_binary: PackageSelection,
}

impl DraftSettings {
    /// Do the files name an index or a folder of wheels of their own?
    pub fn names_indexes(&self) -> bool {
        !self.indexes.indexes.is_empty() || self.indexes.only_links
    }

    /// The text of `gpuenv.toml`.
    pub fn to_toml(&self) -> String {
        let mut toml = String::new();
        if let Some(python) = &self.python {
            toml += &format!("python = \"{python}\"\n");
        }
        toml += &list(
            "dependencies",
            self.dependencies.iter().map(Dependency::written),
        );
        toml + &self.options_to_toml()
    }

    /// The keys other than the Python and the dependencies.
    pub fn options_to_toml(&self) -> String {
        let mut toml = String::new();
        if !self.constraints.is_empty() {
            toml += &list(
                "constraints",
                self.constraints.iter().map(Dependency::written),
            );
        }
        if !self.tools.is_empty() {
            toml += &list("tools", &self.tools);
        }
        if self.nightly {
            toml += "channel = \"nightly\"\n";
        } else if self.prerelease {
            toml += "prerelease = true\n";
        }
        toml += &selection("no-build", &self.no_build);
        toml += &selection("no-binary", &self.no_binary);
        let indexes = self.indexes.to_table().lines;
        if !indexes.is_empty() {
            toml += &format!("\n[indexes]\n{}\n", indexes.join("\n"));
        }
        toml
    }
}

/// As for pip, names add up over several `--no-binary` options, and `:none:` starts again.
pub fn extend(selection: &mut PackageSelection, more: PackageSelection) {
    match (selection, more) {
        (PackageSelection::Only(names), PackageSelection::Only(more)) => names.extend(more),
        (PackageSelection::All, PackageSelection::Only(_)) => {}
        (selection, more) => *selection = more,
    }
}

/// A key whose value is a list, with one item to a line.
fn list(key: &str, items: impl IntoIterator<Item = impl Display>) -> String {
    let mut lines = String::new();
    for item in items {
        lines += &format!("    {},\n", Value::from(item.to_string()));
    }
    if lines.is_empty() {
        format!("{key} = []\n")
    } else {
        format!("{key} = [\n{lines}]\n")
    }
}

fn selection(key: &str, packages: &PackageSelection) -> String {
    match packages {
        PackageSelection::None => String::new(),
        PackageSelection::All => format!("{key} = true\n"),
        PackageSelection::Only(names) => list(key, names),
    }
}
