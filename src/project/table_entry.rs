//! A dependency as Poetry and Pipenv write it: `name = "^1.2"`, or `name = { version = "^1.2", … }`.

use std::collections::BTreeMap;

use serde::Deserialize;
use uv_pep508::{MarkerTree, VersionOrUrl};

use crate::model::{
    Dependency, ExtraName, PackageName, Version, VersionSpecifiers, check_requirement,
    newest_stretch, parse_marker,
};
use crate::text::{self, regex};

/// The markers that have keys of their own in a Pipfile, as in `sys_platform = "== 'linux'"`.
const MARKER_KEYS: [&str; 6] = [
    "os_name",
    "platform_machine",
    "platform_system",
    "python_full_version",
    "python_version",
    "sys_platform",
];

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct TableEntry {
    version: Option<String>,
    extras: Vec<ExtraName>,
    markers: Option<String>,
    python: Option<String>,
    platform: Option<String>,
    git: Option<String>,
    #[serde(alias = "tag", alias = "branch", alias = "ref")]
    rev: Option<String>,
    subdirectory: Option<String>,
    #[serde(alias = "file", alias = "url")]
    path: Option<String>,
    #[serde(alias = "editable")]
    develop: bool,
    /// It is installed only with an extra that names it.
    pub optional: bool,
    /// The name of its index.
    pub source: Option<String>,
    #[serde(flatten)]
    others: BTreeMap<String, toml::Value>,
}

impl TableEntry {
    /// A list has one for each Python or platform.
    pub fn all_in(value: &toml::Value) -> Result<Vec<Self>, String> {
        let one = |value: &toml::Value| match value {
            toml::Value::String(version) => Ok(Self {
                version: Some(version.clone()),
                ..Self::default()
            }),
            toml::Value::Table(_) => value
                .clone()
                .try_into()
                .map_err(|error: toml::de::Error| error.message().to_owned()),
            _ => Err("a dependency is a version in quotes, or a table".to_owned()),
        };
        match value {
            toml::Value::Array(values) => values.iter().map(one).collect(),
            _ => Ok(vec![one(value)?]),
        }
    }

    pub fn dependency(&self, name: &str) -> Result<Dependency, String> {
        let name: PackageName = name
            .parse()
            .map_err(|_| format!("`{name}` is not a package's name"))?;
        let mut dependency = Dependency::bare(&name).only_if(self.marker()?);
        dependency.requirement.extras = self.extras.iter().cloned().collect();
        if let Some(location) = self.location() {
            check_requirement(&location)?;
            dependency.origin = Some(location.parse()?);
        } else if let Some(version) = &self.version {
            let bounds = parse_constraint(version)?;
            dependency.requirement.version_or_url =
                (!bounds.is_empty()).then_some(VersionOrUrl::VersionSpecifier(bounds));
        }
        Ok(dependency)
    }

    /// As pip would have it.
    fn location(&self) -> Option<String> {
        let mut location = match (&self.git, &self.path) {
            (Some(url), _) => {
                let url =
                    regex!(r"^(\w+@[\w.-]+):").replace(url.trim_start_matches("git+"), "ssh://$1/");
                let revision = self
                    .rev
                    .as_ref()
                    .map_or(String::new(), |revision| format!("@{revision}"));
                format!("git+{url}{revision}")
            }
            (None, Some(path)) if path.contains("://") => path.clone(),
            (None, Some(path)) => {
                let flag = if self.develop { "-e " } else { "" };
                let folder = if path.starts_with(['.', '/']) {
                    ""
                } else {
                    "./"
                };
                format!("{flag}{folder}{path}")
            }
            (None, None) => return None,
        };
        if let Some(subdirectory) = &self.subdirectory {
            location += &format!("#subdirectory={subdirectory}");
        }
        Some(location)
    }

    fn marker(&self) -> Result<MarkerTree, String> {
        let mut conditions = Vec::from_iter(self.markers.clone());
        if let Some(platform) = &self.platform {
            conditions.push(format!("sys_platform == '{platform}'"));
        }
        for key in MARKER_KEYS {
            conditions.extend(
                self.others
                    .get(key)
                    .and_then(toml::Value::as_str)
                    .map(|test| format!("{key} {test}")),
            );
        }
        if let Some(python) = &self.python {
            let bounds = parse_python(python)?.into_iter();
            conditions.extend(bounds.map(|bound| {
                let text = bound.to_string();
                let (operator, version) =
                    text.split_at(text.find(char::is_numeric).unwrap_or_default());
                let key = if bound.version().release().len() > 2 {
                    "python_full_version"
                } else {
                    "python_version"
                };
                format!("{key} {operator} '{version}'")
            }));
        }
        if conditions.is_empty() {
            return Ok(MarkerTree::TRUE);
        }
        parse_marker(&text::join(
            conditions.iter().map(|condition| format!("({condition})")),
            " and ",
        ))
    }
}

