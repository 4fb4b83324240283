//! An environment's direct dependencies, and the modules by which each is imported.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::attempt::is_identifier;
use crate::doctor::check_context::CheckContext;
use crate::doctor::origin::InstalledFrom;
use crate::doctor::package::InstalledPackage;
use crate::model::{PackageName, Role};
use crate::project::Manifest;
use crate::{disk, text};

const MAX_TOP_LEVEL_BYTES: u64 = 1 << 20;

/// A package that has more, and none of its own name, is a collection of scripts or plugins.
const MAX_MODULES_PER_PACKAGE: usize = 8;

/// What wheels ship by mistake, beside the modules that they are for.
const STRAY_MODULES: [&str; 12] = [
    "benchmark",
    "benchmarks",
    "build_backend",
    "conftest",
    "doc",
    "docs",
    "example",
    "examples",
    "scripts",
    "setup",
    "test",
    "tests",
];

/// What every environment may have, whatever it is for.
const INSTALLERS: [&str; 4] = ["pip", "setuptools", "wheel", "uv"];

#[derive(Default)]
pub struct DirectDependencies<'a> {
    pub installed: Vec<&'a InstalledPackage>,
    pub absent: Vec<PackageName>,
}

impl<'a> DirectDependencies<'a> {
    /// The manifest's. One in an extra, in a group or with a marker may rightly be absent.
    pub fn of_project(context: &CheckContext<'a>, manifest: &Manifest) -> Self {
        let mut direct = Self::default();
        for (extra_or_group, dependency) in &manifest.dependencies {
            let requirement = &dependency.requirement;
            let name = &requirement.name;
            if manifest.name.as_ref() == Some(name) {
                continue;
            }
            if let Some(package) = installed_for(context, name) {
                direct.installed.push(package);
            } else if extra_or_group.is_none()
                && requirement.marker.is_true()
                && !manifest.table.exclude.contains(name)
            {
                direct.absent.push(name.clone());
            }
        }
        direct
    }

    /// Without a manifest: the frameworks, and the packages that no other requires.
    pub fn of_environment(context: &CheckContext<'a>) -> Self {
        let is_direct = |package: &&InstalledPackage| {
            !INSTALLERS.contains(&package.name.as_str())
                && (context.rules.is_primary_framework(&package.name)
                    || context.rules.families.contains_key(&package.name)
                    || context.rules_for(package).is(Role::Companion)
                    || !context
                        .packages
                        .iter()
                        .any(|other| other.always_requires(&package.name)))
        };
        Self {
            installed: context.importable_packages().filter(is_direct).collect(),
            absent: Vec::new(),
        }
    }
}

/// The package of this name, else its stand-in or the member of its family.
fn installed_for<'a>(
    context: &CheckContext<'a>,
    name: &PackageName,
) -> Option<&'a InstalledPackage> {
    let stand_ins = context
        .rules
        .stand_ins
        .iter()
        .filter(|names| names.contains(name));
    let mut names = [name].into_iter().chain(stand_ins.flatten());
    names.find_map(|name| context.package(name)).or_else(|| {
        let mut packages = context.importable_packages();
        packages.find(|package| context.rules.family_name(&package.name) == name)
    })
}

/// The module that is named like the package, or else all its public ones. `path` is Python's.
pub fn modules_of(package: &InstalledPackage, path: &[PathBuf]) -> Vec<String> {
    let own_name = package.name.as_dist_info_name();
    let mut modules = recorded_modules(package);
    if matches!(package.origin, Some(InstalledFrom::EditableFolder(_))) {
        modules.extend(editable_modules(package, path));
    }
    let is_namesake = |module: &&String| module.replace('.', "_").eq_ignore_ascii_case(&own_name);
    if let Some(namesake) = modules.iter().find(is_namesake) {
        return vec![namesake.clone()];
    }
    modules.retain(|module| {
        !module.starts_with('_')
            && module
                .split('.')
                .all(|part| is_identifier(part) && !STRAY_MODULES.contains(&part))
    });
    if modules.len() > MAX_MODULES_PER_PACKAGE {
        return Vec::new();
    }
    modules.into_iter().collect()
}

/// Its top-level modules. In a namespace such as `google`, its outermost packages.
fn recorded_modules(package: &InstalledPackage) -> BTreeSet<String> {
    let files = package.files.iter();
    let mut modules = BTreeSet::new();
    let mut packages = BTreeSet::new();
    for file in files.filter_map(|file| file.strip_prefix(&package.site).ok()) {
        let name = disk::file_name(file);
        match file.parent() {
            Some(folder) if folder == Path::new("") => modules.extend(module_of_file(name)),
            Some(folder) if name == "__init__.py" => {
                packages.insert(folder);
            }
            _ => {}
        }
    }
    let outermost = packages.iter().filter(|folder| {
        !folder
            .ancestors()
            .skip(1)
            .any(|above| packages.contains(above))
    });
    modules.extend(outermost.map(|folder| folder.to_string_lossy().replace('/', ".")));
    modules
}

fn module_of_file(name: &str) -> Option<String> {
    let (module, suffix) = name.split_once('.')?;
    let is_extension = suffix.ends_with(".so") || (suffix == "so" && !module.starts_with("lib"));
    (suffix == "py" || is_extension).then(|| module.to_owned())
}

/// An editable install records only the hook that leads to its sources.
fn editable_modules(package: &InstalledPackage, path: &[PathBuf]) -> Vec<String> {
    let listed = package.metadata.join("top_level.txt");
    if let Ok(names) = text::read(&listed, MAX_TOP_LEVEL_BYTES) {
        return names.lines().map(str::to_owned).collect();
    }
    let name = package.name.as_dist_info_name().into_owned();
    let exists = path
        .iter()
        .any(|folder| folder.join(&name).is_dir() || folder.join(format!("{name}.py")).is_file());
    Vec::from_iter(exists.then_some(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::package;

    fn modules(name: &str, files: &[&str]) -> Vec<String> {
        let mut package = package(name, "1");
        package.files = files.iter().map(PathBuf::from).collect();
        modules_of(&package, &[])
    }

    #[test]
    fn a_module_of_the_packages_own_name_stands_for_it() {
        assert_eq!(
            modules("torch", &["functorch/__init__.py", "torch/__init__.py"]),
            ["torch"]
        );
    }

    #[test]
    fn private_and_stray_modules_are_left_out() {
        let files = [
            "_yaml/__init__.py",
            "yaml/__init__.py",
            "tests/__init__.py",
            "setup.py",
        ];
        assert_eq!(modules("pyyaml", &files), ["yaml"]);
    }

    #[test]
    fn in_a_namespace_the_outermost_package_is_imported() {
        let files = [
            "google/protobuf/__init__.py",
            "google/protobuf/util/__init__.py",
        ];
        assert_eq!(modules("protobuf", &files), ["google.protobuf"]);
    }
}
