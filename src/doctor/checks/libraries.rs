//! Would the loader find each CUDA library, and would it be the environment's own?

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::disk;
use crate::doctor::check_context::CheckContext;
use crate::doctor::environment::Environment;
use crate::doctor::finding::{Finding, FindingCode, Severity};
use crate::doctor::imports::{import, library_needs};
use crate::doctor::loader::{
    FoundLibrary, FoundThrough, LibraryRequest, Loader, Lookups, is_found,
};
use crate::doctor::package::InstalledPackage;
use crate::model::{Role, Version, is_shared_library, library_stem};
use crate::text::{self, shell_quote};
use crate::wheel::Binary;

/// One stray toolkit shadows a dozen libraries, and has one fix.
const MAX_SHADOWED_PER_PACKAGE: usize = 3;

/// Larger files of equal size are taken to be equal, without reading them.
const MAX_COMPARED_BYTES: u64 = 16 << 20;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    let Some(environment) = context.environment else {
        return Vec::new();
    };
    let search = LibrarySearch::new(context, environment);
    let mut with_framework = Lookups::new();
    if let Some(framework) = context.framework() {
        import(
            &search.loader,
            context.rules,
            framework,
            &mut with_framework,
        );
    }
    let mut findings = Vec::new();
    let mut examined = HashSet::new();
    for package in context.importable_packages() {
        if !loads_cuda_libraries(context, package) {
            continue;
        }
        // Whatever is compiled against the framework is imported after it.
        let follows_framework = context.rules.is_primary_framework(&package.name)
            || context.rules.links_framework(&package.facts);
        let mut lookups = if follows_framework {
            with_framework.clone()
        } else {
            Lookups::new()
        };
        import(&search.loader, context.rules, package, &mut lookups);
        search.load_own_copies(package, &mut lookups);

        let mut shadowed = Vec::new();
        for (name, lookup) in &lookups {
            if examined.insert(name.clone()) {
                shadowed.extend(search.shadowed(package, name, lookup));
            }
        }
        shadowed.truncate(MAX_SHADOWED_PER_PACKAGE);
        findings.extend(shadowed);
        findings.extend(search.missing(package, &lookups));
        findings.extend(search.unreachable(package, &lookups, &with_framework));
    }
    findings
}

/// NVIDIA's own packages are loaded by others. One with a library for each toolkit loads only
/// the one that suits.
fn loads_cuda_libraries(context: &CheckContext, package: &InstalledPackage) -> bool {
    let rules = context.rules_for(package);
    let facts = &package.facts;
    let names_some = !facts.links.is_empty() || (facts.uses_cuda() && !facts.opens.is_empty());
    let links_some = !context.rules.is_vendor(&package.name) && names_some;
    !rules.per_toolkit && (rules.is(Role::Framework) || links_some)
}

/// A library that the environment has.
struct OwnLibrary<'a> {
    package: &'a InstalledPackage,
    path: &'a Path,
}

struct LibrarySearch<'a> {
    context: &'a CheckContext<'a>,
    environment: &'a Environment,
    loader: Loader,
    /// By file name.
    own: HashMap<&'a str, OwnLibrary<'a>>,
}

impl<'a> LibrarySearch<'a> {
    fn new(context: &'a CheckContext<'a>, environment: &'a Environment) -> Self {
        let mut own = HashMap::new();
        for package in context.importable_packages() {
            for path in &package.files {
                let name = disk::file_name(path);
                if is_shared_library(name) && path.exists() {
                    own.insert(name, OwnLibrary { package, path });
                }
            }
        }
        Self {
            context,
            environment,
            loader: Loader::new(
                &context.variables.library_path,
                environment.program.as_deref(),
            ),
            own,
        }
    }

    /// Would `package` load `name` from elsewhere, although the environment has it?
    fn shadowed(
        &self,
        package: &InstalledPackage,
        name: &str,
        lookup: &LibraryRequest,
    ) -> Option<Finding> {
        let found = lookup.found.as_ref()?;
        let own = self.own.get(name)?;
        // A package that preloads opens its own copies by their paths, before anything asks.
        if found.through == FoundThrough::EmbeddedPath || self.preloads(package, name) {
            return None;
        }
        let real_path = found.path.canonicalize().ok()?;
        let is_in_environment = self
            .environment
            .path
            .iter()
            .any(|site| real_path.starts_with(site));
        if is_in_environment || is_same_library(own.path, &real_path) {
            return None;
        }
        // NVIDIA's libraries keep what older releases of their major had.
        let probably_works = self.context.rules.is_vendor(&own.package.name)
            && is_at_least(&real_path, &own.package.version);
        let severity = if probably_works {
            Severity::Warning
        } else {
            Severity::Error
        };
        let route = match found.through {
            FoundThrough::LibraryPath => "LD_LIBRARY_PATH",
            _ => "the system's library cache",
        };
        let message = format!(
            "through {route}, {} would load {} in place of the {name} of {} {}",
            disk::file_name(&lookup.needed_by),
            real_path.display(),
            own.package.name,
            own.package.version
        );
        let fix = self.fix_for_shadowing(found, own)?;
        Some(Finding::new(severity, FindingCode::LibraryShadowed, message).with_fix(fix))
    }