/// Poetry's `python = "3.10"` means any release of it.
pub fn parse_python(text: &str) -> Result<VersionSpecifiers, String> {
    parse_constraint(&regex!(r"(^|\|)\s*(\d+\.\d+)\s*($|\|)").replace_all(text, "$1$2.*$3"))
}

/// PEP 440's bounds, with Poetry's `^1.2`, `~1.2`, `1.2.*`, `*` and `||`.
fn parse_constraint(text: &str) -> Result<VersionSpecifiers, String> {
    check_requirement(text)?;
    let invalid = || format!("`{text}` is not a version constraint such as ^1.2");
    let mut alternatives = Vec::new();
    for alternative in regex!(r"\|\|?").split(text) {
        let mut bounds = Vec::new();
        let joined = regex!(r"([\^~<>=])\s+").replace_all(alternative, "$1");
        for term in joined
            .split([',', ' '])
            .filter(|term| !matches!(*term, "" | "*" | "==*"))
        {
            bounds.push(standard_bounds(term).ok_or_else(invalid)?);
        }
        alternatives.push(bounds.join(",").parse().map_err(|_| invalid())?);
    }
    Ok(newest_stretch(alternatives))
}

fn standard_bounds(term: &str) -> Option<String> {
    let (operator, version) = term.split_at(term.find(char::is_alphanumeric)?);
    // Only `==` and `!=` take a wildcard.
    let plain = version.trim_end_matches(".*");
    let below_next = |position: fn(&[u64]) -> usize| {
        let mut release = plain.parse::<Version>().ok()?.release().to_vec();
        release.truncate(position(&release) + 1);
        let last = release.last_mut()?;
        *last = last.checked_add(1)?;
        Some(format!(">={plain},<{}", Version::new(release)))
    };
    match operator {
        "^" => below_next(|release| release.iter().take_while(|number| **number == 0).count()),
        "~" => below_next(|_| 1),
        "" | "=" | "==" => Some(format!("=={version}")),
        "!=" => Some(term.to_owned()),
        _ => Some(format!("{operator}{plain}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(value: &str) -> String {
        let table: toml::Table = format!("a = {value}").parse().unwrap();
        let entries = TableEntry::all_in(&table["a"]).unwrap();
        text::join(
            entries
                .iter()
                .map(|entry| entry.dependency("a").unwrap().written()),
            " and ",
        )
    }

    #[test]
    fn poetrys_operators_become_ranges() {
        for (poetry, standard) in [
            ("^1.2.3", ">=1.2.3, <2"),
            ("^0.2.3", ">=0.2.3, <0.3"),
            ("^0.0.3", ">=0.0.3, <0.0.4"),
            ("^0", ">=0, <1"),
            ("~1.2.3", ">=1.2.3, <1.3"),
            ("~1", ">=1, <2"),
            ("~=1.2", "~=1.2"),
            ("1.2.*", "==1.2.*"),
            ("1.2", "==1.2"),
            (">= 1.2 < 2", ">=1.2, <2"),
            ("^1.2 || ^2", ">=1.2, <3"),
            ("*", ""),
        ] {
            assert_eq!(
                parse_constraint(poetry).unwrap().to_string(),
                standard,
                "{poetry}"
            );
        }
    }

    #[test]
    fn a_python_becomes_a_marker() {
        assert_eq!(
            written("{ version = '1', python = '3.10' }"),
            "a==1 ; python_full_version == '3.10.*'"
        );
    }

    #[test]
    fn a_repository_keeps_its_revision() {
        assert_eq!(
            written("{ git = 'git@example.org:b/a.git', tag = 'v1' }"),
            "a @ git+ssh://git@example.org/b/a.git@v1"
        );
    }

    #[test]
    fn a_constraint_without_a_version_is_refused() {
        assert!(parse_constraint("^latest").is_err());
    }
}
