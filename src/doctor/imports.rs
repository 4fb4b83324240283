//! Which of CUDA's and the framework's libraries an `import` would load.

use super::loader::{Loader, Lookups};
use super::package::InstalledPackage;
use crate::model::Rules;

/// The libraries of old torch releases, beside the catalog's prefixes for current ones.
const OLD_FRAMEWORK_LIBRARIES: [&str; 2] = ["libcaffe2", "libATen"];

fn is_followed(rules: &Rules, name: &str) -> bool {
    let current = rules.framework_libraries.iter().map(String::as_str);
    let mut framework_prefixes = current.chain(OLD_FRAMEWORK_LIBRARIES);
    rules.is_toolkit_library(name) || framework_prefixes.any(|prefix| name.starts_with(prefix))
}

/// Adds what importing `package` would load to the `lookups` of a process.
pub fn import(loader: &Loader, rules: &Rules, package: &InstalledPackage, lookups: &mut Lookups) {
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
}
