//! Reads Pipenv's `Pipfile`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use super::line::SourceLine;
use super::note::Note;
use super::statement::{IndexKind, Statement};
use crate::error::{ErrorCode, Result};
use crate::project::table_entry::TableEntry;
use crate::text;

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
struct Pipfile {
    source: Vec<Source>,
    requires: BTreeMap<String, Spanned<String>>,
    packages: BTreeMap<Spanned<String>, toml::Value>,
    dev_packages: toml::Table,
    pipenv: toml::Table,
}

#[derive(Deserialize)]
struct Source {
    #[serde(default)]
    name: String,
    url: String,
}

pub fn read(file: &Path) -> Result<Vec<Statement>> {
    let source = text::read(file, text::LIMIT)?;
    let pipfile: Pipfile = text::parse_toml(&source, file.display(), ErrorCode::BadRequirements)?;
    let at = |text: &Spanned<String>| SourceLine::at_offset(file, &source, text.span().start);
    let mut statements = Vec::new();
    // Pipenv writes the public index into every file, under this name.
    for Source { url, .. } in pipfile
        .source
        .into_iter()
        .filter(|source| source.name != "pypi")
    {
        statements.push(Statement::Index {
            kind: IndexKind::Extra,
            location: url,
            folder: file.with_file_name(""),
        });
    }
    if let Some(python) = pipfile
        .requires
        .get("python_version")
        .or(pipfile.requires.get("python_full_version"))
    {
        let minor = text::join(python.get_ref().split('.').take(2), ".");
        if minor != "3" {
            statements.push(Statement::Python(Some(
                minor
                    .parse()
                    .map_err(|cause: String| at(python).error(cause))?,
            )));
        }
    }
    for (name, value) in &pipfile.packages {
        for entry in TableEntry::all_in(value).map_err(|cause| at(name).error(cause))? {
            statements.push(Statement::dependency(
                entry
                    .dependency(name.get_ref())
                    .map_err(|cause| at(name).error(cause))?,
            ));
        }
    }
    if pipfile
        .pipenv
        .get("allow_prereleases")
        .and_then(toml::Value::as_bool)
        == Some(true)
    {
        statements.push(Statement::Prerelease);
    }
    if !pipfile.dev_packages.is_empty() {
        statements.push(Statement::Skipped(Note::ForDevelopment(
            pipfile.dev_packages.keys().cloned().collect(),
        )));
    }
    Ok(statements)
}
