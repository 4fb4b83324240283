//! Finds what the user and the machine have set for uv and pip.
//!
//! Their default index and pip's certificates are followed, since neither shows in a lock. Any
//! further index would, and the lock would then work on this machine alone.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use uv_distribution_types::IndexLocations;

use super::index_entry::IndexEntry;
use super::other_setting::{self, Meaning, OtherSetting, PIP_OPTIONS, Source, UV_VARIABLES};
use super::pip_conf;
use super::place::Place;
use super::uv_config::UvConfig;
use super::variables::{self, VariableReader};
use crate::error::Result;
use crate::text;

const PEM_START: &[u8] = b"-----BEGIN CERTIFICATE-----";

#[derive(Debug, Default)]
pub struct OtherTools {
    /// The strongest first.
    pub settings: Vec<OtherSetting>,
    /// Those in a venv's own `pip.conf`. None is followed, or activating would change the lock.
    pub of_environments: Vec<OtherSetting>,
    /// pip's options that have a value already, which hides those in weaker files.
    pip_options: BTreeSet<&'static str>,
}

impl OtherTools {
    /// `project` is the folder of the manifest, if there is one.
    pub fn read(lookup: VariableReader, project: Option<&Path>) -> Self {
        let mut tools = Self::in_variables(lookup);
        for file in uv_files(lookup) {
            tools.add_file(&file, Self::add_uv_toml);
        }
        let named = lookup("PIP_CONFIG_FILE").map(PathBuf::from);
        // This is how pip is told to read no file at all.
        if named.as_deref() == Some(Path::new("/dev/null")) {
            return tools;
        }
        for file in named.into_iter().chain(pip_files(lookup)) {
            tools.add_file(&file, Self::add_pip_conf);
        }
        let mut environments = Self::default();
        for file in environment_files(project) {
            environments.add_file(&file, Self::add_pip_conf);
        }
        tools.of_environments = environments.settings;
        tools
    }

    pub fn in_variables(lookup: VariableReader) -> Self {
        let mut tools = Self::default();
        for name in UV_VARIABLES {
            if let Some(value) = lookup(name) {
                let source = Source::Variable(name.to_owned());
                tools.add(&source, other_setting::of_uv_variable(name, &value));
            }
        }
        for option in PIP_OPTIONS {
            let name = format!("PIP_{}", option.to_uppercase().replace('-', "_"));
            if let Some(value) = lookup(&name) {
                tools.add_pip_option(&Source::Variable(name), option, &value);
            }
        }
        tools
    }

    /// The index that uv or pip would use. Taking the public one in place of what a malformed file
    /// may say could get the wrong packages, so that is an error.
    pub fn default_index(&self) -> Result<IndexEntry> {
        for setting in &self.settings {
            match &setting.meaning {
                Meaning::DefaultIndex(entry) => return Ok(IndexEntry::clone(entry)),
                Meaning::Malformed(error) => {
                    return Err(error.as_ref().clone().hint(
                        "this file may name your default index: mend it, or set GPUENV_INDEX_URL",
                    ));
                }
                _ => {}
            }
        }
        Ok(IndexEntry::at(&built_in_index()))
    }

    /// The file that pip's `cert` names, if it holds certificates.
    pub fn certificates(&self) -> Option<PathBuf> {
        let path = self
            .settings
            .iter()
            .find_map(|setting| match &setting.meaning {
                Meaning::Certificates(path) => Some(path),
                _ => None,
            })?;
        if !path.is_file() {
            return None;
        }
        let bytes = std::fs::read(path).ok()?;
        memchr::memmem::find(&bytes, PEM_START).map(|_| path.clone())
    }

    fn add(&mut self, source: &Source, meanings: impl IntoIterator<Item = Meaning>) {
        for meaning in meanings {
            let source = source.clone();
            self.settings.push(OtherSetting { source, meaning });
        }
    }

    fn add_pip_option(&mut self, source: &Source, option: &'static str, value: &str) {
        // An empty `index-url` names no index, and must not hide one that does.
        let is_set = !value.is_empty() || option != "index-url";
        if is_set && self.pip_options.insert(option) {
            self.add(source, other_setting::of_pip_option(option, value));
        }
    }

