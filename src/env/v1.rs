//! Format 1 of an environment on disk: the names of its folders, and `state.json`.
//!
//! This is frozen. Environments that an earlier gpuenv built must still be found and opened.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::state::{GenerationState, PackageIdentity, PackageRecord};
use crate::disk::{self, ProcessId};
use crate::model::{ExtraOrGroup, PackageName, PythonVersion, Sha256};
use crate::python::Interpreter;

/// The link to a target's live generation.
pub const CURRENT_LINK: &str = "current";
/// The link to the generation that was live before.
pub const PREVIOUS_LINK: &str = "previous";
/// The folder in a generation that holds gpuenv's own files.
pub const PRIVATE_FOLDER: &str = "gpuenv";
/// The text of `INSTALLER` in a package that gpuenv installed.
pub const INSTALLER: &[u8] = b"gpuenv\n";

/// The folder of a project's environments. `project` is a canonical path.
///
/// Many projects share one `env_root`, so there the name holds a hash of the project's path.
pub fn environments_folder(project: &Path, env_root: Option<&Path>) -> PathBuf {
    let Some(env_root) = env_root else {
        return project.join(".gpuenv");
    };
    let hash = Sha256::of(project.as_os_str().as_encoded_bytes());
    env_root.join(format!("{}-{}", disk::file_name(project), hash.short()))
}

pub fn lease_file(environments: &Path) -> PathBuf {
    environments.join(".lease")
}

/// Written last, so a generation that has this file is complete.
pub fn state_file(generation: &Path) -> PathBuf {
    generation.join(PRIVATE_FOLDER).join("state.json")
}

/// Holds an empty file for each process that uses the generation, named by its [`ProcessId`].
pub fn users_folder(generation: &Path) -> PathBuf {
    generation.join(PRIVATE_FOLDER).join(".users")
}

/// A file that gpuenv keeps about one package, relative to the generation.
pub fn private_file(package: &PackageName, file: &str) -> String {
    format!("{PRIVATE_FOLDER}/{package}/{file}")
}

/// The name of a generation's folder: `gen-<number>-<the process that builds it>`.
#[derive(Debug, PartialEq, Eq)]
pub struct GenerationName {
    pub number: u64,
    pub builder: ProcessId,
}

impl GenerationName {
    /// `None` for a folder that gpuenv did not name.
    pub fn parse(folder: &Path) -> Option<Self> {
        let rest = disk::file_name(folder).strip_prefix("gen-")?;
        let (number, builder) = rest.split_once('-')?;
        Some(Self {
            // Read as 32 bits, so that the next number cannot overflow.
            number: number.parse::<u32>().ok()?.into(),
            builder: builder.parse().ok()?,
        })
    }

    pub fn to_file_name(&self) -> String {
        format!("gen-{}-{}", self.number, self.builder)
    }
}

/// `None` if the bytes are not a whole `state.json`.
pub fn parse_state(json: &[u8]) -> Option<GenerationState> {
    let wire: StateWire = serde_json::from_slice(json).ok()?;
    let parts = wire.parts.iter().map(|part| parse_extra_or_group(part));
    Some(GenerationState {
        extras_and_groups: parts.collect::<Option<_>>()?,
        path: wire.path,
        python: wire.python.into(),
        locked: wire.locked,
        compiled: wire.compiled,
        packages: wire.packages.into_iter().map(PackageRecord::from).collect(),
    })
}

pub fn state_to_json(state: &GenerationState) -> io::Result<Vec<u8>> {
    let parts = state.extras_and_groups.iter().map(spell_extra_or_group);
    let wire = StateWire {
        path: state.path.clone(),
        python: InterpreterWire::from(&state.python),
        parts: parts.collect(),
        locked: state.locked,
        compiled: state.compiled,
        packages: state.packages.iter().map(PackageWire::from).collect(),
    };
    Ok(serde_json::to_vec(&wire)?)
}

fn spell_extra_or_group(extra_or_group: &ExtraOrGroup) -> String {
    match extra_or_group {
        ExtraOrGroup::Extra(name) => format!("extra {name}"),
        ExtraOrGroup::Group(name) => format!("group {name}"),
    }
}

fn parse_extra_or_group(text: &str) -> Option<ExtraOrGroup> {
    match text.split_once(' ')? {
        ("extra", name) => name.parse().ok().map(ExtraOrGroup::Extra),
        ("group", name) => name.parse().ok().map(ExtraOrGroup::Group),
        _ => None,
    }
}

