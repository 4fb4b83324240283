//! Changes to a manifest that keep its comments, its layout and its line ends.

use std::path::{Path, PathBuf};

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value};

use super::list_layout;
use super::merged::Manifest;
use crate::cuda::Driver;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Dependency, ExtraOrGroup, Glibc, PackageName, Platform};
use crate::project::target_name::TargetName;
use crate::{disk, settings, text};

/// The keys that lead from the top of the document to a value.
type KeyPath<'a> = Vec<&'a str>;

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
    /// An absent file starts empty. One that is not a valid manifest is refused.
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = if path.exists() {
            fs_err::read(path)?
        } else {
            Vec::new()
        };
        let source = text::decode(&bytes);
        let manifest = Manifest::parse(path, source.clone())?;
        let document = source.parse().map_err(|error| {
            Error::input(
                ErrorCode::BadManifest,
                format!("{}: {error}", path.display()),
            )
        })?;
        Ok(Self {
            path: path.to_owned(),
            document,
            is_pyproject: manifest.is_pyproject(),
            had_crlf: bytes.windows(2).any(|pair| pair == b"\r\n"),
        })
    }

    /// The manifest as it would be if saved now.
    pub fn manifest(&self) -> Result<Manifest> {
        Manifest::parse(&self.path, self.document.to_string())
    }

    pub fn save(&self) -> Result<()> {
        let mut source = self.document.to_string();
        if self.had_crlf {
            source = source.replace('\n', "\r\n");
        }
        Ok(disk::save(&self.path, source.as_bytes())?)
    }

    /// Adds a dependency as `written`, in place of one for the same package and marker.
    pub fn add(
        &mut self,
        extra_or_group: Option<&ExtraOrGroup>,
        dependency: &Dependency,
        written: &str,
    ) -> Result<()> {
        let mut lists = self.lists_for(extra_or_group)?;
        let is_dynamic = extra_or_group.is_none() && self.has_dynamic_dependencies()?;
        // The standard tables cannot take it then: a dynamic list must be absent, and the other
        // tools that read them know neither relative paths nor `-e`.
        if is_dynamic || is_local(dependency) {
            lists.reverse();
        }
        let is_same = |old: &Dependency| {
            old.name() == dependency.name()
                && old.requirement.marker == dependency.requirement.marker
        };
        for keys in &lists {
            if let Some(list) = self.list(keys)
                && let Some(index) = position(list, is_same)
            {
                list.replace(index, written);
                return Ok(());
            }
        }
        let keys = &lists[0];
        let list = self
            .list_or_insert(keys)
            .ok_or_else(|| wrong_type(keys, "list"))?;
        list_layout::push(list, written);
        Ok(())
    }

    /// Removes every entry for a package. False if there was none.
    pub fn remove(
        &mut self,
        extra_or_group: Option<&ExtraOrGroup>,
        name: &PackageName,
    ) -> Result<bool> {
        let mut removed = false;
        for keys in self.lists_for(extra_or_group)? {
            let Some(list) = self.list(&keys) else {
                continue;
            };
            while let Some(index) = position(list, |dependency| dependency.name() == name) {
                list_layout::remove(list, index);
                removed = true;
            }
        }
        Ok(removed)
    }

    /// Adds a target, or updates its hardware and keeps its other keys.
    pub fn declare_target(&mut self, name: &TargetName, hardware: &DeclaredHardware) -> Result<()> {
        let keys = self.own_keys(&["targets", name.as_str()]);
        let table = self
            .table_or_insert(&keys)
            .ok_or_else(|| wrong_type(&keys, "table"))?;
        set(table, "gpus", hardware.gpus.iter().collect());
        if let Some(driver) = hardware.driver {
            set(table, "driver", driver.to_string().into());
        }
        if let Some(glibc) = hardware.glibc {
            set(table, "glibc", glibc.to_string().into());
        }
        if let Some(platform) = hardware.platform
            && (platform != Platform::default() || table.contains_key("platform"))
        {
            set(table, "platform", platform.to_string().into());
        }
        Ok(())
    }

    /// False if the manifest declares no such target.
    pub fn remove_target(&mut self, name: &str) -> bool {
        let keys = self.own_keys(&["targets"]);
        self.table(&keys)
            .and_then(|targets| targets.remove(name))
            .is_some()
    }

    /// A project whose dependencies are dynamic has its own folder among them.
    fn has_dynamic_dependencies(&self) -> Result<bool> {
        let dependencies = self.manifest()?.dependencies;
        let mut origins = dependencies
            .iter()
            .filter_map(|(_, dependency)| dependency.origin.as_ref());
        Ok(origins.any(|origin| origin.file_name() == "."))
    }

    /// Where `keys` of gpuenv's own table are in this file.
    fn own_keys<'a>(&self, keys: &[&'a str]) -> KeyPath<'a> {
        if self.is_pyproject {
            [&["tool", "gpuenv"], keys].concat()
        } else {
            keys.to_vec()
        }
    }

    /// The lists that may hold the main dependencies, or those of an extra or a group. There is at
    /// least one, and a standard table's comes before gpuenv's own.
    fn lists_for<'a>(&self, extra_or_group: Option<&'a ExtraOrGroup>) -> Result<Vec<KeyPath<'a>>> {
        let has_project = self.is_pyproject && self.document.contains_key("project");
        let mut lists = Vec::new();
        match extra_or_group {
            None => {
                if has_project {
                    lists.push(vec!["project", "dependencies"]);
                }
                lists.push(self.own_keys(&["dependencies"]));
            }
            Some(ExtraOrGroup::Group(name)) => {
                if self.is_pyproject {
                    lists.push(vec!["dependency-groups", name.as_str()]);
                }
                lists.push(self.own_keys(&["groups", name.as_str()]));
            }
            Some(ExtraOrGroup::Extra(name)) => {
                if !has_project {
                    let error = Error::usage("only a pyproject.toml with [project] has extras");
                    return Err(error.hint("use --group"));
                }
                lists.push(vec!["project", "optional-dependencies", name.as_str()]);
            }
        }
        Ok(lists)
    }

    fn table(&mut self, keys: &[&str]) -> Option<&mut dyn TableLike> {
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for key in keys {
            table = table.get_mut(key)?.as_table_like_mut()?;
        }
        Some(table)
    }

    /// `None` if something other than a table is in the way.
    fn table_or_insert(&mut self, keys: &[&str]) -> Option<&mut dyn TableLike> {
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for key in keys {
            if !table.contains_key(key) {
                let mut inner = Table::new();
                // It gets a header only once it holds a value.
                inner.set_implicit(true);
                table.insert(key, Item::Table(inner));
            }
            table = table.get_mut(key)?.as_table_like_mut()?;
        }
        Some(table)
    }

    fn list(&mut self, keys: &[&str]) -> Option<&mut Array> {
        let (name, parents) = keys.split_last()?;
        let table = self.table(parents)?;
        let key = key_as_written(table, name);
        table.get_mut(&key)?.as_array_mut()
    }

    /// `None` if something other than a list is in the way.
    fn list_or_insert(&mut self, keys: &[&str]) -> Option<&mut Array> {
        let (name, parents) = keys.split_last()?;
        let table = self.table_or_insert(parents)?;
        let key = key_as_written(table, name);
        if !table.contains_key(&key) {
            table.insert(&key, toml_edit::value(Array::new()));
        }
        table.get_mut(&key)?.as_array_mut()
    }
}

