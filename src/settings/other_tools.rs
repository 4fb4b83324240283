//! The index that the user has already set for uv or pip.

use std::path::PathBuf;

use super::variables::variable;
use crate::text;

pub fn default_index() -> String {
    let set = variable("UV_DEFAULT_INDEX")
        .or_else(|| variable("UV_INDEX_URL"))
        .or_else(|| variable("PIP_INDEX_URL"));
    set.or_else(from_uv).or_else(from_pip).unwrap_or_else(|| {
        let locations = uv_distribution_types::IndexLocations::default();
        locations
            .default_index()
            .map(|index| index.url().to_string())
            .unwrap_or_default()
    })
}

fn texts(paths: impl IntoIterator<Item = Option<PathBuf>>) -> impl Iterator<Item = String> {
    paths
        .into_iter()
        .flatten()
        .filter_map(|path| text::read(&path, text::LIMIT).ok())
}

fn user_file(name: &str) -> Option<PathBuf> {
    Some(crate::settings::variables::config_home()?.join(name))
}

fn from_uv() -> Option<String> {
    texts([
        variable("UV_CONFIG_FILE").map(PathBuf::from),
        user_file("uv/uv.toml"),
        Some("/etc/uv/uv.toml".into()),
    ])
    .find_map(|source| {
        let table: toml::Table = source.parse().ok()?;
        let indexes = table
            .get("index")
            .and_then(toml::Value::as_array)
            .into_iter()
            .flatten();
        let marked = indexes
            .filter(|index| index.get("default").and_then(toml::Value::as_bool) == Some(true))
            .find_map(|index| index.get("url"));
        Some(
            marked
                .or(table.get("index-url"))
                .or_else(|| table.get("pip")?.get("index-url"))?
                .as_str()?
                .to_owned(),
        )
    })
}

fn from_pip() -> Option<String> {
    let home = crate::settings::variables::home().map(|home| home.join(".pip/pip.conf"));
    let system = ["/etc/pip.conf", "/etc/xdg/pip/pip.conf"].map(|path| Some(path.into()));
    texts(
        [
            variable("PIP_CONFIG_FILE").map(PathBuf::from),
            user_file("pip/pip.conf"),
            home,
        ]
        .into_iter()
        .chain(system),
    )
    .find_map(|source| {
        // Lines that go on from the one before hold lists, which are of no interest here.
        let source = text::join(
            source
                .lines()
                .filter(|line| !line.starts_with([' ', '\t']) || line.contains("index-url")),
            "\n",
        );
        let ini = ini::Ini::load_from_str_noescape(&source).ok()?;
        let keys = ["install", "global"]
            .into_iter()
            .flat_map(|section| [(section, "index-url"), (section, "index_url")]);
        keys.filter_map(|(section, key)| ini.get_from(Some(section), key))
            .map(str::to_owned)
            .next()
    })
}
