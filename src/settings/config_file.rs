//! The user's `gpuenv/config.toml`.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::expand::expand;
use super::index_entry::IndexEntries;
use super::link_mode::LinkMode;
use super::variables;
use crate::error::{Error, ErrorCode, Result};
use crate::model::PackageName;
use crate::text;

/// The file's keys, as they are written.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct ConfigFile {
    /// The folder that holds the file.
    #[serde(skip)]
    folder: PathBuf,
    pub cache_dir: Option<String>,
    pub env_root: Option<String>,
    pub shared_caches: Vec<String>,
    pub mirror: Option<String>,
    pub offline: Option<bool>,
    pub catalog: Option<String>,
    pub python_dir: Option<String>,
    pub python_mirror: Option<String>,
    pub python_downloads: Option<bool>,
    pub nvcc_downloads: Option<bool>,
    pub compile_bytecode: Option<bool>,
    pub link_mode: Option<LinkMode>,
    pub http_timeout: Option<u64>,
    pub http_retries: Option<u32>,
    pub connections: Option<usize>,
    pub indexes: IndexEntries,
}

impl ConfigFile {
    /// An absent file sets nothing.
    pub fn read() -> Result<Self> {
        let path = variables::config_home().map(|folder| folder.join("gpuenv/config.toml"));
        match path {
            Some(path) if path.is_file() => Self::parse(&path, &text::read(&path, text::LIMIT)?),
            _ => Ok(Self::default()),
        }
    }

    pub fn parse(path: &Path, source: &str) -> Result<Self> {
        let mut config: Self = text::parse_toml(source, path.display(), ErrorCode::BadConfig)?;
        config.folder = path.parent().map(Path::to_owned).unwrap_or_default();
        for name in config.indexes.keys() {
            // In a lock, `direct` stands for no index.
            if name == "direct" || name.parse::<PackageName>().is_err() {
                let message = format!("{}: `{name}` cannot name an index", path.display());
                return Err(Error::input(ErrorCode::BadConfig, message));
            }
        }
        Ok(config)
    }

    /// A URL or path that is written in the file. A relative path starts at the file's folder if
    /// it exists there, and else at the working folder.
    pub fn resolve_location(&self, written: &str) -> String {
        let written = written.trim();
        let is_beside_file = !written.contains("://")
            && expand(written).is_ok_and(|path| {
                Path::new(&path).is_relative() && self.folder.join(path).exists()
            });
        if is_beside_file {
            self.folder.join(written).display().to_string()
        } else {
            written.to_owned()
        }
    }

    /// `[indexes]`, with each location resolved.
    pub fn resolved_indexes(&self) -> IndexEntries {
        let mut entries = self.indexes.clone();
        for entry in entries.values_mut().filter(|entry| !entry.is_off()) {
            entry.set_location(self.resolve_location(entry.location()));
        }
        entries
    }

    /// A path that is written in the file. A relative one starts at the file's folder.
    pub fn resolve_path(&self, written: &str) -> Result<PathBuf> {
        Ok(self.folder.join(expand(written)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_needs_a_name_that_a_lock_can_hold() {
        for name in ["direct", "'a/b'"] {
            let source = format!("indexes.{name} = 'x'");
            assert!(ConfigFile::parse(Path::new("config.toml"), &source).is_err());
        }
    }

    #[test]
    fn an_unknown_key_is_reported_with_its_line() {
        let error = ConfigFile::parse(Path::new("config.toml"), "\nofline = true").unwrap_err();
        assert_eq!(error.code, ErrorCode::BadConfig);
        assert_eq!(error.headline(), "config.toml:2: unknown key `ofline`");
    }
}
