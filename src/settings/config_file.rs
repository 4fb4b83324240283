//! The user's `gpuenv/config.toml`.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::expand::expand;
use super::index_entry::IndexEntries;
use super::link_mode::LinkMode;
use super::variables;
use crate::error::{ErrorCode, Result};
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
        Ok(config)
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
    fn an_unknown_key_is_reported_with_its_line() {
        let error = ConfigFile::parse(Path::new("config.toml"), "\nofline = true").unwrap_err();
        assert_eq!(error.code, ErrorCode::BadConfig);
        assert_eq!(error.headline(), "config.toml:2: unknown key `ofline`");
    }
}
