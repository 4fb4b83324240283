//! The pip that a venv has although the lock does not ask for it.

use super::current::CheckedGeneration;
use super::preparer::Preparer;
use crate::build::BuildRequest;
use crate::env::{PackageFiles, PackageIdentity, PreparedPackage, UserPackage};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Dependency, PackageName};
use crate::python::Interpreter;
use crate::solve::Preferences;

pub fn pip_name() -> PackageName {
    "pip".parse().expect("`pip` is a valid package name")
}

/// Has the generation a whole pip, gpuenv's or one that the user upgraded to, if any can be had?
pub fn has_sound_pip(checked: &CheckedGeneration, user_packages: &[UserPackage]) -> bool {
    let pip = pip_name();
    if let Some(own) = user_packages.iter().find(|package| package.name == pip) {
        return own.is_whole();
    }
    match checked.packages().find(|package| package.identity.seed) {
        Some(seed) => seed.is_intact,
        None => {
            let bundled = checked.generation.state.python.pip.as_ref();
            !bundled.is_some_and(|wheel| wheel.exists())
        }
    }
}

/// The interpreter's own pip, as `python -m venv` would install it. Debian's Pythons may bring
/// none, and then it is the index's.
pub fn prepare_pip(
    preparer: &Preparer,
    request: &BuildRequest,
    python: &Interpreter,
) -> Result<PreparedPackage> {
    let Some(wheel) = python.pip.as_ref().filter(|wheel| wheel.exists()) else {
        return pip_from_index(preparer, request);
    };
    let entry = preparer.store_local_wheel(wheel)?;
    Ok(PreparedPackage {
        identity: PackageIdentity {
            name: pip_name(),
            label: String::new(),
            id: entry.contents.sha256,
            seed: true,
            gpu: false,
        },
        files: PackageFiles::Store(entry.folder),
        contents: entry.contents,
        direct_url: None,
    })
}

fn pip_from_index(preparer: &Preparer, request: &BuildRequest) -> Result<PreparedPackage> {
    let pip = pip_name();
    let no_preferences = Preferences::default();
    let alone = BuildRequest::new(request.target, request.policy, &no_preferences);
    let build_context = preparer.builder.build_context;
    let locked = build_context.resolve(&pip, &alone, &[Dependency::bare(&pip)])?;
    let locked: Vec<_> = locked
        .iter()
        .filter(|package| package.name == pip)
        .collect();
    let Some(mut package) = preparer.prepare(request, &locked)?.packages.pop() else {
        return Err(Error::refusal(ErrorCode::NoSolution, "no index has pip"));
    };
    package.identity.seed = true;
    Ok(package)
}
