//! Which of a wheel's libraries would be loaded beside an NVIDIA GPU, and the glibc that they need.

use super::binary::Binary;
use crate::model::{Glibc, Library, PackageRules, Rules, group_alternatives};

/// Its libraries without those for other vendors' GPUs, in sets of which one is loaded.
pub fn loadable<'a>(
    binaries: &'a [Binary],
    package_rules: &PackageRules,
    rules: &Rules,
) -> Vec<Vec<&'a Binary>> {
    let has_kernels = |binary: &&Binary| binary.main.is_some();
    // Such a package loads one library, whatever they are called.
    if package_rules.per_toolkit && binaries.iter().any(|binary| has_kernels(&binary)) {
        return vec![binaries.iter().filter(has_kernels).collect()];
    }
    let own = binaries
        .iter()
        .filter(|binary| has_kernels(binary) || !is_for_another_vendor(binary, rules));
    group_alternatives(own, |binary| &binary.path)
}

/// Does the wheel stand by itself, so that a library which links the framework is only a plug-in for
/// that? Open3D has kernels and a module of its own, and operators for torch that few ever load.
pub fn stands_without_framework(
    binaries: &[Binary],
    package_rules: &PackageRules,
    rules: &Rules,
) -> bool {
    let (plugins, own): (Vec<_>, Vec<_>) = binaries
        .iter()
        .partition(|binary| binary.links_framework(rules));
    package_rules.role.is_none()
        && !plugins.is_empty()
        && !plugins.iter().any(|binary| binary.is_python_module())
        && own.iter().any(|binary| binary.is_python_module())
        && own.iter().any(|binary| binary.main.is_some())
}

/// The glibc without which none of some set would load.
pub fn least_glibc(sets: &[Vec<&Binary>]) -> Option<Glibc> {
    let least_of = |set: &Vec<&Binary>| set.iter().map(|binary| binary.glibc).min()?;
    sets.iter().filter_map(least_of).max()
}

/// A library's kernels, with its glibc if that is more than the `least` that its wheel needs.
pub fn kernels_of(binary: &Binary, least: Option<Glibc>) -> Option<Library> {
    Some(Library {
        glibc: binary.glibc.filter(|_| binary.glibc > least),
        ..binary.main.clone()?
    })
}

fn is_for_another_vendor(binary: &Binary, rules: &Rules) -> bool {
    let prefixes = &rules.other_vendor_libraries;
    let mut needed = binary.needed.iter();
    needed.any(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn binary(path: &str, glibc: u8, needed: &[&str]) -> Binary {
        Binary {
            path: path.to_owned(),
            needed: needed.iter().map(|&name| name.to_owned()).collect(),
            glibc: Some(Glibc(glibc.into())),
            ..Binary::default()
        }
    }

    fn glibc(binaries: &[Binary], package_rules: &str) -> Option<Glibc> {
        let mut rules = Rules::default();
        rules.other_vendor_libraries = vec!["libsycl".to_owned()];
        let package_rules = toml::from_str(package_rules).unwrap();
        least_glibc(&loadable(binaries, &package_rules, &rules))
    }

    #[test]
    fn a_library_for_another_vendor_does_not_count() {
        let binaries = [
            binary("a.so", 17, &[]),
            binary("b.so", 32, &["libsycl.so.8"]),
        ];
        assert_eq!(glibc(&binaries, ""), Some(Glibc(17)));
    }

    #[test]
    fn of_alternatives_the_least_demanding_counts_and_of_the_rest_the_most() {
        let binaries = [
            binary("a_cuda124.so", 17, &[]),
            binary("a_cuda126.so", 34, &[]),
            binary("b.so", 14, &[]),
        ];
        assert_eq!(glibc(&binaries, ""), Some(Glibc(17)));
    }

    #[test]
    fn a_package_with_a_library_for_each_toolkit_loads_none_without_kernels() {
        let mut binaries = [binary("a.so", 17, &[]), binary("b.so", 32, &[])];
        binaries[0].main = Some(Library::default());
        assert_eq!(glibc(&binaries, ""), Some(Glibc(32)));
        assert_eq!(glibc(&binaries, "per-toolkit = true"), Some(Glibc(17)));
    }
}
