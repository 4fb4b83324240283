//! Libraries that a package needs, and that the loader would not find.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::search::LibrarySearch;
use crate::disk;
use crate::doctor::finding::{Finding, FindingCode, Severity};
use crate::doctor::imports::library_needs;
use crate::doctor::loader::{Lookups, is_found};
use crate::doctor::package::InstalledPackage;
use crate::text::{self, shell_quote};
use crate::wheel::Binary;

/// The libraries that `package` needs and the environment has, where the loader does not look.
pub fn unreachable(
    search: &LibrarySearch,
    package: &InstalledPackage,
    lookups: &Lookups,
    with_framework: &Lookups,
) -> Option<Finding> {
    let rules = search.context.rules;
    let mut names = Vec::new();
    let mut folders = BTreeSet::new();
    for need in library_needs(rules, package)?.provided {
        if let Some(own) = search.own.get(need.soname)
            && !is_found(need.soname, lookups)
        {
            names.push(need.soname);
            folders.extend(
                own.path
                    .parent()
                    .map(Path::display)
                    .map(|path| path.to_string()),
            );
        }
    }
    if names.is_empty() {
        return None;
    }
    // A package that the catalog does not know may open them from its Python code.
    let loading = rules
        .libraries
        .loading_rules(&package.name, &package.version);
    let (severity, unless) = if names.iter().all(|name| is_found(name, with_framework)) {
        (Severity::Note, ", unless the framework is imported first")
    } else if loading.is_none() {
        (Severity::Note, ", unless the package opens them itself")
    } else {
        (Severity::Error, "")
    };
    let message = format!(
        "{package} needs {}, which the environment has and the loader will not find{unless}",
        text::list(names)
    );
    let folders = shell_quote(&text::join(folders, ":"));
    let fix = format!("export LD_LIBRARY_PATH={folders}:$LD_LIBRARY_PATH");
    let finding = Finding::new(severity, FindingCode::LibraryMissing, message).with_fix(fix);
    Some(finding.mended_by_installing(rules.family_name(&package.name)))
}

/// The libraries that `package` links or opens, and that are nowhere.
pub fn missing(
    search: &LibrarySearch,
    package: &InstalledPackage,
    lookups: &Lookups,
) -> Option<Finding> {
    let mut names = BTreeSet::new();
    for binary in essential_binaries(search, package, lookups) {
        let missing = binary
            .needed
            .iter()
            .filter(|name| is_missing(search, name, lookups));
        names.extend(missing.cloned());
    }
    let mut wheels = Vec::new();
    for need in library_needs(search.context.rules, package)
        .unwrap_or_default()
        .provided
    {
        let is_optional_link =
            package.facts.links.contains(need.soname) && !names.contains(need.soname);
        if !is_optional_link && is_missing(search, need.soname, lookups) {
            names.insert(need.soname.to_owned());
            wheels.push(shell_quote(&need.provider.requirement().to_string()));
        }
    }
    if package.facts.uses_cuda() && wheels.is_empty() {
        for prefix in &search.context.rules_for(package).opens {
            let mut loaded = lookups.keys().filter(|name| is_found(name, lookups));
            if !loaded.any(|name| name.starts_with(prefix)) && !exists_anywhere(search, prefix) {
                names.insert(format!("{}.so", prefix.trim_end_matches('.')));
            }
        }
    }
    if names.is_empty() {
        return None;
    }
    let names = text::list(names);
    let message =
        format!("{package} needs {names}, which neither the environment nor the system has");
    let finding = Finding::error(FindingCode::LibraryMissing, message);
    if wheels.is_empty() || package.installer.as_deref() == Some("gpuenv") {
        return Some(finding.replacing(&package.name));
    }
    let wheels = wheels.join(" ");
    let finding = finding.with_fix(format!("pip install {wheels}, and run doctor again"));
    Some(finding.mended_by_installing(search.context.rules.family_name(&package.name)))
}

fn is_missing(search: &LibrarySearch, name: &str, lookups: &Lookups) -> bool {
    search.context.rules.is_toolkit_library(name)
        && !search.own.contains_key(name)
        && lookups
            .get(name)
            .is_some_and(|lookup| lookup.found.is_none())
}

/// The libraries that the package cannot do without. Many wheels also have optional ones, for
/// TensorRT say, so the catalog names those that count. Where it does not, the package is
/// broken only if none of its CUDA libraries can load.
fn essential_binaries<'p>(
    search: &LibrarySearch,
    package: &'p InstalledPackage,
    lookups: &Lookups,
) -> Vec<&'p Binary> {
    let rules = search.context.rules_for(package);
    let links_toolkit = |binary: &&Binary| {
        binary
            .needed
            .iter()
            .any(|name| search.context.rules.is_toolkit_library(name))
    };
    let cannot_load = |binary: &&Binary| {
        binary
            .needed
            .iter()
            .any(|name| is_missing(search, name, lookups))
    };
    let mut binaries: Vec<_> = package.binaries.iter().filter(links_toolkit).collect();
    let catalog_names_some = package
        .binaries
        .iter()
        .any(|binary| rules.decides(&binary.path));
    if catalog_names_some || !binaries.iter().all(cannot_load) {
        binaries.retain(|binary| {
            rules.decides(&binary.path) || rules.loads_first.as_deref() == Some(binary.file_name())
        });
    }
    binaries
}

/// Is a library with this prefix anywhere that a package would look, when it opens one by hand?
fn exists_anywhere(search: &LibrarySearch, prefix: &str) -> bool {
    search.own.keys().any(|name| name.starts_with(prefix))
        || search
            .loader
            .cache()
            .iter()
            .any(|cached| cached.name.starts_with(prefix))
        || toolkit_folders(search)
            .iter()
            .flat_map(|folder| disk::children(folder))
            .any(|path| disk::file_name(&path).starts_with(prefix))
}

fn toolkit_folders(search: &LibrarySearch) -> Vec<PathBuf> {
    let mut folders = search.loader.library_path().to_vec();
    folders.push(search.environment.prefix.join("lib"));
    for home in &search.context.variables.cuda_homes {
        folders.push(home.join("lib64"));
    }
    folders.push("/usr/local/cuda/lib64".into());
    folders
}
