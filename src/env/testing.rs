//! Made-up packages and generations in a temporary folder, for this module's tests.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::assemble::Assembled;
use super::{
    Generation, GenerationState, PackageFiles, PackageIdentity, PreparedPackage, VenvSpec,
    assemble_venv,
};
use crate::error::Result;
use crate::model::{PythonVersion, Sha256};
use crate::python::Interpreter;
use crate::settings::LinkMode;
use crate::store::{StoredMember, WheelContents};

pub const PYTHON: PythonVersion = PythonVersion {
    minor: 11,
    patch: Some(2),
};
pub const SITE: &str = "lib/python3.11/site-packages";
const RULES: &str = "vendor-prefix = 'nvidia-'\ncuda-libraries = ['libcudnn']";

/// The list of version 1 of a wheel that has these paths and texts, and then an empty `METADATA`.
pub fn contents(name: &str, files: &[(&str, &str)]) -> WheelContents {
    let metadata = metadata_path(name);
    let member = |&(path, text): &(&str, &str)| StoredMember {
        path: path.to_owned(),
        size: text.len() as u64,
        crc: crc32fast::hash(text.as_bytes()),
    };
    let mut members: Vec<_> = files.iter().map(member).collect();
    members.push(member(&(&metadata, "")));
    WheelContents {
        file: format!("{name}-1-py3-none-any.whl"),
        sha256: Sha256::of(format!("{name} {files:?}")),
        size: 0,
        stamp: 0,
        members,
        binaries: Vec::new(),
    }
}

fn metadata_path(name: &str) -> String {
    format!("{}-1.dist-info/METADATA", name.replace('-', "_"))
}

pub struct Sandbox {
    /// A canonical path.
    pub root: PathBuf,
    _removed_on_drop: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self {
            root: folder.path().canonicalize().unwrap(),
            _removed_on_drop: folder,
        }
    }

    pub fn write(&self, path: &str, text: &str) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// Unpacks a wheel with these paths and texts, as the store would.
    pub fn package(&self, name: &str, files: &[(&str, &str)]) -> PreparedPackage {
        let contents = contents(name, files);
        let entry = format!("store/{}", contents.sha256);
        self.write(&format!("{entry}/files/{}", metadata_path(name)), "");
        for (path, text) in files {
            self.write(&format!("{entry}/files/{path}"), text);
        }
        PreparedPackage {
            identity: PackageIdentity {
                name: name.parse().unwrap(),
                label: "1".to_owned(),
                id: contents.sha256,
                seed: false,
                gpu: false,
            },
            contents,
            files: PackageFiles::Store(self.root.join(entry)),
            direct_url: None,
        }
    }

    /// It is never started, so any file will do.
    fn interpreter(&self) -> Interpreter {
        Interpreter {
            executable: self.write("python3.11", "ELF"),
            version: PYTHON,
            pip: None,
        }
    }

    pub fn assemble(&self, folder: &str, packages: &[PreparedPackage]) -> Result<Assembled> {
        let venv = VenvSpec {
            folder: &self.root.join(folder),
            python: &self.interpreter(),
            known_as: Path::new("/current"),
            project: Path::new("/test"),
            setup: &Default::default(),
        };
        let rules = toml::from_str(RULES).unwrap();
        assemble_venv(&venv, packages, &rules, LinkMode::Hardlink)
    }

    /// Assembles and seals a generation.
    pub fn generation(&self, folder: &str, packages: &[PreparedPackage]) -> Generation {
        let state = GenerationState {
            packages: self.assemble(folder, packages).unwrap().packages,
            path: self.root.join(folder),
            python: self.interpreter(),
            extras_and_groups: Vec::new(),
            locked: Sha256::of(""),
            compiled: false,
        };
        Generation::seal(state).unwrap()
    }
}
