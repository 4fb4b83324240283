//! Takes out of an imported dependency whatever ties it to its author's GPU or machine.

use std::path::Path;

use uv_pep440::VersionSpecifier;
use uv_pep508::VersionOrUrl;

use super::note::{ChangeReason, Note};
use crate::model::{
    Dependency, ExtraName, Family, Label, Location, PackageName, Rules, Version, parse_wheel_name,
    specifiers,
};
use crate::settings::PytorchUrls;

/// Returns a note for each change.
pub fn make_portable(
    dependency: &mut Dependency,
    rules: &Rules,
    pytorch: &PytorchUrls,
) -> Vec<Note> {
    let written = dependency.clone();
    let mut notes = Vec::new();
    if let Some(version) = pytorch_wheel_version(dependency, rules, pytorch) {
        dependency.origin = None;
        set_versions(dependency, vec![pin_release(version)]);
        notes.push(Note::changed(&written, dependency, ChangeReason::Variant));
    } else if has_absent_path(dependency) {
        dependency.origin = None;
        notes.push(Note::changed(
            &written,
            dependency,
            ChangeReason::AbsentPath,
        ));
    }

    let versions = specifiers(&dependency.requirement);
    if versions.iter().any(names_variant) {
        set_versions(dependency, versions.iter().map(without_variant).collect());
        notes.push(Note::changed(&written, dependency, ChangeReason::Variant));
    }

    for (name, family) in &rules.families {
        if family
            .members
            .iter()
            .any(|member| member.package == *written.name())
        {
            let before = dependency.clone();
            ask_for_family(dependency, name, family);
            if *dependency != before {
                notes.push(Note::changed(
                    &before,
                    dependency,
                    ChangeReason::FamilyMember,
                ));
            }
        }
    }
    notes
}

/// The version of the wheel that the dependency links to, if that is on the PyTorch index.
fn pytorch_wheel_version(
    dependency: &Dependency,
    rules: &Rules,
    pytorch: &PytorchUrls,
) -> Option<Version> {
    let origin = dependency.origin.as_ref()?;
    let Location::Url(url) = &origin.location else {
        return None;
    };
    let wheel = parse_wheel_name(&origin.file_name())?;
    let is_variant = rules.for_package(&wheel.name).pytorch_index && pytorch.contains(url);
    is_variant.then_some(wheel.version)
}

/// In a conda environment, `pip freeze` names the folder in which conda built each package.
fn has_absent_path(dependency: &Dependency) -> bool {
    match dependency.origin.as_ref().map(|origin| &origin.location) {
        Some(Location::Path(path)) => path.starts_with('/') && !Path::new(path).exists(),
        _ => false,
    }
}

/// Does the version end in a label such as `+cu111`, `+cpu` or `+rocm5.6`?
fn names_variant(specifier: &VersionSpecifier) -> bool {
    // A name can hold a label too, and here only the version counts.
    let unlabelled: PackageName = "x".parse().expect("`x` is a valid name");
    let label = Label::read(&unlabelled, specifier.version());
    label.toolkit.is_some() || label.cpu || label.foreign
}

fn without_variant(specifier: &VersionSpecifier) -> VersionSpecifier {
    if names_variant(specifier) {
        pin_release(specifier.version().clone())
    } else {
        specifier.clone()
    }
}

fn pin_release(version: Version) -> VersionSpecifier {
    VersionSpecifier::equals_version(version.without_local())
}

fn set_versions(dependency: &mut Dependency, specifiers: Vec<VersionSpecifier>) {
    let specifiers = specifiers.into_iter().collect();
    dependency.requirement.version_or_url = Some(VersionOrUrl::VersionSpecifier(specifiers));
}

/// `cupy-cuda11x` becomes `cupy`, and `jax[cuda12]` becomes `jax`.
fn ask_for_family(dependency: &mut Dependency, name: &PackageName, family: &Family) {
    let selects_cuda = |extra: &ExtraName| {
        extra.as_str().starts_with("cuda")
            && family
                .extras
                .iter()
                .any(|own| own.as_str().starts_with("cuda"))
    };
    let requirement = &mut dependency.requirement;
    let kept = requirement
        .extras
        .iter()
        .filter(|extra| !selects_cuda(extra));
    requirement.extras = kept.cloned().collect();
    requirement.name = name.clone();
}

#[cfg(test)]
mod tests {
    use super::*;

    fn portable(written: &str) -> String {
        let rules: Rules = toml::from_str(include_str!("../../../index/packages.toml")).unwrap();
        let mut dependency = written.parse().unwrap();
        let mut pytorch = PytorchUrls::default();
        pytorch.add_mirror("https://example.org/whl");
        let notes = make_portable(&mut dependency, &rules.split_keys(), &pytorch);
        let portable = dependency.to_string();
        assert_eq!(notes.is_empty(), portable == written, "{notes:?}");
        portable
    }

    #[test]
    fn a_variant_is_dropped_from_a_version() {
        assert_eq!(portable("torch==1.9.0+cu111"), "torch==1.9.0");
        assert_eq!(portable("torch==2.1.0+cpu"), "torch==2.1.0");
    }

    #[test]
    fn another_local_version_is_kept() {
        assert_eq!(portable("lib==1.0+corp"), "lib==1.0+corp");
    }

    #[test]
    fn a_link_to_a_wheel_of_the_pytorch_index_becomes_a_pin() {
        let url = "https://example.org/whl/cu111/torch-1.9.0%2Bcu111-cp38-cp38-linux_x86_64.whl";
        assert_eq!(portable(&format!("torch @ {url}")), "torch==1.9.0");
    }

    #[test]
    fn a_path_of_another_machine_is_dropped() {
        assert_eq!(
            portable("six @ file:///absent/build/six_1644875935023/work"),
            "six"
        );
    }

    #[test]
    fn a_member_of_a_family_becomes_the_family() {
        assert_eq!(portable("cupy-cuda11x>=12"), "cupy>=12");
        assert_eq!(portable("jax[cuda12]"), "jax");
    }
}
