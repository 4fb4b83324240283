//! Changes to a manifest that keep its comments, its layout and its line ends.

use std::path::{Path, PathBuf};

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::{Manifest, TargetName};
use crate::cuda::Driver;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Dependency, ExtraOrGroup, Glibc, PackageName, Platform};
use crate::{disk, text};

pub struct ManifestEditor {
    path: PathBuf,
    document: DocumentMut,
    is_pyproject: bool,
    had_crlf: bool,
}

/// The hardware to write into a target's table. A key whose value is `None` is left as it is.
#[derive(Debug, Clone, Default)]
pub struct DeclaredHardware {
    pub gpus: Vec<String>,
    pub driver: Option<Driver>,
    pub glibc: Option<Glibc>,
    pub platform: Option<Platform>,
}

impl ManifestEditor {
    /// An absent file starts empty.
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = if path.exists() {
            fs_err::read(path)?
        } else {
            Vec::new()
        };
        Ok(Self {
            had_crlf: bytes.windows(2).any(|pair| pair == b"\r\n"),
            ..Self::of(path, &text::decode(&bytes))?
        })
    }

    pub fn of(path: &Path, source: &str) -> Result<Self> {
        let is_pyproject = Manifest::parse(path, source.to_owned())?.is_pyproject();
        let document = source.parse().map_err(|error| {
            Error::input(
                ErrorCode::BadManifest,
                format!("{}: {error}", path.display()),
            )
        })?;
        Ok(Self {
            path: path.to_owned(),
            document,
            is_pyproject,
            had_crlf: false,
        })
    }

    /// The manifest as it would be if saved now.
    pub fn manifest(&self) -> Result<Manifest> {
        Manifest::parse(&self.path, self.document.to_string())
    }

    pub fn save(&self) -> Result<()> {
        let source = self.document.to_string();
        Ok(disk::save(
            &self.path,
            if self.had_crlf {
                source.replace('\n', "\r\n")
            } else {
                source
            }
            .as_bytes(),
        )?)
    }

    fn ours(&self, keys: &[&str]) -> Vec<String> {
        let prefix: &[&str] = if self.is_pyproject {
            &["tool", "gpuenv"]
        } else {
            &[]
        };
        prefix
            .iter()
            .chain(keys)
            .map(|key| (*key).to_owned())
            .collect()
    }

    /// The lists that may hold a part's requirements, the one for new entries first.
    fn lists(&self, part: Option<&ExtraOrGroup>) -> Result<Vec<Vec<String>>> {
        let keys = |keys: &[&str]| keys.iter().map(|key| (*key).to_owned()).collect();
        let has_project = self.is_pyproject && self.document.contains_key("project");
        Ok(match part {
            None if has_project => vec![
                keys(&["project", "dependencies"]),
                self.ours(&["dependencies"]),
            ],
            None => vec![self.ours(&["dependencies"])],
            Some(ExtraOrGroup::Group(name)) if self.is_pyproject => {
                vec![
                    keys(&["dependency-groups", name.as_str()]),
                    self.ours(&["groups", name.as_str()]),
                ]
            }
            Some(ExtraOrGroup::Group(name)) => vec![self.ours(&["groups", name.as_str()])],
            Some(ExtraOrGroup::Extra(name)) if has_project => {
                vec![keys(&["project", "optional-dependencies", name.as_str()])]
            }
            Some(ExtraOrGroup::Extra(_)) => {
                return Err(
                    Error::usage("only a pyproject.toml with [project] has extras")
                        .hint("use --group"),
                );
            }
        })
    }

    fn table(&mut self, keys: &[String], create: bool) -> Option<&mut dyn TableLike> {
        keys.iter().try_fold(
            self.document.as_table_mut() as &mut dyn TableLike,
            |table, key| {
                if create && !table.contains_key(key) {
                    let mut inner = Table::new();
                    inner.set_implicit(true);
                    table.insert(key, Item::Table(inner));
                }
                table.get_mut(key)?.as_table_like_mut()
            },
        )
    }

    fn list(&mut self, keys: &[String], create: bool) -> Option<&mut Array> {
        let (last, above) = keys.split_last()?;
        let table = self.table(above, create)?;
        // `Dev_Tools` and `dev-tools` are one group.
        let same = |key: &str| key.to_lowercase().replace(['_', '.'], "-") == *last;
        let key = table
            .iter()
            .map(|(key, _)| key.to_owned())
            .find(|key| same(key))
            .unwrap_or_else(|| last.clone());
        if create && !table.contains_key(&key) {
            table.insert(&key, toml_edit::value(Array::new()));
        }
        table.get_mut(&key)?.as_array_mut()
    }

    /// Adds a requirement, in place of one for the same package and marker.
    pub fn add(
        &mut self,
        part: Option<&ExtraOrGroup>,
        need: &Dependency,
        written: &str,
    ) -> Result<()> {
        let mut lists = self.lists(part)?;
        let is_dynamic = part.is_none()
            && self.manifest()?.dependencies.iter().any(|(_, need)| {
                need.origin
                    .as_ref()
                    .is_some_and(|origin| origin.file_name() == ".")
            });
        // Other tools read the standard tables, and know neither relative paths nor `-e`.
        if is_dynamic
            || need
                .origin
                .as_ref()
                .is_some_and(|origin| crate::settings::local_path(origin, Path::new("")).is_some())
        {
            lists.reverse();
        }
        let is_same = |value: &Value| {
            entry(value).is_some_and(|old| {
                old.name() == need.name() && old.requirement.marker == need.requirement.marker
            })
        };
        for keys in &lists {
            let Some(list) = self.list(keys, false) else {
                continue;
            };
            let found = list.iter().position(is_same);
            if let Some(index) = found {
                list.replace(index, written);
                return Ok(());
            }
        }
        let list = self.list(&lists[0], true).ok_or_else(|| {
            Error::input(
                ErrorCode::BadManifest,
                format!("`{}` is not a list", lists[0].join(".")),
            )
        })?;
        let mut value = Value::from(written);
        let last_prefix = list
            .iter()
            .last()
            .and_then(|last| last.decor().prefix()?.as_str())
            .unwrap_or_default();
        let trailing = list.trailing().as_str().unwrap_or_default().to_owned();
        if let Some((_, indent)) = last_prefix
            .rsplit_once('\n')
            .or(trailing.contains('\n').then_some(("", "    ")))
        {
            let indent = indent.to_owned();
            // Without a last comma, the comment after the last entry belongs to that entry's suffix.
            let suffix = list.iter_mut().last().map(|last| {
                let suffix = last
                    .decor()
                    .suffix()
                    .and_then(|suffix| suffix.as_str())
                    .unwrap_or_default()
                    .to_owned();
                last.decor_mut().set_suffix("");
                suffix
            });
            let after = suffix.unwrap_or_default() + &trailing;
            let (comments, closing) = after.rsplit_once('\n').unwrap_or(("", ""));
            value
                .decor_mut()
                .set_prefix(format!("{comments}\n{indent}"));
            list.set_trailing(format!("\n{closing}"));
            list.set_trailing_comma(true);
            list.push_formatted(value);
        } else {
            list.push(value);
        }
        Ok(())
    }

    /// False if there was no such entry.
    pub fn remove(&mut self, part: Option<&ExtraOrGroup>, name: &PackageName) -> Result<bool> {
        let mut removed = false;
        for keys in self.lists(part)? {
            let Some(list) = self.list(&keys, false) else {
                continue;
            };
            while let Some(index) = {
                list.iter()
                    .position(|value| entry(value).is_some_and(|need| need.name() == name))
            } {
                // A value's prefix holds the comment on the line before, which is to stay.
                let before = list
                    .remove(index)
                    .decor()
                    .prefix()
                    .and_then(|prefix| prefix.as_str())
                    .unwrap_or_default()
                    .to_owned();
                let joined = |after: &str| match (before.rsplit_once('\n'), after.find('\n')) {
                    (Some((kept, _)), Some(end)) => format!("{kept}{}", &after[end..]),
                    (None, Some(_)) => after.to_owned(),
                    _ => before.clone(),
                };
                match list.get_mut(index) {
                    Some(next) => {
                        let prefix = joined(
                            next.decor()
                                .prefix()
                                .and_then(|prefix| prefix.as_str())
                                .unwrap_or_default(),
                        );
                        next.decor_mut().set_prefix(prefix);
                    }
                    None if before.contains('\n') => list.set_trailing(joined(&format!(
                        "{}\n",
                        list.trailing().as_str().unwrap_or_default().trim_end()
                    ))),
                    None => {}
                }
                removed = true;
            }
        }
        Ok(removed)
    }

    #[deprecated(note = "use declare_target")]
    pub fn set_target(
        &mut self,
        name: &TargetName,
        gpus: &[String],
        driver: Option<Driver>,
        glibc: Option<Glibc>,
        platform: Option<Platform>,
    ) -> Result<()> {
        self.declare_target(
            name,
            &DeclaredHardware {
                gpus: gpus.to_vec(),
                driver,
                glibc,
                platform,
            },
        )
    }

    /// Adds a target, or updates its hardware and keeps its other keys.
    pub fn declare_target(&mut self, name: &TargetName, hardware: &DeclaredHardware) -> Result<()> {
        let DeclaredHardware {
            gpus,
            driver,
            glibc,
            platform,
        } = hardware;
        let keys = self.ours(&["targets", &name.0]);
        let table = self.table(&keys, true).ok_or_else(|| {
            Error::input(
                ErrorCode::BadManifest,
                format!("`{}` is not a table", keys.join(".")),
            )
        })?;
        let platform = platform
            .filter(|&platform| platform != Platform::default() || table.contains_key("platform"));
        let texts = [
            ("driver", driver.map(|it| it.to_string())),
            ("glibc", glibc.map(|it| it.to_string())),
            ("platform", platform.map(|it| it.to_string())),
        ];
        let values = texts
            .into_iter()
            .filter_map(|(key, text)| Some((key, Value::from(text?))));
        for (key, mut value) in [("gpus", gpus.iter().collect())].into_iter().chain(values) {
            match table.get_mut(key).and_then(Item::as_value_mut) {
                Some(old) => {
                    *value.decor_mut() = old.decor().clone();
                    *old = value;
                }
                None => drop(table.insert(key, Item::Value(value))),
            }
        }
        Ok(())
    }

    pub fn remove_target(&mut self, name: &str) -> bool {
        self.table(&self.ours(&["targets"]), false)
            .and_then(|targets| targets.remove(name))
            .is_some()
    }
}

fn entry(value: &Value) -> Option<Dependency> {
    value.as_str()?.parse().ok()
}