    /// A package that finds NVIDIA's wheels still leaves what those link to the loader.
    fn load_own_copies(&self, package: &InstalledPackage, lookups: &mut Lookups) {
        let rules = self.context.rules;
        let loading = rules
            .libraries
            .loading_rules(&package.name, &package.version);
        let Some(loading) = loading.filter(|loading| loading.finds_own) else {
            return;
        };
        for stem in loading.needs.iter().flatten() {
            for (name, own) in &self.own {
                if library_stem(name) == stem {
                    let follow = |name: &str| rules.is_toolkit_library(name);
                    self.loader.load(own.path, lookups, follow);
                }
            }
        }
    }

    fn preloads(&self, package: &InstalledPackage, name: &str) -> bool {
        let libraries = &self.context.rules.libraries;
        match libraries.loading_rules(&package.name, &package.version) {
            Some(loading) => {
                let is_listed =
                    |needs: &Vec<String>| needs.iter().any(|need| need == library_stem(name));
                loading.preloads && loading.needs.as_ref().is_none_or(is_listed)
            }
            None => self.context.rules_for(package).preloads,
        }
    }

    /// The libraries that `package` needs and the environment has, where the loader does not look.
    fn unreachable(
        &self,
        package: &InstalledPackage,
        lookups: &Lookups,
        with_framework: &Lookups,
    ) -> Option<Finding> {
        let rules = self.context.rules;
        let mut names = Vec::new();
        let mut folders = BTreeSet::new();
        for need in library_needs(rules, package)?.provided {
            if let Some(own) = self.own.get(need.soname)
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
        Some(Finding::new(severity, FindingCode::LibraryMissing, message).with_fix(fix))
    }

    /// The value of `LD_LIBRARY_PATH` under which the environment's own copy is found first.
    fn fix_for_shadowing(&self, found: &FoundLibrary, own: &OwnLibrary) -> Option<String> {
        if found.through != FoundThrough::LibraryPath {
            let folder = shell_quote(&own.path.parent()?.to_string_lossy());
            return Some(format!("export LD_LIBRARY_PATH={folder}:$LD_LIBRARY_PATH"));
        }
        let rest = self.loader.library_path_without(found.path.parent()?);
        Some(if rest.is_empty() {
            "unset LD_LIBRARY_PATH".to_owned()
        } else {
            format!("export LD_LIBRARY_PATH={}", shell_quote(&rest))
        })
    }

    /// The libraries that `package` links or opens, and that are nowhere.
    fn missing(&self, package: &InstalledPackage, lookups: &Lookups) -> Option<Finding> {
        let mut names = BTreeSet::new();
        for binary in self.essential_binaries(package, lookups) {
            let missing = binary
                .needed
                .iter()
                .filter(|name| self.is_missing(name, lookups));
            names.extend(missing.cloned());
        }
        let mut wheels = Vec::new();
        for need in library_needs(self.context.rules, package)
            .unwrap_or_default()
            .provided
        {
            let is_optional_link =
                package.facts.links.contains(need.soname) && !names.contains(need.soname);
            if !is_optional_link && self.is_missing(need.soname, lookups) {
                names.insert(need.soname.to_owned());
                wheels.push(shell_quote(&need.provider.requirement().to_string()));
            }
        }
        if package.facts.uses_cuda() && wheels.is_empty() {
            for prefix in &self.context.rules_for(package).opens {
                if !self.exists_anywhere(prefix) {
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
        Some(finding.with_fix(format!("pip install {wheels}, and run doctor again")))
    }

    fn is_missing(&self, name: &str, lookups: &Lookups) -> bool {
        self.context.rules.is_toolkit_library(name)
            && !self.own.contains_key(name)
            && lookups
                .get(name)
                .is_some_and(|lookup| lookup.found.is_none())
    }

    /// The libraries that the package cannot do without. Many wheels also have optional ones, for
    /// TensorRT say, so the catalog names those that count. Where it does not, the package is
    /// broken only if none of its CUDA libraries can load.
    fn essential_binaries<'p>(
        &self,
        package: &'p InstalledPackage,
        lookups: &Lookups,
    ) -> Vec<&'p Binary> {
        let rules = self.context.rules_for(package);
        let links_toolkit = |binary: &&Binary| {
            binary
                .needed
                .iter()
                .any(|name| self.context.rules.is_toolkit_library(name))
        };
        let cannot_load = |binary: &&Binary| {
            binary
                .needed
                .iter()
                .any(|name| self.is_missing(name, lookups))
        };
        let mut binaries: Vec<_> = package.binaries.iter().filter(links_toolkit).collect();
        let catalog_names_some = package
            .binaries
            .iter()
            .any(|binary| rules.decides(&binary.path));
        if catalog_names_some || !binaries.iter().all(cannot_load) {
            binaries.retain(|binary| {
                rules.decides(&binary.path)
                    || rules.loads_first.as_deref() == Some(binary.file_name())
            });
        }
        binaries
    }

    /// Is a library with this prefix anywhere that a package would look, when it opens one by hand?
    fn exists_anywhere(&self, prefix: &str) -> bool {
        self.own.keys().any(|name| name.starts_with(prefix))
            || self
                .loader
                .cache()
                .iter()
                .any(|cached| cached.name.starts_with(prefix))
            || self
                .toolkit_folders()
                .iter()
                .flat_map(|folder| disk::children(folder))
                .any(|path| disk::file_name(&path).starts_with(prefix))
    }

    fn toolkit_folders(&self) -> Vec<PathBuf> {
        let mut folders = self.loader.library_path().to_vec();
        folders.push(self.environment.prefix.join("lib"));
        for home in &self.context.variables.cuda_homes {
            folders.push(home.join("lib64"));
        }
        folders.push("/usr/local/cuda/lib64".into());
        folders
    }
}

/// Is a file such as `libcudnn.so.9.2.1` of this major and minor, or later? A name with a shorter
/// version, such as `libcudnn.so.9`, does not say.
fn is_at_least(library: &Path, version: &Version) -> bool {
    let suffix = disk::file_name(library).split_once(".so.");
    let Some(found) = suffix.and_then(|(_, found)| found.parse::<Version>().ok()) else {
        return false;
    };
    let found = found.release();
    found.len() > 2 && found.iter().take(2).ge(version.release().iter().take(2))
}

/// Is `real_path` the file that `own` links to, or a copy of it?
fn is_same_library(own: &Path, real_path: &Path) -> bool {
    if own.canonicalize().is_ok_and(|own| own == real_path) {
        return true;
    }
    let size = |path: &Path| path.metadata().ok().map(|metadata| metadata.len());
    size(own) == size(real_path)
        && (size(own) > Some(MAX_COMPARED_BYTES) || fs::read(own).ok() == fs::read(real_path).ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::{Case, folder_with, package};

    /// The finding when torch gets `file` with `content` through `LD_LIBRARY_PATH`, in place of
    /// the environment's cuDNN 9.1, whose content is `own`.
    fn shadowed_by(file: &str, content: &str) -> Option<Finding> {
        let foreign = format!("cuda/{file}");
        let root = folder_with(&[("venv/libcudnn.so.9", "own"), (&foreign, content)]);
        let venv = root.path().join("venv");
        let mut case = Case::with([InstalledPackage {
            files: vec![venv.join("libcudnn.so.9")],
            ..package("nvidia-cudnn-cu12", "9.1.0.70")
        }]);
        case.variables.library_path = vec![root.path().join("cuda")];
        let environment = Environment {
            moved: None,
            prefix: venv.clone(),
            python: None,
            program: None,
            path: vec![venv],
        };
        let lookup = LibraryRequest {
            needed_by: "libtorch_cuda.so".into(),
            found: Some(FoundLibrary {
                path: root.path().join(foreign),
                through: FoundThrough::LibraryPath,
            }),
        };
        let context = case.context();
        let search = LibrarySearch::new(&context, &environment);
        search.shadowed(&package("torch", "2.4.0"), "libcudnn.so.9", &lookup)
    }

    #[test]
    fn an_older_library_from_elsewhere_is_an_error() {
        let finding = shadowed_by("libcudnn.so.9.0.0", "old").unwrap();
        assert_eq!(finding.severity, Severity::Error);
    }

    #[test]
    fn a_newer_library_from_elsewhere_is_a_warning() {
        let finding = shadowed_by("libcudnn.so.9.10.1", "new").unwrap();
        assert_eq!(finding.severity, Severity::Warning);
    }

    #[test]
    fn an_exact_copy_from_elsewhere_is_harmless() {
        assert!(shadowed_by("libcudnn.so.9", "own").is_none());
    }

    #[test]
    fn a_library_path_with_nothing_else_on_it_is_unset() {
        let finding = shadowed_by("libcudnn.so.9", "other").unwrap();
        assert_eq!(finding.fix, "unset LD_LIBRARY_PATH");
    }
}
