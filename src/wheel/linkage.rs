//! What a package's libraries ask of the loader and of the primary framework.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use super::binary::Binary;
use super::elf::{Elf, ReadAt, SymbolKind};
use crate::model::{PackageRules, Role, Rules, SymbolHash};

#[derive(Debug, Clone, Default)]
pub struct Linkage {
    /// The file names of the libraries that ask for an executable stack.
    pub executable_stack: BTreeSet<String>,
    required: BTreeSet<SymbolHash>,
    /// An extension may define symbols in the framework's namespaces too.
    defined: BTreeSet<SymbolHash>,
}

impl Linkage {
    /// A library whose tables cannot be read adds nothing.
    pub fn add(
        &mut self,
        binary: &Binary,
        source: &dyn ReadAt,
        size: u64,
        package_rules: &PackageRules,
        rules: &Rules,
    ) {
        let Ok(Some(elf)) = Elf::open(source, size) else {
            return;
        };
        if elf.has_executable_stack().is_ok_and(|asks| asks) {
            self.executable_stack.insert(binary.file_name().to_owned());
        }
        // A companion's version says which framework it is for.
        let is_in_step = package_rules.is(Role::Framework) || package_rules.is(Role::Companion);
        if is_in_step || package_rules.has_optional_kernels() || !binary.links_framework(rules) {
            return;
        }
        let _ = elf.for_each_symbol(|symbol, kind| {
            if rules.is_framework_symbol(symbol) {
                let symbols = match kind {
                    SymbolKind::Required => &mut self.required,
                    SymbolKind::Exported => &mut self.defined,
                };
                symbols.insert(SymbolHash::of(symbol));
            }
        });
    }

    pub fn add_file(
        &mut self,
        binary: &Binary,
        location: &Path,
        package_rules: &PackageRules,
        rules: &Rules,
    ) {
        if let Ok(file) = File::open(location)
            && let Ok(metadata) = file.metadata()
        {
            self.add(binary, &file, metadata.len(), package_rules, rules);
        }
    }

    /// The symbols that the framework must export.
    pub fn framework_symbols(&self) -> BTreeSet<SymbolHash> {
        self.required.difference(&self.defined).copied().collect()
    }
}
