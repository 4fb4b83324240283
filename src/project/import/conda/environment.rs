//! Reads the entries of an `environment.yml`, and decides what becomes of each.

use std::collections::BTreeSet;
use std::path::Path;

use uv_pep508::VersionOrUrl;

use super::map::CondaMap;
use super::spec::{CondaSpec, ReleaseLength};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Dependency, PackageName, Rules, are_disjoint};
use crate::project::import::code_imports::CodeImports;
use crate::project::import::line::SourceLine;
use crate::project::import::note::Note;
use crate::project::import::requirements::RequirementsReader;
use crate::project::import::rules::ImportRules;
use crate::project::import::statement::Statement;
use crate::project::import::yaml::{self, Node, Value};
use crate::text;

const MAX_BYTES: u64 = 1 << 20;

/// A file with this many pinned builds was written by `conda env export`.
const MIN_EXPORTED_BUILDS: usize = 10;

pub struct CondaReader<'a> {
    pub import_rules: &'a ImportRules,
    pub rules: &'a Rules,
    pub map: &'a CondaMap,
    pub code: &'a CodeImports,
}

/// What a conda package is, outside conda.
enum Counterpart {
    Python,
    Wheel(PackageName),
    Program,
    CudaSelector,
    /// A system library or a part of conda, which wheels do without.
    Needless,
    Unknown,
}

impl CondaReader<'_> {
    /// What the file says. `pip` reads the entries of its `pip` list.
    pub fn read(&self, file: &Path, pip: &mut RequirementsReader) -> Result<Vec<Statement>> {
        let source = text::read(file, MAX_BYTES)?;
        let at = |number| SourceLine {
            file,
            source: &source,
            number,
        };
        let root = yaml::parse(&source).map_err(|error| at(error.line).error(error.message))?;
        let lists = root.as_ref().map(|root| root.get("dependencies"));
        let entries = match lists.unwrap_or_default().as_slice() {
            [_, again, ..] => return Err(at(again.line).error("`dependencies` is there twice")),
            [
                Node {
                    value: Value::List(entries),
                    ..
                },
            ] => entries,
            _ => {
                let message = format!("{} has no list under `dependencies`", file.display());
                return Err(Error::input(ErrorCode::BadRequirements, message));
            }
        };
        let mut specs = Vec::new();
        let mut of_pip = Vec::new();
        for entry in entries {
            let line = at(entry.line);
            match entry.text() {
                Some(written) => specs.push((
                    CondaSpec::parse(written).map_err(|cause| line.error(cause))?,
                    line,
                )),
                None => of_pip.extend(read_pip_list(entry, pip, at)?),
            }
        }
        let mut statements = self.statements(&specs)?;
        for statement in &mut statements {
            give_way(statement, &of_pip);
        }
        statements.extend(of_pip);
        Ok(statements)
    }

    fn statements(&self, specs: &[(CondaSpec, SourceLine)]) -> Result<Vec<Statement>> {
        let brought_along = self.brought_along(specs.iter().map(|(spec, _)| spec).collect());
        let mut statements = Vec::new();
        let mut needless = Vec::new();
        let mut unknown = Vec::new();
        for (spec, line) in specs {
            let is_clutter = brought_along.contains(spec.name.as_str());
            match self.counterpart(&spec.name) {
                Counterpart::Python => statements.push(Statement::Python(
                    spec.python().map_err(|cause| line.error(cause))?,
                )),
                Counterpart::CudaSelector => {
                    statements.push(Statement::Skipped(Note::CudaSelector(spec.text.clone())))
                }
                Counterpart::Wheel(name) if !is_clutter || self.is_wanted_itself(&name) => {
                    let dependency = self
                        .dependency(spec, &name)
                        .map_err(|cause| line.error(cause))?;
                    statements.push(Statement::CondaPackage(Box::new(dependency)));
                }
                // The build that its author had may be of another channel, or long gone.
                Counterpart::Program if !is_clutter => {
                    statements.extend(spec.name.parse().map(Statement::Tool))
                }
                Counterpart::Unknown if !is_clutter => unknown.push(spec.name.clone()),
                _ => needless.push(spec.name.clone()),
            }
        }
        if !needless.is_empty() {
            statements.push(Statement::Skipped(Note::CondaOnly(needless)));
        }
        if !unknown.is_empty() {
            statements.push(Statement::Skipped(Note::NoCounterpart(unknown)));
        }
        Ok(statements)
    }

    fn counterpart(&self, name: &str) -> Counterpart {
        if name == "python" {
            Counterpart::Python
        } else if let Some(wheel) = self.import_rules.wheel_name(name) {
            Counterpart::Wheel(wheel.clone())
        } else if self.import_rules.selects_cuda(name) {
            Counterpart::CudaSelector
        } else if self.import_rules.is_conda_only(name) {
            Counterpart::Needless
        } else if let Some(wheel) = self.map.wheel_name(name) {
            Counterpart::Wheel(wheel)
        } else if self.import_rules.is_system_library(name) {
            Counterpart::Needless
        } else if self.map.programs.contains(name) {
            Counterpart::Program
        } else {
            Counterpart::Unknown
        }
    }

    fn dependency(&self, spec: &CondaSpec, name: &PackageName) -> Result<Dependency, String> {
        let length = if self.import_rules.has_longer_versions(name) {
            4
        } else {
            3
        };
        let bounds = spec.specifiers(ReleaseLength(length))?;
        let mut dependency = Dependency::bare(name);
        dependency.requirement.version_or_url =
            (!bounds.is_empty()).then_some(VersionOrUrl::VersionSpecifier(bounds));
        Ok(dependency)
    }

    /// In an export, the packages that are there because another one needs them. Two that need each other stay.
    fn brought_along(&self, specs: Vec<&CondaSpec>) -> BTreeSet<&str> {
        let has_many_builds =
            specs.iter().filter(|spec| spec.has_build).count() >= MIN_EXPORTED_BUILDS;
        // With `--no-builds`, conda's own packages give it away.
        if !has_many_builds
            && !specs
                .iter()
                .any(|spec| self.import_rules.is_sign_of_export(&spec.name))
        {
            return BTreeSet::new();
        }
        let needed_by = |spec: &&CondaSpec| {
            let needs = self.map.needs_of(&spec.name);
            needs
                .filter(|other| self.map.needs_of(other).all(|back| back != spec.name))
                .collect::<Vec<_>>()
        };
        specs.iter().flat_map(needed_by).collect()
    }

    fn is_wanted_itself(&self, name: &PackageName) -> bool {
        self.code.uses(name) || self.rules.is_about_gpus(name)
    }
}

