//! Which import statements to try, and how much each matters.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::model::PackageName;
use crate::project::code::{OwnModule, Source, Sources, Statement, is_for_side_task};

/// The weightiest sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Always,
    /// In a function, under a condition, or for a side task.
    Sometimes,
    /// The project has a module of that name too, which may be the one that is meant.
    Perhaps,
}

/// Who asks for an import.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Importer {
    Dependency(PackageName),
    Source { path: PathBuf, line: usize },
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reason {
    pub need: Need,
    pub importer: Importer,
}

/// For each top-level module, its statements, each with the weightiest reason to try it.
#[derive(Default)]
pub struct Plan(pub BTreeMap<String, BTreeMap<Statement, Reason>>);

impl Plan {
    pub fn add_dependency(&mut self, package: &PackageName, module: &str) {
        let reason = Reason {
            need: Need::Always,
            importer: Importer::Dependency(package.clone()),
        };
        self.add(Statement::import(module), reason);
    }

    pub fn add_sources(&mut self, sources: &Sources) {
        for Source { path, listing } in &sources.files {
            for import in &listing.imports {
                let need = match sources.own_module(import.statement.root(), path) {
                    Some(OwnModule::OnPath) => continue,
                    Some(OwnModule::Elsewhere) => Need::Perhaps,
                    None if import.always && !is_for_side_task(path) => Need::Always,
                    None => Need::Sometimes,
                };
                let importer = Importer::Source {
                    path: path.clone(),
                    line: import.line,
                };
                self.add(import.statement.clone(), Reason { need, importer });
            }
        }
    }

    fn add(&mut self, statement: Statement, reason: Reason) {
        let statements = self.0.entry(statement.root().to_owned()).or_default();
        if statements
            .get(&statement)
            .is_none_or(|known| reason < *known)
        {
            statements.insert(statement, reason);
        }
    }
}
