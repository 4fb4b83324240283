//! The index that the user has already set for uv or pip.

use std::path::PathBuf;

use ini::Ini;
use uv_distribution_types::IndexLocations;

use super::variables::{self, VariableReader};
use crate::text;

/// The URL of the index that uv or pip would use.
pub fn default_index(lookup: VariableReader) -> String {
    let names = ["UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"];
    names
        .into_iter()
        .find_map(lookup)
        .or_else(|| first_in(&uv_files(lookup), index_in_uv_toml))
        .or_else(|| first_in(&pip_files(lookup), index_in_pip_conf))
        .unwrap_or_else(built_in_index)
}

fn built_in_index() -> String {
    let locations = IndexLocations::default();
    let index = locations.default_index();
    index
        .map(|index| index.url().to_string())
        .unwrap_or_default()
}

/// The index in the first of these files that can be read and sets one.
fn first_in(files: &[Option<PathBuf>], index_in: fn(&str) -> Option<String>) -> Option<String> {
    let mut paths = files.iter().flatten();
    paths.find_map(|path| index_in(&text::read(path, text::LIMIT).ok()?))
}

fn uv_files(lookup: VariableReader) -> Vec<Option<PathBuf>> {
    vec![
        lookup("UV_CONFIG_FILE").map(PathBuf::from),
        variables::config_home().map(|folder| folder.join("uv/uv.toml")),
        Some("/etc/uv/uv.toml".into()),
    ]
}

fn pip_files(lookup: VariableReader) -> Vec<Option<PathBuf>> {
    vec![
        lookup("PIP_CONFIG_FILE").map(PathBuf::from),
        variables::config_home().map(|folder| folder.join("pip/pip.conf")),
        variables::home().map(|home| home.join(".pip/pip.conf")),
        Some("/etc/pip.conf".into()),
        Some("/etc/xdg/pip/pip.conf".into()),
    ]
}

fn index_in_uv_toml(source: &str) -> Option<String> {
    let table: toml::Table = source.parse().ok()?;
    let url = marked_as_default(&table)
        .or_else(|| table.get("index-url"))
        .or_else(|| table.get("pip")?.get("index-url"))?;
    url.as_str().map(str::to_owned)
}

/// The URL of the `[[index]]` that has `default = true`.
fn marked_as_default(table: &toml::Table) -> Option<&toml::Value> {
    let indexes = table.get("index")?.as_array()?;
    indexes
        .iter()
        .filter(|index| index.get("default").and_then(toml::Value::as_bool) == Some(true))
        .find_map(|index| index.get("url"))
}

fn index_in_pip_conf(source: &str) -> Option<String> {
    // An indented line continues a list, such as `trusted-host`, which the parser would refuse.
    let lines = source
        .lines()
        .filter(|line| !line.starts_with([' ', '\t']) || line.contains("index-url"));
    let ini = Ini::load_from_str_noescape(&text::join(lines, "\n")).ok()?;
    for section in ["install", "global"] {
        for key in ["index-url", "index_url"] {
            if let Some(url) = ini.get_from(Some(section), key) {
                return Some(url.to_owned());
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_of_uv_beats_one_of_pip() {
        let lookup = |name: &str| name.ends_with("_INDEX_URL").then(|| name.to_owned());
        assert_eq!(default_index(&lookup), "UV_INDEX_URL");
    }

    #[test]
    fn in_uv_toml_the_index_marked_as_default_beats_index_url() {
        let source = "index-url = 'a'\nindex = [{ url = 'b' }, { url = 'c', default = true }]";
        assert_eq!(index_in_uv_toml(source).as_deref(), Some("c"));
    }

    #[test]
    fn in_pip_conf_install_beats_global() {
        let source = "[global]\nindex-url = a\n[install]\nindex_url = b\n";
        assert_eq!(index_in_pip_conf(source).as_deref(), Some("b"));
    }

    #[test]
    fn a_list_over_several_lines_does_not_hide_the_index() {
        let source = "[global]\ntrusted-host =\n    a\n    b\nindex-url = c\n";
        assert_eq!(index_in_pip_conf(source).as_deref(), Some("c"));
    }
}
