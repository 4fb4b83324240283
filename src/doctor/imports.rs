//! Which of CUDA's and the framework's libraries an `import` would load.

use super::loader::{FoundLibrary, FoundThrough, LibraryRequest, Loader, Lookups, is_found};
use super::package::InstalledPackage;
use crate::disk;
use crate::env::preloaded_libraries;
use crate::model::{LibraryNeeds, Rules};

/// The libraries of old torch releases, beside the catalog's prefixes for current ones.
const OLD_FRAMEWORK_LIBRARIES: [&str; 2] = ["libcaffe2", "libATen"];

fn is_followed(rules: &Rules, name: &str) -> bool {
    let current = rules.framework_libraries.iter().map(String::as_str);
    let mut framework_prefixes = current.chain(OLD_FRAMEWORK_LIBRARIES);
    rules.is_toolkit_library(name) || framework_prefixes.any(|prefix| name.starts_with(prefix))
}

/// Adds what importing `package` would load to the `lookups` of a process.
pub fn import(loader: &Loader, rules: &Rules, package: &InstalledPackage, lookups: &mut Lookups) {
    for path in preloaded_libraries(&package.site, &package.name) {
        let name = disk::file_name(&path).to_owned();
        let through = FoundThrough::EmbeddedPath;
        let request = LibraryRequest {
            needed_by: package.site.clone(),
            found: Some(FoundLibrary { path, through }),
        };
        lookups.insert(name, request);
    }
    let package_rules = rules.for_package(&package.name);
    let mut binaries: Vec<_> = package
        .binaries
        .iter()
        .filter(|binary| binary.needed.iter().any(|name| is_followed(rules, name)))
        .collect();
    // The first request for a name settles it, so the order matters. The package may load one
    // library by hand. Then Python loads its modules, and those load the `lib*` files beside them.
    binaries.sort_by_key(|binary| {
        let is_first = package_rules.loads_first.as_deref() == Some(binary.file_name());
        let is_module = !binary.file_name().starts_with("lib");
        (!is_first, !is_module, !package_rules.decides(&binary.path))
    });
    for binary in binaries {
        let path = package.site.join(&binary.path);
        loader.load(&path, lookups, |name| is_followed(rules, name));
    }
    let needs = library_needs(rules, package).unwrap_or_default();
    for need in needs.provided {
        open(loader, rules, package, need.soname, lookups);
    }
}

pub fn library_needs<'a>(
    rules: &'a Rules,
    package: &'a InstalledPackage,
) -> Option<LibraryNeeds<'a>> {
    let declared = package
        .requires
        .iter()
        .filter(|other| other.marker.is_true());
    let declared = declared.map(|requirement| &requirement.name);
    rules.library_needs(&package.name, &package.version, &package.facts, declared)
}

/// Adds what the package's `dlopen` of `soname` would load.
fn open(
    loader: &Loader,
    rules: &Rules,
    package: &InstalledPackage,
    soname: &str,
    lookups: &mut Lookups,
) {
    if is_found(soname, lookups) {
        return;
    }
    let loading = rules
        .libraries
        .loading_rules(&package.name, &package.version);
    let opened_by = loading.and_then(|loading| loading.opened_by.as_deref());
    let opener = package.binaries.iter().find(|binary| match opened_by {
        Some(name) => binary.file_name() == name,
        None => binary.named().iter().any(|name| name == soname),
    });
    let opener = package.site.join(opener.map_or("", |binary| &binary.path));
    let found = loader.find_for(&opener, soname);
    if let Some(found) = &found {
        loader.load(&found.path, lookups, |name| is_followed(rules, name));
    }
    let request = LibraryRequest {
        needed_by: opener,
        found,
    };
    lookups.insert(soname.to_owned(), request);
}
