//! How format 1 spells the lines of `asked`, and a package's `source`.
//!
//! The lines are compared as text, so a changed spelling would put every lock out of date.
//! Names, version ranges, requirements and markers are in the normal forms of uv's PEP 440 and
//! PEP 508 crates. Cargo.toml pins those crates, and the tests below pin examples of each form.

use std::collections::BTreeSet;

use uv_pep508::MarkerTree;

use crate::cuda::Toolkit;
use crate::model::{
    Dependency, ExcludeNewer, ExtraOrGroup, Location, Origin, PackageName, PackageSelection,
    PythonRequest, Requirement, ToolSpec,
};
use crate::project::lock::input::Input;
use crate::text;

const PYTHON_PREFIX: &str = "python: ";
const ASSUME_RUNS_PREFIX: &str = "assume-runs: ";
const TOOL_PREFIX: &str = "tool: ";
const INDEXES_PREFIX: &str = "indexes: ";
/// It ends every list of indexes, so that none is empty.
const DEFAULT_INDEX: &str = "default";

/// How many bytes of a folder's fingerprint are written.
const FINGERPRINT_BYTES: usize = 6;

/// One `key: value` line for each input, sorted, and without repeats.
pub fn asked_lines(inputs: &[Input]) -> Vec<String> {
    let lines: BTreeSet<String> = inputs.iter().flat_map(lines_of).collect();
    lines.into_iter().collect()
}

/// The Python that a line asks for, if it is that kind of line.
pub fn python_in(line: &str) -> Option<&str> {
    line.strip_prefix(PYTHON_PREFIX)
}

/// The package that a line assumes to run, if it is that kind of line.
pub fn assumed_in(line: &str) -> Option<PackageName> {
    line.strip_prefix(ASSUME_RUNS_PREFIX)?.parse().ok()
}

/// The tool that a line asks for, if it is that kind of line.
pub fn tool_in(line: &str) -> Option<ToolSpec> {
    line.strip_prefix(TOOL_PREFIX)?.parse().ok()
}

/// The line that records the named indexes which are searched, in their order.
pub fn indexes_line(names: &[String]) -> String {
    let names = names.iter().map(String::as_str).chain([DEFAULT_INDEX]);
    format!("{INDEXES_PREFIX}{}", text::join(names, ", "))
}

/// The named indexes that a line records, if it is that kind of line.
pub fn indexes_in(line: &str) -> Option<Vec<String>> {
    let names = line.strip_prefix(INDEXES_PREFIX)?.split(", ");
    let named = names.filter(|name| *name != DEFAULT_INDEX);
    Some(named.map(str::to_owned).collect())
}

fn lines_of(input: &Input) -> Vec<String> {
    let line = match *input {
        Input::Python(request) => format!("{PYTHON_PREFIX}{}", python(request)),
        Input::Dependency {
            extra_or_group: list,
            dependency: asked,
        } => {
            let key = list.map_or_else(|| "dependency".to_owned(), extra_or_group);
            format!("{key}: {}", dependency(asked))
        }
        Input::Source(asked) => format!("source: {}", dependency(asked)),
        Input::FolderMetadata { name, fingerprint } => {
            let digits = hex::encode(&fingerprint.0[..FINGERPRINT_BYTES]);
            format!("metadata: {name} {digits}")
        }
        Input::Conflict(set) => {
            format!(
                "conflict: {}",
                text::join(set.iter().map(extra_or_group), ", ")
            )
        }
        Input::Nightly => "channel: nightly".to_owned(),
        Input::Cuda(version) => format!("cuda: {}", toolkit(version)),
        Input::AllowJit => "allow-jit: true".to_owned(),
        Input::AsOf(day) => format!("as-of: {}", moment(day)),
        Input::Prebuilt => "prebuilt: true".to_owned(),
        Input::Tool(spec) => format!("{TOOL_PREFIX}{spec}"),
        Input::SameVersions => "same-versions: true".to_owned(),
        Input::Prerelease => "prerelease: true".to_owned(),
        Input::ExcludeNewer(cutoff) => format!("exclude-newer: {}", moment(cutoff)),
        Input::Constraint(requirement) => format!("constraint: {requirement}"),
        Input::Override(requirement) => format!("override: {requirement}"),
        Input::Exclude(name) => format!("exclude: {name}"),
        Input::AssumeRuns(name) => format!("{ASSUME_RUNS_PREFIX}{name}"),
        Input::NoBuild(packages) => return selection_lines("no-build", packages),
        Input::NoBinary(packages) => return selection_lines("no-binary", packages),
        Input::IndexPackage { index, package } => format!("index {index}: {package}"),
    };
    vec![line]
}