    fn add_file(&mut self, file: &Path, add: fn(&mut Self, &Path, &str) -> Result<()>) {
        let failure = match text::read(file, text::LIMIT) {
            Ok(source) => match add(self, file, &source) {
                Ok(()) => return,
                Err(error) => Meaning::Malformed(Box::new(error)),
            },
            Err(error) => Meaning::Unreadable(Box::new(error)),
        };
        self.add(&Source::File(file.to_owned()), [failure]);
    }

    fn add_uv_toml(&mut self, file: &Path, source: &str) -> Result<()> {
        let config = UvConfig::parse(file, source)?;
        self.settings
            .extend(other_setting::in_uv_config(&config, file));
        Ok(())
    }

    fn add_pip_conf(&mut self, file: &Path, source: &str) -> Result<()> {
        let options = pip_conf::parse(file, source)?;
        for option in PIP_OPTIONS {
            if let Some(value) = options.get(option) {
                self.add_pip_option(&Source::key(option, file), option, value);
            }
        }
        Ok(())
    }
}

/// Is this the public index, which is the default one unless a setting says otherwise?
pub fn is_public_index(url: &str) -> bool {
    Place::of(url).host() == Place::of(&built_in_index()).host()
}

fn built_in_index() -> String {
    let locations = IndexLocations::default();
    let index = locations.default_index();
    index
        .map(|index| index.url().to_string())
        .unwrap_or_default()
}

/// The strongest first. One that a variable names is listed even if it is missing.
fn uv_files(lookup: VariableReader) -> Vec<PathBuf> {
    let mut files = Vec::new();
    if !lookup("UV_NO_CONFIG").is_some_and(|value| other_setting::is_true(&value)) {
        let folders = variables::config_home()
            .into_iter()
            .chain(system_folders(lookup));
        files.extend(
            folders
                .chain(["/etc".into()])
                .map(|folder| folder.join("uv/uv.toml")),
        );
    }
    let named = lookup("UV_CONFIG_FILE").map(PathBuf::from);
    named.into_iter().chain(present(files)).collect()
}

/// The user's and the system's, the strongest first.
fn pip_files(lookup: VariableReader) -> Vec<PathBuf> {
    let mut files = Vec::new();
    files.extend(variables::config_home().map(|folder| folder.join("pip/pip.conf")));
    files.extend(variables::home().map(|home| home.join(".pip/pip.conf")));
    files.push("/etc/pip.conf".into());
    files.extend(
        system_folders(lookup)
            .iter()
            .map(|folder| folder.join("pip/pip.conf")),
    );
    present(files)
}

fn environment_files(project: Option<&Path>) -> Vec<PathBuf> {
    let mut folders = variables::active_environments();
    folders.extend(project.map(|project| project.join(".venv")));
    present(
        folders
            .iter()
            .map(|folder| folder.join("pip.conf"))
            .collect(),
    )
}

fn system_folders(lookup: VariableReader) -> Vec<PathBuf> {
    let list = lookup("XDG_CONFIG_DIRS").unwrap_or_else(|| "/etc/xdg".to_owned());
    env::split_paths(&list)
        .filter(|folder| folder.is_absolute())
        .collect()
}

/// A link that leads nowhere counts, since a file was meant to be there.
fn present(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    files.retain(|file| file.symlink_metadata().is_ok());
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_uv_toml(source: &str) -> OtherTools {
        let mut tools = OtherTools::default();
        tools.add_uv_toml(Path::new("/uv/uv.toml"), source).unwrap();
        tools
    }

    #[test]
    fn a_variable_of_uv_beats_one_of_pip() {
        let lookup = |name: &str| name.ends_with("_INDEX_URL").then(|| name.to_owned());
        let index = OtherTools::in_variables(&lookup).default_index().unwrap();
        assert_eq!(index.location(), "UV_INDEX_URL");
    }

    #[test]
    fn in_uv_toml_the_index_marked_as_default_beats_index_url() {
        let source = "index-url = 'a'\nindex = [{ url = 'b' }, { url = 'c', default = true }]";
        assert_eq!(
            with_uv_toml(source).default_index().unwrap().location(),
            "/uv/c"
        );
    }

    #[test]
    fn a_value_of_pip_hides_that_in_a_weaker_file() {
        let mut tools = OtherTools::default();
        for source in ["[global]\nfind-links =", "[global]\nfind-links = /srv"] {
            tools.add_pip_conf(Path::new("pip.conf"), source).unwrap();
        }
        assert!(tools.settings.is_empty());
    }
}
