//! Libraries that the environment has, and that the loader would take from elsewhere.

use std::fs;
use std::path::Path;

use super::search::{LibrarySearch, OwnLibrary};
use crate::disk;
use crate::doctor::finding::{Finding, FindingCode, Severity};
use crate::doctor::loader::{FoundLibrary, FoundThrough, LibraryRequest};
use crate::doctor::package::InstalledPackage;
use crate::model::{Version, library_stem};
use crate::text::shell_quote;

/// Larger files of equal size are taken to be equal, without reading them.
const MAX_COMPARED_BYTES: u64 = 16 << 20;

/// Would `package` load `name` from elsewhere, although the environment has it?
pub fn shadowed(
    search: &LibrarySearch,
    package: &InstalledPackage,
    name: &str,
    lookup: &LibraryRequest,
) -> Option<Finding> {
    let found = lookup.found.as_ref()?;
    let own = search.own.get(name)?;
    // A package that preloads opens its own copies by their paths, before anything asks.
    if found.through == FoundThrough::EmbeddedPath || preloads(search, package, name) {
        return None;
    }
    let real_path = found.path.canonicalize().ok()?;
    let is_in_environment = search
        .environment
        .path
        .iter()
        .any(|site| real_path.starts_with(site));
    if is_in_environment || is_same_library(own.path, &real_path) {
        return None;
    }
    // NVIDIA's libraries keep what older releases of their major had.
    let probably_works = search.context.rules.is_vendor(&own.package.name)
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
    let fix = fix_for_shadowing(search, found, own)?;
    Some(Finding::new(severity, FindingCode::LibraryShadowed, message).with_fix(fix))
}

fn preloads(search: &LibrarySearch, package: &InstalledPackage, name: &str) -> bool {
    let libraries = &search.context.rules.libraries;
    match libraries.loading_rules(&package.name, &package.version) {
        Some(loading) => {
            let is_listed =
                |needs: &Vec<String>| needs.iter().any(|need| need == library_stem(name));
            loading.preloads && loading.needs.as_ref().is_none_or(is_listed)
        }
        None => search.context.rules_for(package).preloads,
    }
}

/// The value of `LD_LIBRARY_PATH` under which the environment's own copy is found first.
fn fix_for_shadowing(
    search: &LibrarySearch,
    found: &FoundLibrary,
    own: &OwnLibrary,
) -> Option<String> {
    if found.through != FoundThrough::LibraryPath {
        let folder = shell_quote(&own.path.parent()?.to_string_lossy());
        return Some(format!("export LD_LIBRARY_PATH={folder}:$LD_LIBRARY_PATH"));
    }
    let rest = search.loader.library_path_without(found.path.parent()?);
    Some(if rest.is_empty() {
        "unset LD_LIBRARY_PATH".to_owned()
    } else {
        format!("export LD_LIBRARY_PATH={}", shell_quote(&rest))
    })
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
    use crate::doctor::environment::Environment;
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
        shadowed(
            &search,
            &package("torch", "2.4.0"),
            "libcudnn.so.9",
            &lookup,
        )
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
