//! One setting of uv or pip that bears on indexes, and how each tool spells it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::expand::expand;
use super::index_entry::IndexEntry;
use super::uv_config::{USUAL_VALUES, UvConfig};
use crate::error::Error;

#[derive(Debug)]
pub struct OtherSetting {
    pub source: Source,
    pub meaning: Meaning,
}

/// Where a setting stands.
#[derive(Debug, Clone)]
pub enum Source {
    Variable(String),
    Key { key: String, file: PathBuf },
    File(PathBuf),
}

#[derive(Debug)]
pub enum Meaning {
    DefaultIndex(Box<IndexEntry>),
    /// The URL or path of one more index, or of a page or folder of files.
    ExtraIndex(String),
    NoIndex,
    /// A PEM file of authorities to trust.
    Certificates(PathBuf),
    /// A host, maybe with a port, whose certificate is not to be checked.
    InsecureHost(String),
    /// Such as a client certificate, for which gpuenv has nothing.
    Unsupported,
    /// A file that cannot be opened, which the other tool cannot follow either.
    Unreadable(Box<Error>),
    /// A file that may hold any setting, for all that can be told.
    Malformed(Box<Error>),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => f.write_str(name),
            Self::Key { key, file } => write!(f, "`{key}` in {}", file.display()),
            Self::File(file) => write!(f, "{}", file.display()),
        }
    }
}

impl Source {
    pub fn key(key: &str, file: &Path) -> Self {
        Self::Key {
            key: key.to_owned(),
            file: file.to_owned(),
        }
    }
}

/// pip's options that bear on indexes. Each has a variable too, such as `PIP_INDEX_URL`.
pub const PIP_OPTIONS: [&str; 10] = [
    "index-url",
    "pypi-url",
    "extra-index-url",
    "find-links",
    "no-index",
    "cert",
    "client-cert",
    "trusted-host",
    "proxy",
    "keyring-provider",
];

pub const UV_VARIABLES: [&str; 10] = [
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "UV_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
    "UV_NO_INDEX",
    "UV_INDEX_STRATEGY",
    "UV_KEYRING_PROVIDER",
    "UV_INSECURE_HOST",
    "SSL_CLIENT_CERT",
];

/// What a value of one of [`PIP_OPTIONS`] means.
pub fn of_pip_option(option: &str, value: &str) -> Vec<Meaning> {
    let value = value.trim();
    match option {
        _ if value.is_empty() => Vec::new(),
        "index-url" | "pypi-url" => vec![default_index(value)],
        "extra-index-url" | "find-links" => extra_indexes(value.split_whitespace()),
        "no-index" => no_index(value),
        "trusted-host" => {
            let hosts = value.split_whitespace();
            hosts
                .map(|host| Meaning::InsecureHost(host.to_lowercase()))
                .collect()
        }
        "cert" => {
            let path = expand(value).unwrap_or_else(|_| value.to_owned());
            vec![Meaning::Certificates(path.into())]
        }
        _ => unsupported(value),
    }
}

/// What a value of one of [`UV_VARIABLES`] means.
pub fn of_uv_variable(name: &str, value: &str) -> Vec<Meaning> {
    let value = value.trim();
    match name {
        "UV_DEFAULT_INDEX" => vec![named_default_index(value)],
        "UV_INDEX_URL" => vec![default_index(value)],
        "UV_INDEX" => {
            let indexes = value.split_whitespace();
            extra_indexes(indexes.map(|index| split_name(index).map_or(index, |(_, url)| url)))
        }
        "UV_EXTRA_INDEX_URL" => extra_indexes(value.split_whitespace()),
        "UV_FIND_LINKS" => extra_indexes(value.split(',')),
        "UV_NO_INDEX" => no_index(value),
        _ => unsupported(value),
    }
}

/// The settings in the `uv.toml` at `file`.
pub fn in_uv_config(config: &UvConfig, file: &Path) -> Vec<OtherSetting> {
    let mut settings = Vec::new();
    let mut add = |key: &str, meaning| {
        let source = Source::key(key, file);
        settings.push(OtherSetting { source, meaning });
    };
    for keys in [&config.keys, &config.pip] {
        for index in keys.indexes() {
            let index = index.rebased(file.parent().unwrap_or(Path::new("")));
            match (index.is_default, index.is_explicit()) {
                (true, true) => add(index.key, Meaning::NoIndex),
                (true, false) => add(index.key, Meaning::DefaultIndex(Box::new(index.entry))),
                // Only a project's own sources can name an explicit index.
                (false, true) => {}
                (false, false) => add(
                    index.key,
                    Meaning::ExtraIndex(index.entry.location().to_owned()),
                ),
            }
        }
        if keys.no_index {
            add("no-index", Meaning::NoIndex);
        }
    }
    for key in config.unfollowed_keys() {
        add(key, Meaning::Unsupported);
    }
    settings
}

pub fn is_true(value: &str) -> bool {
    let value = value.trim().to_lowercase();
    matches!(value.as_str(), "1" | "y" | "yes" | "t" | "true" | "on")
}

fn default_index(location: &str) -> Meaning {
    Meaning::DefaultIndex(Box::new(IndexEntry::at(location)))
}

fn named_default_index(index: &str) -> Meaning {
    let Some((name, url)) = split_name(index) else {
        return default_index(index);
    };
    Meaning::DefaultIndex(Box::new(IndexEntry {
        uv_name: Some(name.to_owned()),
        ..IndexEntry::at(url)
    }))
}

fn extra_indexes<'a>(locations: impl Iterator<Item = &'a str>) -> Vec<Meaning> {
    let locations = locations
        .map(str::trim)
        .filter(|location| !location.is_empty());
    locations
        .map(|location| Meaning::ExtraIndex(location.to_owned()))
        .collect()
}

fn no_index(value: &str) -> Vec<Meaning> {
    if is_true(value) {
        vec![Meaning::NoIndex]
    } else {
        Vec::new()
    }
}

fn unsupported(value: &str) -> Vec<Meaning> {
    if USUAL_VALUES.contains(&value) {
        Vec::new()
    } else {
        vec![Meaning::Unsupported]
    }
}

/// uv takes `NAME=URL` as well as a URL, which may hold an `=` of its own.
fn split_name(index: &str) -> Option<(&str, &str)> {
    index
        .split_once('=')
        .filter(|(name, _)| !name.contains([':', '/']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_before_a_url_is_split_off() {
        assert_eq!(
            split_name("corp=https://a.test/?x=1"),
            Some(("corp", "https://a.test/?x=1"))
        );
        assert_eq!(split_name("https://a.test/?x=1"), None);
    }

    #[test]
    fn a_setting_that_is_switched_off_means_nothing() {
        assert!(of_pip_option("no-index", "False").is_empty());
        assert!(of_pip_option("extra-index-url", " ").is_empty());
        assert!(of_uv_variable("UV_KEYRING_PROVIDER", "disabled").is_empty());
    }
}
