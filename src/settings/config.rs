//! Settings. A flag beats a variable, which beats the manifest, then the user's `gpuenv/config.toml`, then uv's and
//! pip's index settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;
use url::Url;

use super::other_tools;
use super::variables::variable;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Indexes, NamedIndex, subfolder};
use crate::net::Credentials;
use crate::project::{IndexEntry, Manifest};
use crate::text;

const PYTORCH: &str = "https://download.pytorch.org/whl";

/// A manifest's `[indexes]` table.
#[derive(Debug, Clone, Copy)]
pub struct ProjectIndexes<'a> {
    pub entries: &'a BTreeMap<String, IndexEntry>,
    /// Where its relative paths start.
    pub folder: &'a Path,
}

/// What the command line sets.
#[derive(Debug, Clone, Default)]
pub struct SettingsFlags {
    pub offline: bool,
    pub cache: Option<PathBuf>,
    pub index_url: Option<String>,
    pub pytorch_url: Option<String>,
}

/// How files get from the cache into an environment. Each falls back on the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LinkMode {
    Reflink,
    Hardlink,
    Copy,
}

impl FromStr for LinkMode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "reflink" => Ok(Self::Reflink),
            "hardlink" => Ok(Self::Hardlink),
            "copy" => Ok(Self::Copy),
            _ => Err(format!("`{text}` is not one of reflink, hardlink and copy")),
        }
    }
}

text::deserialize_as_text!(LinkMode);

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
struct Config {
    cache_dir: Option<String>,
    env_root: Option<String>,
    shared_caches: Vec<String>,
    mirror: Option<String>,
    offline: Option<bool>,
    catalog: Option<String>,
    python_dir: Option<String>,
    python_mirror: Option<String>,
    python_downloads: Option<bool>,
    compile_bytecode: Option<bool>,
    link_mode: Option<LinkMode>,
    http_timeout: Option<u64>,
    http_retries: Option<u32>,
    connections: Option<usize>,
    indexes: BTreeMap<String, IndexEntry>,
}

#[derive(Debug, Clone)]
pub struct Settings {
    /// `None` leaves the choice to gpuenv.
    pub cache: Option<PathBuf>,
    pub shared_caches: Vec<PathBuf>,
    pub env_root: Option<PathBuf>,
    pub target: Option<String>,
    pub offline: bool,
    pub catalog: Option<PathBuf>,
    pub python_dir: Option<PathBuf>,
    pub python_mirror: Option<String>,
    pub python_downloads: bool,
    pub compile_bytecode: bool,
    pub link_mode: LinkMode,
    pub http_timeout: Duration,
    pub http_retries: u32,
    pub connections: usize,
    mirror: Option<String>,
    index_url: Option<String>,
    pytorch_url: Option<String>,
    indexes: BTreeMap<String, IndexEntry>,
}

fn parsed<T: FromStr>(name: &str, what: &str) -> Result<Option<T>> {
    variable(name)
        .map(|value| {
            value
                .trim()
                .parse()
                .map_err(|_| Error::usage(format!("{name} is `{value}`, and must be {what}")))
        })
        .transpose()
}

fn switch(name: &str) -> Result<Option<bool>> {
    let read = |value: String| match value.trim().to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" | "never" => Ok(false),
        _ => Err(Error::usage(format!(
            "{name} is `{value}`, and must be 1 or 0"
        ))),
    };
    variable(name).map(read).transpose()
}