fn selection_lines(key: &str, packages: &PackageSelection) -> Vec<String> {
    match packages {
        PackageSelection::None => Vec::new(),
        PackageSelection::All => vec![format!("{key}: all")],
        PackageSelection::Only(names) => {
            names.iter().map(|name| format!("{key}: {name}")).collect()
        }
    }
}

fn python(request: &PythonRequest) -> String {
    match request {
        PythonRequest::Version(version) => match version.patch {
            Some(patch) => format!("3.{}.{patch}", version.minor),
            None => format!("3.{}", version.minor),
        },
        PythonRequest::Range(specifiers) => specifiers.to_string(),
    }
}

fn toolkit(version: Toolkit) -> String {
    match version.minor {
        Some(minor) => format!("{}.{minor}", version.major),
        None => version.major.to_string(),
    }
}

/// RFC 3339 in UTC. The last second of a day is written as the date alone.
fn moment(cutoff: ExcludeNewer) -> String {
    cutoff
        .0
        .to_string()
        .trim_end_matches("T23:59:59Z")
        .to_owned()
}

fn extra_or_group(list: &ExtraOrGroup) -> String {
    match list {
        ExtraOrGroup::Extra(name) => format!("extra {name}"),
        ExtraOrGroup::Group(name) => format!("group {name}"),
    }
}

/// PEP 508, with `-e ` before an editable path: `-e lib[fast] @ ./lib ; os_name == 'posix'`.
fn dependency(dependency: &Dependency) -> String {
    let requirement = &dependency.requirement;
    let Some(origin) = &dependency.origin else {
        return requirement.to_string();
    };
    let name_and_extras = Requirement {
        marker: MarkerTree::TRUE,
        ..requirement.clone()
    };
    let unmarked = format!(
        "{}{name_and_extras} @ {}",
        editable_flag(origin),
        location(origin)
    );
    match requirement.marker.contents() {
        Some(marker) => format!("{unmarked} ; {marker}"),
        None => unmarked,
    }
}

/// `-e ./lib`, or `git+https://example.org/lib.git@v1#subdirectory=python`.
pub fn source(origin: &Origin) -> String {
    format!("{}{}", editable_flag(origin), location(origin))
}

fn editable_flag(origin: &Origin) -> &'static str {
    if origin.editable { "-e " } else { "" }
}

