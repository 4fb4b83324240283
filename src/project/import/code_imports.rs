//! What a project's code imports, beside what its files declare.

use std::collections::BTreeSet;

use super::note::Note;
use super::rules::ImportRules;
use crate::model::{PackageName, Rules};
use crate::project::code::ModuleUse;

#[derive(Default)]
pub struct CodeImports {
    imports: Vec<Import>,
}

struct Import {
    usage: ModuleUse,
    /// The package that is known to provide the module, or else the one that is named like it.
    package: PackageName,
}

/// What the files leave out.
pub(super) struct Omissions {
    pub added: Vec<PackageName>,
    pub notes: Vec<Note>,
}

impl CodeImports {
    pub fn new<'a>(
        uses: Vec<ModuleUse>,
        provider: impl Fn(&str) -> Option<&'a PackageName>,
    ) -> Self {
        let import = |usage: ModuleUse| {
            let package = provider(&usage.module)
                .cloned()
                .or_else(|| usage.module.parse().ok())?;
            Some(Import { usage, package })
        };
        Self {
            imports: uses.into_iter().filter_map(import).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.imports.is_empty()
    }

    pub(super) fn uses(&self, package: &PackageName) -> bool {
        self.imports.iter().any(|import| import.seems_from(package))
    }

    pub(super) fn omissions(
        &self,
        declared: &BTreeSet<PackageName>,
        import_rules: &ImportRules,
        rules: &Rules,
    ) -> Omissions {
        let declared = with_stand_ins(declared, rules);
        let mut added = Vec::new();
        let main = self.main_framework(&declared, import_rules);
        for (framework, companions) in &import_rules.added_for_imports {
            let is_main = main.is_some_and(|main| main.package == *framework);
            if is_main || declared.contains(framework) {
                added.extend(main.filter(|_| is_main));
                added.extend(
                    companions
                        .iter()
                        .filter_map(|name| self.of(name))
                        .filter(|import| import.usage.needed_by > 0),
                );
            }
        }
        added.retain(|import| !declared.contains(&import.package));

        let mut notes: Vec<_> = added
            .iter()
            .map(|import| Note::Imported {
                name: import.package.clone(),
                by: import.usage.example.clone(),
            })
            .collect();
        let added: Vec<_> = added
            .into_iter()
            .map(|import| import.package.clone())
            .collect();
        let is_named = |import: &&Import| {
            declared
                .iter()
                .chain(&added)
                .any(|name| import.seems_from(name))
        };
        let unnamed = self
            .imports
            .iter()
            .filter(|import| import.usage.needed_by > 0 && !is_named(import));
        let unnamed: Vec<_> = unnamed.map(|import| import.usage.module.clone()).collect();
        if !unnamed.is_empty() {
            notes.push(Note::UnnamedImports(unnamed));
        }
        Omissions { added, notes }
    }

    /// The one that most files need. A script that converts another framework's weights does not bring that in.
    fn main_framework(
        &self,
        declared: &BTreeSet<PackageName>,
        import_rules: &ImportRules,
    ) -> Option<&Import> {
        let frameworks = || import_rules.added_for_imports.keys();
        let imported = frameworks().filter_map(|name| self.of(name));
        let main = imported
            .max_by_key(|import| (import.usage.needed_by, declared.contains(&import.package)))?;
        (main.usage.needed_by > 0 || !frameworks().any(|name| declared.contains(name)))
            .then_some(main)
    }

    fn of(&self, package: &PackageName) -> Option<&Import> {
        let imports = self
            .imports
            .iter()
            .filter(|import| import.package == *package);
        imports.max_by_key(|import| import.usage.needed_by)
    }
}

impl Import {
    /// `absl-py` has `absl`, `pyzmq` has `zmq`, and `huggingface-hub` has `huggingface_hub`. But `torch-ema` has no `torch`.
    fn seems_from(&self, package: &PackageName) -> bool {
        let module = self.usage.module.to_lowercase().replace('_', "");
        let words: Vec<_> = package.as_str().split('-').collect();
        let core: Vec<_> = words
            .iter()
            .copied()
            .filter(|word| !AFFIXES.contains(word))
            .collect();
        *package == self.package
            || [words.concat(), core.concat()]
                .iter()
                .any(|name| *name == module || name.strip_prefix("py") == Some(&module))
    }
}

/// Words in a package's name that its module's name does without.
const AFFIXES: [&str; 11] = [
    "py", "python", "core", "base", "binary", "headless", "cpu", "gpu", "dm", "openai", "pypi",
];

/// With the other names under which each can be had.
fn with_stand_ins(declared: &BTreeSet<PackageName>, rules: &Rules) -> BTreeSet<PackageName> {
    let mut all = declared.clone();
    for names in rules
        .stand_ins
        .iter()
        .filter(|names| names.iter().any(|name| declared.contains(name)))
    {
        all.extend(names.iter().cloned());
    }
    for (name, family) in &rules.families {
        if family
            .members
            .iter()
            .any(|member| declared.contains(&member.package))
        {
            all.insert(name.clone());
        }
    }
    all
}