#[derive(Serialize, Deserialize)]
struct StateWire {
    path: PathBuf,
    python: InterpreterWire,
    parts: Vec<String>,
    locked: Sha256,
    compiled: bool,
    packages: Vec<PackageWire>,
}

#[derive(Serialize, Deserialize)]
struct InterpreterWire {
    executable: PathBuf,
    version: PythonVersion,
    /// Always true, since gpuenv builds only on a Python that it supports. 0.1.0 requires the key.
    usual: bool,
    pip: Option<PathBuf>,
}

impl From<&Interpreter> for InterpreterWire {
    fn from(python: &Interpreter) -> Self {
        Self {
            executable: python.executable.clone(),
            version: python.version,
            usual: true,
            pip: python.pip.clone(),
        }
    }
}

impl From<InterpreterWire> for Interpreter {
    fn from(wire: InterpreterWire) -> Self {
        Self {
            executable: wire.executable,
            version: wire.version,
            pip: wire.pip,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct PackageWire {
    name: PackageName,
    label: String,
    id: Sha256,
    seed: bool,
    gpu: bool,
    dist_info: String,
    written: Vec<String>,
    lost: Vec<String>,
}

impl From<&PackageRecord> for PackageWire {
    fn from(record: &PackageRecord) -> Self {
        Self {
            name: record.identity.name.clone(),
            label: record.identity.label.clone(),
            id: record.identity.id,
            seed: record.identity.seed,
            gpu: record.identity.gpu,
            dist_info: record.dist_info.clone(),
            written: record.written.clone(),
            lost: record.lost.clone(),
        }
    }
}

impl From<PackageWire> for PackageRecord {
    fn from(wire: PackageWire) -> Self {
        Self {
            identity: PackageIdentity {
                name: wire.name,
                label: wire.label,
                id: wire.id,
                seed: wire.seed,
                gpu: wire.gpu,
            },
            dist_info: wire.dist_info,
            written: wire.written,
            lost: wire.lost,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As 0.1.0 spells it in `fixtures/format-1/installed.jsonl`, with shorter lists and paths.
    const STATE: &str = concat!(
        r#"{"path":"/p/.gpuenv/cluster/gen-1-3e203846-30229-129328","#,
        r#""python":{"executable":"/usr/bin/python3.11","version":"3.11.2","#,
        r#""usual":true,"pip":null},"#,
        r#""parts":["extra new","group dev"],"#,
        r#""locked":"b12d149ae3cb3649ed9250ca69bcf7e642494d25b0cc3fda86d1fa24c607541e","#,
        r#""compiled":false,"packages":[{"name":"pip","label":"1.0","#,
        r#""id":"a53ea5f23130d1410ea65818da7f1a2186e3a386a34fd472ae998a7466ed77da","#,
        r#""seed":true,"gpu":false,"dist_info":"pip-1.0.dist-info","#,
        r#""written":["bin/pip"],"lost":["LICENSE"]}]}"#,
    );

    #[test]
    fn a_state_of_format_1_is_written_back_byte_for_byte() {
        let state = parse_state(STATE.as_bytes()).unwrap();
        let json = state_to_json(&state).unwrap();
        assert_eq!(String::from_utf8(json).unwrap(), STATE);
    }

    #[test]
    fn each_key_of_a_package_reaches_its_field() {
        let package = parse_state(STATE.as_bytes()).unwrap().packages.remove(0);
        assert!(package.identity.seed && !package.identity.gpu);
        assert_eq!(package.written, ["bin/pip"]);
        assert_eq!(package.lost, ["LICENSE"]);
    }

    #[test]
    fn a_state_with_an_unknown_kind_of_part_is_not_read() {
        let json = STATE.replace("extra new", "flavour new");
        assert_eq!(parse_state(json.as_bytes()), None);
    }

    #[test]
    fn a_generation_is_named_by_its_number_and_its_builder() {
        let name = GenerationName {
            number: 12,
            builder: "3e203846-30229-129328".parse().unwrap(),
        };
        let folder = "gen-12-3e203846-30229-129328";
        assert_eq!(name.to_file_name(), folder);
        assert_eq!(GenerationName::parse(Path::new(folder)), Some(name));
    }

    #[test]
    fn a_folder_of_the_users_is_not_taken_for_a_generation() {
        assert_eq!(GenerationName::parse(Path::new("gen-2-backup")), None);
    }

    #[test]
    fn a_shared_root_tells_projects_apart_by_a_hash_of_their_path() {
        let folder = environments_folder(Path::new("/lab/vision"), Some(Path::new("/envs")));
        assert_eq!(folder, Path::new("/envs/vision-a652dd22118b"));
    }
}
