//! One copy of the project, and what must be true of it.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use super::model::{Pins, name_in};
use crate::support::python_minor;

#[derive(Clone)]
pub struct Checkout {
    pub folder: PathBuf,
    /// The packages that its manifest names.
    pub dependencies: BTreeSet<String>,
    /// What its environment holds. `None` from a copy or a move until the next install.
    pub installed: Option<Pins>,
    /// What the user installed with pip, and no lock has.
    pub added: BTreeSet<String>,
    /// Relative to its venv.
    pub user_files: Vec<UserFile>,
}

/// A file whose text no other has.
#[derive(Debug, Clone)]
pub struct UserFile {
    pub path: PathBuf,
    pub text: String,
    /// If the user chose it.
    pub mode: Option<u32>,
}

pub fn site_packages() -> String {
    format!("lib/python3.{}/site-packages", python_minor())
}

pub fn names_in(requirements: &[String]) -> BTreeSet<String> {
    let names = requirements.iter().map(|requirement| name_in(requirement));
    names.map(str::to_owned).collect()
}

impl Checkout {
    pub fn venv(&self) -> PathBuf {
        self.folder.join(".venv")
    }

    pub fn site(&self) -> PathBuf {
        self.venv().join(site_packages())
    }

    pub fn lock(&self) -> String {
        fs::read_to_string(self.folder.join("gpuenv.lock")).unwrap()
    }

    pub fn has_conflict_markers(&self) -> bool {
        self.lock().contains("<<<<<<<")
    }

    pub fn manifest(&self) -> Vec<String> {
        let text = fs::read_to_string(self.folder.join("gpuenv.toml")).unwrap();
        let mut manifest: toml::Table = text.parse().unwrap();
        manifest.remove("dependencies").unwrap().try_into().unwrap()
    }

    /// Writes the manifest as a user would: sorted, with one requirement on each line.
    pub fn write_manifest(&mut self, mut requirements: Vec<String>) {
        requirements.sort();
        requirements.dedup();
        let mut text = "dependencies = [\n".to_owned();
        for requirement in &requirements {
            text += &format!("    \"{requirement}\",\n");
        }
        fs::write(self.folder.join("gpuenv.toml"), text + "]\n").unwrap();
        self.dependencies = names_in(&requirements);
    }

    /// Edits the manifest, so that `requirement` is its only one on that package.
    pub fn require(&mut self, requirement: &str) {
        let mut requirements = self.manifest();
        requirements.retain(|other| name_in(other) != name_in(requirement));
        requirements.push(requirement.to_owned());
        self.write_manifest(requirements);
    }

    /// Each `.dist-info` folder in its environment, as `name-version`.
    pub fn distributions(&self) -> Vec<String> {
        let mut found = Vec::new();
        for entry in fs::read_dir(self.site()).into_iter().flatten() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            found.extend(name.strip_suffix(".dist-info").map(str::to_owned));
        }
        found.sort();
        found
    }

    /// The packages in its environment, apart from pip and those that the user added.
    pub fn pins_on_disk(&self) -> Pins {
        let mut pins = Pins::new();
        for distribution in self.distributions() {
            let (name, version) = distribution.split_once('-').unwrap();
            if name != "pip" && !self.added.contains(name) {
                let other = pins.insert(name.to_owned(), version.parse().unwrap());
                assert_eq!(other, None, "broken environment: {name} is there twice");
            }
        }
        pins
    }
}
