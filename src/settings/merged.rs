//! The settings of one run, merged from the flags, the variables and the config file.

use std::env;
#[cfg(test)]
use std::path::Path;
use std::path::{self, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use url::Url;

use super::config_file::ConfigFile;
use super::indexes::IndexSettings;
use super::link_mode::LinkMode;
use super::other_tools::OtherTools;
use super::project_indexes::ProjectIndexes;
use super::pytorch_urls::PytorchUrls;
use super::variables::{self, VariableReader};
use crate::error::{Error, Result};
use crate::model::{Indexes, Warning, WarningCode};
use crate::net::Credentials;

const DEFAULT_TIMEOUT_SECONDS: u64 = 30;
const MAX_TIMEOUT_SECONDS: u64 = 24 * 60 * 60;
const DEFAULT_RETRIES: u32 = 5;
const DEFAULT_CONNECTIONS: usize = 24;
const MAX_CONNECTIONS: usize = 256;

/// What the command line sets.
#[derive(Debug, Clone, Default)]
pub struct SettingsFlags {
    pub offline: bool,
    pub cache: Option<PathBuf>,
    pub index_url: Option<String>,
    pub pytorch_url: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Settings {
    /// `None` leaves the choice to gpuenv.
    pub cache: Option<PathBuf>,
    /// Caches that are read and never written.
    pub shared_caches: Vec<PathBuf>,
    /// Where environments are kept, if not in their projects.
    pub env_root: Option<PathBuf>,
    pub target: Option<String>,
    pub offline: bool,
    pub catalog: Option<PathBuf>,
    /// Where downloaded Pythons are kept.
    pub python_dir: Option<PathBuf>,
    pub python_mirror: Option<String>,
    pub python_downloads: bool,
    /// Whether a build that finds no nvcc that suits gets one from conda-forge.
    pub nvcc_downloads: bool,
    pub compile_bytecode: bool,
    pub link_mode: LinkMode,
    pub http_timeout: Duration,
    pub http_retries: u32,
    pub connections: usize,
    indexes: IndexSettings,
}

impl Settings {
    pub fn read(flags: SettingsFlags) -> Result<Self> {
        let sources = Sources {
            lookup: &variables::variable,
            config: ConfigFile::read()?,
        };
        Self::merge(flags, &sources)
    }

    fn merge(flags: SettingsFlags, sources: &Sources) -> Result<Self> {
        let Sources { lookup, config } = sources;
        let env_root = sources.path("GPUENV_ENV_ROOT", config.env_root.as_deref())?;
        let cache = sources.path("GPUENV_CACHE_DIR", config.cache_dir.as_deref())?;
        Ok(Self {
            cache: flags.cache.map(absolute).or(cache),
            shared_caches: sources.shared_caches()?,
            target: lookup("GPUENV_TARGET"),
            offline: flags.offline
                || sources
                    .switch("GPUENV_OFFLINE", config.offline)?
                    .unwrap_or(false),
            catalog: sources.path("GPUENV_CATALOG", config.catalog.as_deref())?,
            python_dir: sources
                .path("GPUENV_PYTHON_DIR", config.python_dir.as_deref())?
                .or_else(|| default_python_dir(env_root.clone())),
            python_mirror: sources
                .location("GPUENV_PYTHON_MIRROR", config.python_mirror.as_deref()),
            python_downloads: sources
                .switch("GPUENV_PYTHON_DOWNLOADS", config.python_downloads)?
                .unwrap_or(true),
            nvcc_downloads: sources
                .switch("GPUENV_NVCC_DOWNLOADS", config.nvcc_downloads)?
                .unwrap_or(true),
            compile_bytecode: sources
                .switch("GPUENV_COMPILE_BYTECODE", config.compile_bytecode)?
                .unwrap_or(false),
            link_mode: sources.link_mode()?,
            http_timeout: sources.http_timeout()?,
            http_retries: sources.http_retries()?,
            connections: sources.connections()?,
            indexes: IndexSettings {
                mirror: sources.location("GPUENV_MIRROR", config.mirror.as_deref()),
                default_url: flags.index_url.or_else(|| lookup("GPUENV_INDEX_URL")),
                pytorch_url: flags.pytorch_url.or_else(|| lookup("GPUENV_PYTORCH_URL")),
                conda_url: lookup("GPUENV_CONDA_URL"),
                prebuilt_url: lookup("GPUENV_PREBUILT_URL"),
                entries: config.resolved_indexes(),
            },
            env_root,
        })
    }

    /// The defaults, offline, with `cache` as the cache and the folder `index` as the only index.
    /// It reads no variable and no config file.
    #[cfg(test)]
    pub fn for_tests(cache: &Path, index: &Path) -> Self {
        Self {
            cache: Some(cache.to_owned()),
            shared_caches: Vec::new(),
            env_root: None,
            target: None,
            offline: true,
            catalog: None,
            python_dir: None,
            python_mirror: None,
            python_downloads: false,
            nvcc_downloads: false,
            compile_bytecode: false,
            link_mode: LinkMode::Reflink,
            http_timeout: Duration::from_secs(DEFAULT_TIMEOUT_SECONDS),
            http_retries: DEFAULT_RETRIES,
            connections: DEFAULT_CONNECTIONS,
            indexes: IndexSettings {
                default_url: Some(index.display().to_string()),
                pytorch_url: Some("off".to_owned()),
                ..IndexSettings::default()
            },
        }
    }

    /// PyTorch's own URLs, and those of every mirror of it that is set outside the manifest.
    pub fn pytorch_urls(&self) -> PytorchUrls {
        self.indexes.pytorch_urls()
    }

    /// As `--index-url` does.
    pub fn set_default_index(&mut self, url: &str) {
        self.indexes.default_url = Some(url.to_owned());
    }

    /// Every index's URL. The user names and passwords for them go into `credentials`.
    pub fn choose_indexes(
        &self,
        project: Option<ProjectIndexes>,
        credentials: &Credentials,
    ) -> Result<Indexes> {
        let lookup = &variables::variable;
        let others = OtherTools::read(lookup, project.map(|project| project.folder));
        let mut indexes = self.indexes.choose(project, &others, credentials, lookup)?;
        // Some indexes answer a request without a login as if they lacked the package.
        if let Some(error) = credentials.netrc_error() {
            let message = format!("gpuenv sends no login from .netrc: {}", error.headline());
            let warning = Warning::new(WarningCode::NotFollowed, message);
            indexes.not_followed.push(warning);
        }
        Ok(indexes)
    }

    /// The URL of the channel that tools come from, with its login put into `credentials`. `None` if
    /// it is off.
    pub fn conda_channel(
        &self,
        project: Option<ProjectIndexes>,
        credentials: &Credentials,
    ) -> Result<Option<Url>> {
        self.indexes
            .conda_channel(project, credentials, &variables::variable)
    }

    /// The PEM file that pip is set to trust, if there is one.
    pub fn extra_certificates(&self) -> Option<PathBuf> {
        OtherTools::read(&variables::variable, None).certificates()
    }
}

/// The variables and the config file. Each method gives a variable's value, or else the file's.
struct Sources<'a> {
    lookup: VariableReader<'a>,
    config: ConfigFile,
}

impl Sources<'_> {
    fn path(&self, name: &str, configured: Option<&str>) -> Result<Option<PathBuf>> {
        match (self.lookup)(name) {
            Some(path) => Ok(Some(absolute(path.into()))),
            None => configured
                .map(|path| self.config.resolve_path(path))
                .transpose(),
        }
    }

    /// A URL or a path.
    fn location(&self, name: &str, configured: Option<&str>) -> Option<String> {
        (self.lookup)(name).or_else(|| Some(self.config.resolve_location(configured?)))
    }

    fn switch(&self, name: &str, configured: Option<bool>) -> Result<Option<bool>> {
        let Some(value) = (self.lookup)(name) else {
            return Ok(configured);
        };
        match value.trim().to_lowercase().as_str() {
            "1" | "true" | "yes" | "on" => Ok(Some(true)),
            "0" | "false" | "no" | "off" | "never" => Ok(Some(false)),
            _ => Err(invalid_variable(name, &value, "1 or 0")),
        }
    }

    fn parsed<T: FromStr>(
        &self,
        name: &str,
        expected: &str,
        configured: Option<T>,
    ) -> Result<Option<T>> {
        let Some(value) = (self.lookup)(name) else {
            return Ok(configured);
        };
        match value.trim().parse() {
            Ok(parsed) => Ok(Some(parsed)),
            Err(_) => Err(invalid_variable(name, &value, expected)),
        }
    }

    fn shared_caches(&self) -> Result<Vec<PathBuf>> {
        if let Some(list) = (self.lookup)("GPUENV_SHARED_CACHES") {
            return Ok(env::split_paths(&list).map(absolute).collect());
        }
        let configured = self.config.shared_caches.iter();
        configured
            .map(|path| self.config.resolve_path(path))
            .collect()
    }

    fn link_mode(&self) -> Result<LinkMode> {
        let expected = "reflink, hardlink or copy";
        let mode = self.parsed("GPUENV_LINK_MODE", expected, self.config.link_mode)?;
        Ok(mode.unwrap_or(LinkMode::Reflink))
    }

    fn http_timeout(&self) -> Result<Duration> {
        let expected = "a number of seconds";
        let seconds = self.parsed("GPUENV_HTTP_TIMEOUT", expected, self.config.http_timeout)?;
        let seconds = seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        Ok(Duration::from_secs(seconds.clamp(1, MAX_TIMEOUT_SECONDS)))
    }

    fn http_retries(&self) -> Result<u32> {
        let retries = self.parsed("GPUENV_HTTP_RETRIES", "a number", self.config.http_retries)?;
        Ok(retries.unwrap_or(DEFAULT_RETRIES))
    }

    fn connections(&self) -> Result<usize> {
        let count = self.parsed("GPUENV_CONNECTIONS", "a number", self.config.connections)?;
        Ok(count.unwrap_or(DEFAULT_CONNECTIONS).min(MAX_CONNECTIONS))
    }
}