/// The URL or path, without credentials.
fn location(origin: &Origin) -> String {
    let mut location = match &origin.location {
        Location::Url(url) => url.clone(),
        Location::Path(path) => path.clone(),
        Location::Git {
            repository,
            revision,
        } => match revision {
            Some(revision) => format!("git+{repository}@{revision}"),
            None => format!("git+{repository}"),
        },
    };
    if let Some(subdirectory) = &origin.subdirectory {
        let separator = if location.contains('#') { '&' } else { '#' };
        location = format!("{location}{separator}subdirectory={subdirectory}");
    }
    // For ssh, the user name says how to connect, and is no secret.
    if location.starts_with("git+ssh") {
        return location;
    }
    text::strip_credentials(&location)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Sha256;

    fn spelled(written: &str) -> String {
        dependency(&written.parse().unwrap())
    }

    #[test]
    fn names_and_versions_are_normalized() {
        assert_eq!(spelled("Torch >= 2.1, <3"), "torch>=2.1,<3");
    }

    #[test]
    fn extras_and_markers_are_normalized() {
        let written =
            r#"jax[Cuda12,tpu]==0.4.*; python_version < '3.12' and sys_platform == "linux""#;
        assert_eq!(
            spelled(written),
            "jax[cuda12,tpu]==0.4.* ; python_full_version < '3.12' and sys_platform == 'linux'"
        );
    }

    #[test]
    fn a_git_url_keeps_all_but_its_credentials() {
        let rest = "example.org/CLIP.git@v1#subdirectory=py ; os_name == 'posix'";
        assert_eq!(
            spelled(&format!("clip[x] @ git+https://me:secret@{rest}")),
            format!("clip[x] @ git+https://{rest}")
        );
    }

    #[test]
    fn an_ssh_url_keeps_its_user() {
        let written = "private @ git+ssh://me@example.org/private.git";
        assert_eq!(spelled(written), written);
    }

    #[test]
    fn an_archive_keeps_its_hash_and_subdirectory() {
        let written = "wheel @ https://example.org/wheel-1.zip#sha256=00&subdirectory=src";
        assert_eq!(spelled(written), written);
    }

    #[test]
    fn a_python_is_a_minor_a_release_or_a_sorted_range() {
        let spelled = |written: &str| python(&written.parse().unwrap());
        assert_eq!(spelled("python3.11"), "3.11");
        assert_eq!(spelled("3.11.4"), "3.11.4");
        assert_eq!(spelled("<3.13, >=3.10"), ">=3.10, <3.13");
    }

    #[test]
    fn a_cutoff_within_a_day_is_in_utc() {
        let cutoff = "2024-05-01T12:00:00+02:00".parse().unwrap();
        assert_eq!(moment(cutoff), "2024-05-01T10:00:00Z");
    }

    #[test]
    fn each_kind_of_input_is_spelled_as_by_the_first_release() {
        let lib: Dependency = "-e lib @ ./lib".parse().unwrap();
        let numpy: Dependency = "numpy<2".parse().unwrap();
        let dev = ExtraOrGroup::Group("dev".parse().unwrap());
        let fast = ExtraOrGroup::Extra("Fast_IO".parse().unwrap());
        let lines = asked_lines(&[
            Input::Python(&"3.11".parse().unwrap()),
            Input::Dependency {
                extra_or_group: None,
                dependency: &numpy,
            },
            Input::Dependency {
                extra_or_group: Some(&dev),
                dependency: &numpy,
            },
            Input::Source(&lib),
            Input::FolderMetadata {
                name: lib.name(),
                fingerprint: Sha256([0xab; 32]),
            },
            Input::Conflict(&[dev.clone(), fast]),
            Input::Nightly,
            Input::Cuda("cu124".parse().unwrap()),
            Input::Cuda("12".parse().unwrap()),
            Input::AllowJit,
            Input::Prerelease,
            Input::ExcludeNewer("2024-05-01".parse().unwrap()),
            Input::Constraint(&numpy.requirement),
            Input::Override(&numpy.requirement),
            Input::Exclude(numpy.name()),
            Input::NoBuild(&PackageSelection::All),
            Input::NoBinary(&PackageSelection::Only([numpy.name().clone()].into())),
            Input::IndexPackage {
                index: "corp",
                package: lib.name(),
            },
        ]);
        let expected = [
            "allow-jit: true",
            "channel: nightly",
            "conflict: group dev, extra fast-io",
            "constraint: numpy<2",
            "cuda: 12",
            "cuda: 12.4",
            "dependency: numpy<2",
            "exclude-newer: 2024-05-01",
            "exclude: numpy",
            "group dev: numpy<2",
            "index corp: lib",
            "metadata: lib abababababab",
            "no-binary: numpy",
            "no-build: all",
            "override: numpy<2",
            "prerelease: true",
            "python: 3.11",
            "source: -e lib @ ./lib",
        ];
        assert_eq!(lines, expected);
    }
}