/// pip runs after conda, and so replaces what conda has installed, unless that satisfies it.
fn give_way(of_conda: &mut Statement, of_pip: &[Statement]) {
    let Statement::CondaPackage(replaced) = of_conda else {
        return;
    };
    for statement in of_pip {
        if let Statement::Requirement(winner, _) = statement
            && winner.name() == replaced.name()
            && (winner.origin.is_some() || are_disjoint(&winner.requirement, &replaced.requirement))
        {
            *of_conda = Statement::Skipped(Note::ReplacedByPip(replaced.clone()));
            return;
        }
    }
}

/// Reads an entry of `dependencies` that is not a package. `at` gives a line by its number.
fn read_pip_list<'a>(
    entry: &Node,
    pip: &mut RequirementsReader,
    at: impl Fn(usize) -> SourceLine<'a>,
) -> Result<Vec<Statement>> {
    let lists = entry.get("pip");
    let items = match (&entry.value, lists.first().map(|list| &list.value)) {
        (Value::Null, _) | (_, Some(Value::Null)) => return Ok(Vec::new()),
        (_, Some(Value::List(items))) if lists.len() == 1 => items,
        _ => {
            let message = "an entry here is neither a package nor a `pip` list";
            return Err(at(entry.line).error(message));
        }
    };
    let mut statements = Vec::new();
    for item in items {
        let line = at(item.line);
        match &item.value {
            Value::Null => {}
            Value::Text(written) => {
                let text = written.replace("-r file:", "-r ");
                statements.extend(pip.read_embedded(&text, &line)?);
            }
            _ => return Err(line.error("an entry under `pip` is not text")),
        }
    }
    Ok(statements)
}