fn invalid_variable(name: &str, value: &str, expected: &str) -> Error {
    Error::usage(format!("{name} is `{value}`, and must be {expected}"))
}

fn absolute(path: PathBuf) -> PathBuf {
    path::absolute(&path).unwrap_or(path)
}

/// Pythons are kept beside the environments that link to them, if those have a root of their own.
fn default_python_dir(env_root: Option<PathBuf>) -> Option<PathBuf> {
    let data = env_root.or_else(|| Some(variables::data_home()?.join("gpuenv")))?;
    Some(data.join("python"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merge(flags: SettingsFlags, variables: &[(&str, &str)], config: &str) -> Result<Settings> {
        let lookup = |name: &str| {
            let (_, value) = variables.iter().find(|(known, _)| *known == name)?;
            Some((*value).to_owned())
        };
        let config = ConfigFile::parse(Path::new("/config/config.toml"), config)?;
        Settings::merge(
            flags,
            &Sources {
                lookup: &lookup,
                config,
            },
        )
    }

    fn without_flags(variables: &[(&str, &str)], config: &str) -> Settings {
        merge(SettingsFlags::default(), variables, config).unwrap()
    }

    #[test]
    fn a_flag_beats_a_variable() {
        let flags = SettingsFlags {
            offline: true,
            cache: Some("/flag".into()),
            index_url: Some("flag".to_owned()),
            pytorch_url: None,
        };
        let variables = [
            ("GPUENV_OFFLINE", "0"),
            ("GPUENV_CACHE_DIR", "/variable"),
            ("GPUENV_INDEX_URL", "variable"),
        ];
        let settings = merge(flags, &variables, "").unwrap();
        assert!(settings.offline);
        assert_eq!(settings.cache, Some("/flag".into()));
        assert_eq!(settings.indexes.default_url.as_deref(), Some("flag"));
    }

    #[test]
    fn a_variable_beats_the_config_file() {
        let settings = without_flags(
            &[
                ("GPUENV_OFFLINE", " No"),
                ("GPUENV_SHARED_CACHES", "/a:/b"),
                ("GPUENV_LINK_MODE", "copy"),
            ],
            "offline = true\nshared-caches = ['/c']\nlink-mode = 'hardlink'",
        );
        assert!(!settings.offline);
        assert_eq!(settings.shared_caches, [Path::new("/a"), Path::new("/b")]);
        assert_eq!(settings.link_mode, LinkMode::Copy);
    }

    #[test]
    fn the_config_file_beats_the_defaults() {
        let settings = without_flags(&[], "python-downloads = false\nhttp-retries = 0");
        assert!(!settings.python_downloads);
        assert_eq!(settings.http_retries, 0);
    }

    #[test]
    fn a_path_in_the_config_file_starts_at_its_folder() {
        let settings = without_flags(&[], "cache-dir = 'cache'");
        assert_eq!(settings.cache, Some("/config/cache".into()));
    }

    #[test]
    fn pythons_follow_the_environments_to_their_root() {
        let settings = without_flags(&[("GPUENV_ENV_ROOT", "/scratch")], "");
        assert_eq!(settings.python_dir, Some("/scratch/python".into()));
    }

    #[test]
    fn numbers_are_kept_within_limits() {
        let settings = without_flags(&[], "http-timeout = 0\nconnections = 9999");
        assert_eq!(settings.http_timeout, Duration::from_secs(1));
        assert_eq!(settings.connections, 256);
    }

    #[test]
    fn an_invalid_variable_is_named() {
        let error =
            merge(SettingsFlags::default(), &[("GPUENV_OFFLINE", "maybe")], "").unwrap_err();
        assert_eq!(
            error.message,
            "GPUENV_OFFLINE is `maybe`, and must be 1 or 0"
        );
    }
}
