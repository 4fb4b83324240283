//! `symbols.toml`: the symbols that each minor release of the primary framework exports.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::words;
use crate::error::Result;
use crate::model::{SymbolHash, SymbolTable, Version};
use crate::text;

pub const NAME: &str = "symbols.toml";
const COMMENT: &str = "# Written by `gpuenv index scan`. docs/partners.md explains it.";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SymbolsFile {
    #[serde(default)]
    groups: Vec<Group>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Group {
    #[serde(with = "words")]
    exported_by: BTreeSet<Version>,
    #[serde(with = "words")]
    symbols: BTreeSet<SymbolHash>,
}

impl From<SymbolsFile> for SymbolTable {
    fn from(file: SymbolsFile) -> Self {
        let groups = file.groups.into_iter();
        let groups = groups.map(|group| (group.exported_by, group.symbols));
        Self {
            groups: groups.collect(),
        }
    }
}

pub fn to_toml(table: &SymbolTable) -> Result<String> {
    let groups = table.groups.iter().map(|(minors, symbols)| Group {
        exported_by: minors.clone(),
        symbols: symbols.clone(),
    });
    let file = SymbolsFile {
        groups: groups.collect(),
    };
    Ok(format!("{COMMENT}\n{}", text::write_toml(&file, &[])?))
}
