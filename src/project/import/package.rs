//! Reads the files of a package: `setup.cfg`, `setup.py` and `pyproject.toml`. None is run.
//!
//! The package itself becomes a dependency, so its build backend has the last word on what it needs.
//! What the files spell out is listed too, which makes those direct dependencies.

use std::path::Path;

use super::line::SourceLine;
use super::requirements::RequirementsReader;
use super::statement::Statement;
use crate::error::Result;
use crate::project::manifest::PyProject;
use crate::text::{self, regex};

pub fn read_setup_cfg(file: &Path, pip: &mut RequirementsReader) -> Result<Vec<Statement>> {
    let source = text::read(file, text::LIMIT)?;
    let at = |offset| SourceLine::at_offset(file, &source, offset);
    let mut statements = Vec::new();
    if let Some(range) = regex!(r"(?im)^python[_-]requires[ \t]*[=:]([^#\n]+)")
        .captures(&source)
        .and_then(|found| found.get(1))
    {
        statements.push(python(range.as_str(), &at(range.start()))?);
    }
    let list =
        regex!(r"(?im)^install[_-]requires[ \t]*[=:](.*(?:\n(?:[ \t#].*)?)*?)(?:\n[^\s#]|\z)")
            .captures(&source);
    if let Some(list) = list.and_then(|found| found.get(1)) {
        for item in regex!(r"(?m)^[ \t]*([^\s#;].*?)(?:\s+#.*)?$").captures_iter(list.as_str()) {
            let line = at(list.start() + item.get_match().start());
            let written = match item[1].strip_prefix("file:") {
                Some(files) => text::join(
                    files.split(',').map(|file| format!("-r {}", file.trim())),
                    " ",
                ),
                None => item[1].to_owned(),
            };
            statements.extend(pip.read_embedded(&written, &line)?);
        }
    }
    Ok(statements)
}

pub fn read_setup_py(file: &Path, pip: &mut RequirementsReader) -> Result<Vec<Statement>> {
    let source = text::read(file, text::LIMIT)?;
    let at = |offset| SourceLine::at_offset(file, &source, offset);
    let mut statements = Vec::new();
    if let Some(range) = regex!(r#"(?m)^[^#\n]*\bpython_requires\s*=\s*["']([^"']+)["']"#)
        .captures(&source)
        .and_then(|found| found.get(1))
    {
        statements.push(python(range.as_str(), &at(range.start()))?);
    }
    let Some((start, list)) = literal_requirements(&source) else {
        return Ok(statements);
    };
    for item in regex!(r#"#.*|"([^"]+)"|'([^']+)'"#).captures_iter(list) {
        if let Some(written) = item.get(1).or(item.get(2)) {
            statements.extend(pip.read_embedded(written.as_str(), &at(start + written.start()))?);
        }
    }
    Ok(statements)
}

/// The inside of `install_requires`, with its offset, if that is a list of plain strings or the name of one.
fn literal_requirements(source: &str) -> Option<(usize, &str)> {
    let argument = regex!(r"(?m)^[^#\n]*\binstall_requires\s*=\s*")
        .find_iter(source)
        .last()?;
    let mut start = argument.end();
    if let Some(name) = regex!(r"^(\w+)\s*[,)]").captures(&source[start..]) {
        let mut assignments = regex!(r"(?m)^(\w+)\s*=\s*").captures_iter(source);
        start = assignments
            .find(|assignment| assignment[1] == name[1])?
            .get_match()
            .end();
    }
    let string = r#"(?:"[^"\\\n]*"|'[^'\\\n]*')"#;
    let space = r"(?:\s|#.*\n)*";
    let list = regex::Regex::new(&format!(
        r"^[\[(]((?:{space}{string}{space},)*{space}{string}?{space})[\])]"
    ))
    .ok()?;
    let inside = list.captures(&source[start..])?.get(1)?;
    Some((start + inside.start(), inside.as_str()))
}

/// For one that is not the manifest itself.
pub fn read_pyproject(file: &Path) -> Result<Vec<Statement>> {
    text::read(file, text::LIMIT)?;
    let project = PyProject::in_folder(&file.with_file_name(""))?.project;
    let python = project
        .requires_python
        .and_then(|range| range.to_string().parse().ok());
    // A path in it starts at its own folder, and comes with the package.
    let from_indexes = project
        .dependencies
        .into_iter()
        .filter(|dependency| dependency.origin.is_none());
    Ok(from_indexes
        .map(Statement::dependency)
        .chain([Statement::Python(python)])
        .collect())
}

fn python(range: &str, line: &SourceLine) -> Result<Statement> {
    // setuptools once took `>=3.6.*`.
    let range = regex!(r"([<>]=?\s*[\d.]*\d)\.\*").replace_all(range.trim(), "$1");
    Ok(Statement::Python(Some(
        range.parse().map_err(|cause: String| line.error(cause))?,
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(source: &str) -> Option<&str> {
        literal_requirements(source).map(|(_, list)| list)
    }

    #[test]
    fn a_list_is_found_through_its_name() {
        assert_eq!(
            list("NEEDS = ['a', # why\n 'b']\nsetup(install_requires=NEEDS)"),
            Some("'a', # why\n 'b'")
        );
    }

    #[test]
    fn a_list_that_is_computed_is_left_to_the_build() {
        assert_eq!(list("setup(install_requires=['a==' + VERSION])"), None);
        assert_eq!(list("setup(install_requires=read('a.txt'))"), None);
    }
}
