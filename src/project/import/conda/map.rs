//! `index/conda.toml`: what conda-forge's packages are, outside conda.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use toml_edit::{Key, Value};

use crate::model::PackageName;

const HEADER: &str = "\
# Written by `gpuenv index conda`, from the records of conda-forge and the pages of the default index. Do not edit it:
# corrections go into import.toml. See docs/catalog.md.
";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CondaMap {
    /// Those that are the project of the same name on the default index.
    pub same: BTreeSet<String>,
    /// Those that hold no Python code.
    pub programs: BTreeSet<String>,
    pub renamed: BTreeMap<String, PackageName>,
    /// What some build of each depends on, with spaces between.
    pub needs: BTreeMap<String, String>,
}

impl CondaMap {
    pub const FILE: &str = "conda.toml";

    /// With one package to a line, so that a refresh makes a small diff.
    pub fn to_toml(&self) -> String {
        let mut toml = HEADER.to_owned();
        for (key, names) in [("same", &self.same), ("programs", &self.programs)] {
            toml += &format!("\n{key} = [\n");
            toml.extend(names.iter().map(|name| format!("{},\n", Value::from(name))));
            toml += "]\n";
        }
        let line = |key: &str, value: &str| format!("{} = {}\n", Key::new(key), Value::from(value));
        toml += "\n[renamed]\n";
        toml.extend(
            self.renamed
                .iter()
                .map(|(name, wheel)| line(name, wheel.as_str())),
        );
        toml += "\n[needs]\n";
        toml.extend(self.needs.iter().map(|(name, needs)| line(name, needs)));
        toml
    }

    pub(super) fn wheel_name(&self, name: &str) -> Option<PackageName> {
        if self.same.contains(name) {
            return name.parse().ok();
        }
        self.renamed.get(name).cloned()
    }

    pub(super) fn needs_of(&self, name: &str) -> impl Iterator<Item = &str> {
        self.needs
            .get(name)
            .into_iter()
            .flat_map(|needs| needs.split(' '))
    }
}
