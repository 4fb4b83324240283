//! Does the installed framework export every symbol of its own that an extension needs?
//!
//! Versions and tags can all match while the extension was compiled against another build.

use std::collections::BTreeMap;
use std::fs::File;

use crate::doctor::check_context::CheckContext;
use crate::doctor::finding::{Finding, FindingCode};
use crate::doctor::package::InstalledPackage;
use crate::model::partner::is_for_other_release;
use crate::model::{PackageName, Rules};
use crate::wheel::{Binary, Elf, SymbolKind};

/// For each symbol, the packages that need it, each with a library of theirs that does.
type NeededSymbols<'a> = BTreeMap<Vec<u8>, BTreeMap<&'a PackageName, &'a str>>;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let Some(framework) = context.framework() else {
        return Vec::new();
    };
    // Without all of the framework's libraries, any symbol would seem to be missing.
    if framework.binaries.is_empty() || !framework.facts.unreadable.is_empty() {
        return Vec::new();
    }
    let extensions: Vec<_> = context
        .importable_packages()
        .filter(|package| uses_framework(context.rules, package, framework))
        .collect();
    let mut missing = needed_symbols(context.rules, framework, &extensions);
    // An extension may define symbols in the framework's namespaces too.
    for package in [&framework].into_iter().chain(&extensions) {
        remove_exported(context.rules, package, &mut missing);
    }
    extensions
        .iter()
        .filter_map(|extension| report_missing(extension, framework, &missing))
        .collect()
}

fn uses_framework(rules: &Rules, package: &InstalledPackage, framework: &InstalledPackage) -> bool {
    let requires_it = package
        .requires
        .iter()
        .any(|requirement| requirement.name == framework.name);
    package.name != framework.name && (requires_it || rules.links_framework(&package.facts))
}

/// Of a package with a library for each release of the framework, the others are never loaded.
fn needed_symbols<'a>(
    rules: &Rules,
    framework: &InstalledPackage,
    extensions: &[&'a InstalledPackage],
) -> NeededSymbols<'a> {
    let mut needed = NeededSymbols::new();
    for package in extensions {
        let is_unused = |binary: &Binary| {
            !package.facts.library_for.is_empty()
                && is_for_other_release(&binary.path, &framework.name, &framework.version)
        };
        for binary in package.binaries.iter().filter(|binary| !is_unused(binary)) {
            for_each_symbol(package, binary, |symbol, kind| {
                if kind == SymbolKind::Required && rules.is_framework_symbol(symbol) {
                    let users = needed.entry(symbol.to_vec()).or_default();
                    users.insert(&package.name, binary.file_name());
                }
            });
        }
    }
    needed
}

fn remove_exported(rules: &Rules, package: &InstalledPackage, needed: &mut NeededSymbols) {
    for binary in &package.binaries {
        if needed.is_empty() {
            return;
        }
        for_each_symbol(package, binary, |symbol, kind| {
            if kind == SymbolKind::Exported && rules.is_framework_symbol(symbol) {
                needed.remove(symbol);
            }
        });
    }
}

/// A library that cannot be read is passed over, since another check reports it.
fn for_each_symbol(
    package: &InstalledPackage,
    binary: &Binary,
    visit: impl FnMut(&[u8], SymbolKind),
) {
    if let Ok(file) = File::open(package.site.join(&binary.path))
        && let Ok(metadata) = file.metadata()
        && let Ok(Some(elf)) = Elf::open(&file, metadata.len())
    {
        let _ = elf.for_each_symbol(visit);
    }
}

fn report_missing(
    extension: &InstalledPackage,
    framework: &InstalledPackage,
    missing: &NeededSymbols,
) -> Option<Finding> {
    let InstalledPackage { name, version, .. } = extension;
    let mut own = missing
        .iter()
        .filter_map(|(symbol, users)| Some((symbol, users.get(name)?)));
    let (first, library) = own.next()?;
    let first = String::from_utf8_lossy(first);
    let symbols = match own.count() {
        0 => first.into_owned(),
        more => format!("{first} and {more} more"),
    };
    let message = format!(
        "{library} of {name} {version} needs the symbol {symbols}, which {framework} does not \
         export: it was compiled against another build"
    );
    let fix = format!(
        "compile it against this one: pip install --force-reinstall --no-deps --no-cache-dir \
         --no-build-isolation --no-binary :all: {name}"
    );
    Some(
        Finding::error(FindingCode::CompanionMismatch, message)
            .with_fix(fix)
            .replacing(name),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::package;

    #[test]
    fn the_first_missing_symbol_is_named_and_the_extensions_others_are_counted() {
        let ops = package("ops", "1");
        let other = package("other", "1");
        let missing = [(b"a", &other), (b"b", &ops), (b"c", &ops)]
            .map(|(symbol, user)| (symbol.to_vec(), BTreeMap::from([(&user.name, "_C.so")])));
        let finding = report_missing(&ops, &package("torch", "2"), &missing.into()).unwrap();
        assert!(
            finding.message.contains("the symbol b and 1 more,"),
            "{finding:?}"
        );
    }
}