/// How the table spells a normalized name: `Dev_Tools` and `dev-tools` are one group.
fn key_as_written(table: &dyn TableLike, name: &str) -> String {
    let mut keys = table.iter().map(|(key, _)| key);
    let written = keys.find(|key| key.to_lowercase().replace(['_', '.'], "-") == name);
    written.unwrap_or(name).to_owned()
}

/// The index of the first entry that is a dependency and `matches`.
fn position(list: &Array, matches: impl Fn(&Dependency) -> bool) -> Option<usize> {
    list.iter().position(|value| {
        let dependency = value.as_str().and_then(|text| text.parse().ok());
        dependency.as_ref().is_some_and(&matches)
    })
}

/// Sets a key, and keeps the comment beside its old value.
fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    if let Some(old) = table.get_mut(key).and_then(Item::as_value_mut) {
        *value.decor_mut() = old.decor().clone();
        *old = value;
    } else {
        table.insert(key, Item::Value(value));
    }
}

fn is_local(dependency: &Dependency) -> bool {
    let origin = dependency.origin.as_ref();
    origin.is_some_and(|origin| settings::local_path(origin, Path::new("")).is_some())
}

fn wrong_type(keys: &[&str], expected: &str) -> Error {
    Error::input(
        ErrorCode::BadManifest,
        format!("`{}` is not a {expected}", keys.join(".")),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The file after `edit` and a save.
    fn edited(file: &str, source: &str, edit: impl FnOnce(&mut ManifestEditor)) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(file);
        fs_err::write(&path, source).unwrap();
        let mut editor = ManifestEditor::open(&path).unwrap();
        edit(&mut editor);
        editor.save().unwrap();
        fs_err::read_to_string(path).unwrap()
    }

    fn added(file: &str, source: &str, group: Option<&str>, written: &str) -> String {
        let group = group.map(|name| ExtraOrGroup::Group(name.parse().unwrap()));
        let dependency = written.parse().unwrap();
        edited(file, source, |editor| {
            editor.add(group.as_ref(), &dependency, written).unwrap()
        })
    }

    #[test]
    fn a_dependency_replaces_the_one_with_the_same_marker() {
        let source = r#"dependencies = ["a; os_name == 'nt'", "A<2"]"#;
        let expected = r#"dependencies = ["a; os_name == 'nt'", "a>=2"]"#;
        assert_eq!(added("gpuenv.toml", source, None, "a>=2").trim(), expected);
    }

    #[test]
    fn in_a_pyproject_a_dependency_goes_into_the_standard_table() {
        let file = added("pyproject.toml", "[project]\n", None, "a");
        assert_eq!(file, "[project]\ndependencies = [\"a\"]\n");
    }

    #[test]
    fn a_path_stays_out_of_the_standard_table() {
        let file = added("pyproject.toml", "[project]\n", None, "a @ ./a");
        assert_eq!(
            file,
            "[project]\n\n[tool.gpuenv]\ndependencies = [\"a @ ./a\"]\n"
        );
    }

    #[test]
    fn a_dynamic_list_is_left_to_the_build_backend() {
        let source = "[project]\nname = 'app'\ndynamic = ['dependencies']\n";
        let file = added("pyproject.toml", source, None, "a");
        assert_eq!(
            file,
            format!("{source}\n[tool.gpuenv]\ndependencies = [\"a\"]\n")
        );
    }

    #[test]
    fn a_group_is_found_under_any_spelling() {
        let file = added(
            "gpuenv.toml",
            "[groups]\nDev_Tools = []\n",
            Some("dev-tools"),
            "a",
        );
        assert_eq!(file, "[groups]\nDev_Tools = [\"a\"]\n");
    }

    #[test]
    fn windows_line_ends_are_kept() {
        let file = added("gpuenv.toml", "python = '3.12'\r\n", None, "a");
        assert_eq!(file, "python = '3.12'\r\ndependencies = [\"a\"]\r\n");
    }

    #[test]
    fn removing_a_package_removes_all_its_entries() {
        let file = edited(
            "gpuenv.toml",
            "dependencies = ['a', 'b', 'A[x]']\n",
            |editor| {
                assert!(editor.remove(None, &"a".parse().unwrap()).unwrap());
            },
        );
        assert_eq!(file, "dependencies = ['b']\n");
    }

    #[test]
    fn declaring_a_target_again_keeps_its_comments_and_other_keys() {
        let hardware = DeclaredHardware {
            gpus: vec!["H100".to_owned()],
            platform: Some(Platform::default()),
            ..DeclaredHardware::default()
        };
        let source = "[targets.lab]\ngpus = [\"A100\"] # room 2\ndriver = '550'\n";
        let file = edited("gpuenv.toml", source, |editor| {
            editor
                .declare_target(&"lab".parse().unwrap(), &hardware)
                .unwrap();
        });
        assert_eq!(file, source.replace("A100", "H100"));
    }
}