impl Settings {
    pub fn read(flags: SettingsFlags) -> Result<Self> {
        let file = crate::settings::variables::config_home()
            .map(|folder| folder.join("gpuenv/config.toml"))
            .filter(|path| path.is_file());
        let config: Config = match &file {
            Some(path) => text::parse_toml(
                &text::read(path, text::LIMIT)?,
                path.display(),
                ErrorCode::BadConfig,
            )?,
            None => Config::default(),
        };
        let absolute = |path: PathBuf| std::path::absolute(&path).unwrap_or(path);
        let configured = |path: &String| {
            Ok::<_, Error>(
                file.iter()
                    .flat_map(|file| file.parent())
                    .collect::<PathBuf>()
                    .join(crate::settings::expand(path)?),
            )
        };
        let path = |name: &str, set: &Option<String>| match variable(name) {
            Some(path) => Ok(Some(absolute(path.into()))),
            None => set.as_ref().map(configured).transpose(),
        };
        let env_root = path("GPUENV_ENV_ROOT", &config.env_root)?;
        let data = env_root
            .clone()
            .or_else(|| Some(crate::settings::variables::data_home()?.join("gpuenv")));
        Ok(Self {
            cache: flags
                .cache
                .map(absolute)
                .or(path("GPUENV_CACHE_DIR", &config.cache_dir)?),
            shared_caches: match variable("GPUENV_SHARED_CACHES") {
                Some(list) => std::env::split_paths(&list).map(absolute).collect(),
                None => config
                    .shared_caches
                    .iter()
                    .map(configured)
                    .collect::<Result<_>>()?,
            },
            target: variable("GPUENV_TARGET"),
            offline: flags.offline
                || switch("GPUENV_OFFLINE")?
                    .or(config.offline)
                    .unwrap_or(false),
            catalog: path("GPUENV_CATALOG", &config.catalog)?,
            python_dir: path("GPUENV_PYTHON_DIR", &config.python_dir)?
                .or(data.map(|data| data.join("python"))),
            python_mirror: variable("GPUENV_PYTHON_MIRROR").or(config.python_mirror),
            python_downloads: switch("GPUENV_PYTHON_DOWNLOADS")?
                .or(config.python_downloads)
                .unwrap_or(true),
            compile_bytecode: switch("GPUENV_COMPILE_BYTECODE")?
                .or(config.compile_bytecode)
                .unwrap_or(false),
            link_mode: parsed("GPUENV_LINK_MODE", "reflink, hardlink or copy")?
                .or(config.link_mode)
                .unwrap_or(LinkMode::Reflink),
            http_timeout: Duration::from_secs(
                parsed("GPUENV_HTTP_TIMEOUT", "a number of seconds")?
                    .or(config.http_timeout)
                    .unwrap_or(30)
                    .clamp(1, 86_400),
            ),
            http_retries: parsed("GPUENV_HTTP_RETRIES", "a number")?
                .or(config.http_retries)
                .unwrap_or(5),
            connections: parsed("GPUENV_CONNECTIONS", "a number")?
                .or(config.connections)
                .unwrap_or(24)
                .min(256),
            mirror: variable("GPUENV_MIRROR").or(config.mirror),
            index_url: flags.index_url.or_else(|| variable("GPUENV_INDEX_URL")),
            pytorch_url: flags.pytorch_url.or_else(|| variable("GPUENV_PYTORCH_URL")),
            indexes: config.indexes,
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
            compile_bytecode: false,
            link_mode: LinkMode::Reflink,
            http_timeout: Duration::from_secs(30),
            http_retries: 5,
            connections: 24,
            mirror: None,
            index_url: Some(index.display().to_string()),
            pytorch_url: Some("off".to_owned()),
            indexes: BTreeMap::new(),
        }
    }

    #[deprecated(note = "use choose_indexes(manifest.map(Manifest::indexes), credentials)")]
    pub fn indexes(
        &self,
        manifest: Option<&Manifest>,
        credentials: &Credentials,
    ) -> Result<Indexes> {
        self.choose_indexes(manifest.map(Manifest::indexes), credentials)
    }

    /// Every index's URL. The user names and passwords for them go into `credentials`.
    pub fn choose_indexes(
        &self,
        project: Option<ProjectIndexes>,
        credentials: &Credentials,
    ) -> Result<Indexes> {
        let here = Path::new(".");
        let mut entries: BTreeMap<&str, (&IndexEntry, &Path)> = self
            .indexes
            .iter()
            .map(|(name, entry)| (name.as_str(), (entry, here)))
            .collect();
        if let Some(project) = project {
            for (name, entry) in project.entries {
                entries.insert(name, (entry, project.folder));
            }
        }
        let locate = |name: &str, written: &str, base: &Path| -> Result<Url> {
            let url = credentials.take_from(
                &parse_url(written, base)
                    .map_err(|error| error.about(format!("index `{name}`")))?,
            );
            let key = format!(
                "GPUENV_INDEX_{}",
                name.to_uppercase().replace(['-', '.'], "_")
            );
            let (user, password) = (
                variable(&format!("{key}_USERNAME")),
                variable(&format!("{key}_PASSWORD")),
            );
            if user.is_some() || password.is_some() {
                credentials.add(&url, user.unwrap_or_else(|| "__token__".into()), password);
            }
            Ok(url)
        };
        let mut builtin = |name: &str, given: &Option<String>| {
            let written = entries
                .remove(name)
                .and_then(|(entry, base)| Some((entry.url.clone().or(entry.links.clone())?, base)));
            given.clone().map(|given| (given, here)).or(written)
        };
        let (default, pytorch) = (
            builtin("default", &self.index_url),
            builtin("pytorch", &self.pytorch_url),
        );
        let mirror = self
            .mirror
            .as_ref()
            .map(|mirror| locate("mirror", mirror, here))
            .transpose()?;
        let mut named = Vec::new();
        for (name, (entry, base)) in entries {
            let url = match &mirror {
                Some(mirror) => subfolder(mirror, &format!("indexes/{name}")),
                None => locate(
                    name,
                    entry
                        .url
                        .as_ref()
                        .or(entry.links.as_ref())
                        .map_or("", String::as_str),
                    base,
                )?,
            };
            let adds = entry.links.is_some();
            named.push(NamedIndex {
                name: name.to_owned(),
                url,
                flat: adds && mirror.is_none(),
                adds,
                packages: entry.packages.clone(),
            });
        }
        if let Some(root) = mirror {
            return Ok(Indexes {
                default: subfolder(&root, "simple"),
                pytorch: Some(subfolder(&root, "whl")),
                named,
                mirror: Some(root),
            });
        }
        let (default, base) = default.unwrap_or_else(|| (other_tools::default_index(), here));
        let (pytorch, pytorch_base) = pytorch.unwrap_or((PYTORCH.to_owned(), here));
        let pytorch = (!pytorch.trim().eq_ignore_ascii_case("off"))
            .then(|| locate("pytorch", &pytorch, pytorch_base))
            .transpose()?;
        Ok(Indexes {
            default: locate("default", &default, base)?,
            pytorch,
            named,
            mirror: None,
        })
    }
}

/// Reads `http(s)://`, `file://` or a path, with `~` and `${VARIABLES}` filled in.
pub fn parse_url(written: &str, base: &Path) -> Result<Url> {
    let text = crate::settings::expand(written.trim())?;
    let bad = || {
        Error::usage(format!(
            "`{}` is not an http(s):// or file:// address, or a path",
            text::without_credentials(written)
        ))
    };
    match text.contains("://") {
        true => text
            .parse()
            .ok()
            .filter(|url: &Url| matches!(url.scheme(), "http" | "https" | "file"))
            .ok_or_else(bad),
        false => Url::from_file_path(std::path::absolute(base.join(&text))?).map_err(|()| bad()),
    }
}
