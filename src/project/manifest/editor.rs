//! The changes that commands make to a manifest, and the keys under which each belongs.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use toml_edit::{DocumentMut, Item, TableLike, Value};

use super::dependency_lists::{DependencyLists, KeyPath};
use super::entry::DependencyEntry;
use super::file::ManifestFile;
use super::layout::{Placement, TomlText};
use super::merged::Manifest;
use crate::cuda::Driver;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Dependency, ExtraOrGroup, Glibc, GroupName, PackageName, Platform, ToolSpec};
use crate::progress::Progress;
use crate::project::target_name::TargetName;
use crate::text;

/// It holds the project's lease until it is dropped, so keep it until the lock is saved too.
pub struct ManifestEditor {
    file: ManifestFile,
    toml: TomlText,
    is_pyproject: bool,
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
    pub fn open(path: &Path, progress: &dyn Progress) -> Result<Self> {
        let file = ManifestFile::open(path, progress)?;
        let text = file.text()?;
        let manifest = Manifest::parse(path, text::decode(text.as_bytes()))?;
        Ok(Self {
            toml: TomlText::parse(text).map_err(|cause| invalid(path, &cause))?,
            file,
            is_pyproject: manifest.is_pyproject(),
        })
    }

    /// For a new `gpuenv.toml` with this text. `None` if there is one already.
    pub fn create(path: &Path, text: String, progress: &dyn Progress) -> Result<Option<Self>> {
        Manifest::parse(path, text.clone())?;
        let file = ManifestFile::open(path, progress)?;
        let toml = TomlText::parse(text).map_err(|cause| invalid(path, &cause))?;
        Ok((!file.exists()).then_some(Self {
            file,
            toml,
            is_pyproject: false,
        }))
    }

    pub fn is_edited(&self) -> bool {
        self.file.text().is_ok_and(|text| text != self.toml.text())
    }

    /// The manifest as it would be if saved now.
    pub fn manifest(&self) -> Result<Manifest> {
        Manifest::parse(&self.file.path, text::decode(self.toml.text().as_bytes()))
    }

    /// Has something else written to the file since it was read?
    pub fn is_outdated(&self) -> bool {
        self.file.has_changed()
    }

    /// Fails, and writes nothing, if the editor [is outdated](Self::is_outdated).
    pub fn save(&self) -> Result<()> {
        self.file.save(self.toml.text())
    }

    /// Adds dependencies. Each updates the one for the same package and marker, if there is one.
    pub fn add(
        &mut self,
        extra_or_group: Option<&ExtraOrGroup>,
        entries: &[DependencyEntry],
    ) -> Result<()> {
        let lists = self.lists_for(extra_or_group)?;
        self.edit(|toml| lists.add(toml, entries))
    }

    /// Removes every entry for these packages. Returns those that had any.
    pub fn remove(
        &mut self,
        extra_or_group: Option<&ExtraOrGroup>,
        names: &[PackageName],
    ) -> Result<BTreeSet<PackageName>> {
        let lists = self.lists_for(extra_or_group)?;
        self.edit(|toml| lists.remove(toml, &names.iter().collect()))
    }

    /// Adds tools. Each takes the place of those with its name.
    pub fn add_tools(&mut self, tools: &[ToolSpec]) -> Result<()> {
        let keys = self.own_keys(&["tools"]);
        self.edit(|toml| {
            for tool in tools {
                let mut same = tools_named(toml, &keys, &tool.name);
                match same.pop_first() {
                    Some(first) => {
                        toml.replace_strings(&keys, &[(first, tool.to_string())].into())?;
                        toml.remove_entries(&keys, &same)?;
                    }
                    None => toml.add_strings(&keys, vec![tool.to_string()], Placement::Last)?,
                }
            }
            Ok(())
        })
    }

    /// False if the project's own list has no such tool.
    pub fn remove_tool(&mut self, name: &str) -> Result<bool> {
        let keys = self.own_keys(&["tools"]);
        self.edit(|toml| {
            let same = tools_named(toml, &keys, name);
            toml.remove_entries(&keys, &same)?;
            Ok(!same.is_empty())
        })
    }

    /// Sets one of the project's options, or one of a target's, with a comment above it.
    pub fn set_commented(
        &mut self,
        target: Option<&str>,
        key: &str,
        value: impl Into<toml_edit::Value>,
        comment: &str,
    ) -> Result<()> {
        let keys = self.option_keys(target, key);
        self.edit(|toml| {
            toml.set(&keys, &value.into())?;
            toml.comment_above(&keys, comment)
        })
    }

    /// Each takes the place of any override on its package.
    pub fn set_overrides(
        &mut self,
        target: Option<&str>,
        overrides: &[(PackageName, String)],
        comment: &str,
    ) -> Result<()> {
        let keys = self.option_keys(target, "overrides");
        let is_replaced = |old: &Dependency| overrides.iter().any(|(name, _)| name == old.name());
        self.edit(|toml| {
            let mut replaced = toml.strings(&keys);
            replaced.retain(|_, text| text.parse().is_ok_and(|old| is_replaced(&old)));
            let replaced = replaced.into_keys().collect();
            toml.remove_entries(&keys, &replaced)?;
            toml.add_strings(
                &keys,
                overrides.iter().map(|(_, text)| text.clone()).collect(),
                Placement::Last,
            )?;
            toml.comment_above(&keys, comment)
        })
    }

    fn option_keys(&self, target: Option<&str>, key: &str) -> KeyPath {
        match target {
            Some(target) => self.own_keys(&["targets", target, key]),
            None => self.own_keys(&[key]),
        }
    }

    /// Adds a target, or updates its hardware and keeps its other keys.
    pub fn declare_target(&mut self, name: &TargetName, hardware: &DeclaredHardware) -> Result<()> {
        let table = self.own_keys(&["targets", name.as_str()]);
        self.edit(|toml| {
            toml.ensure_table(&table)?;
            toml.set(&child(&table, "gpus"), &hardware.gpus.iter().collect())?;
            if let Some(driver) = hardware.driver {
                toml.set(&child(&table, "driver"), &driver.to_string().into())?;
            }
            if let Some(glibc) = hardware.glibc {
                toml.set(&child(&table, "glibc"), &glibc.to_string().into())?;
            }
            let keys = child(&table, "platform");
            if let Some(platform) = hardware.platform
                && (platform != Platform::default() || toml.get(&keys).is_some())
            {
                toml.set(&keys, &platform.to_string().into())?;
            }
            Ok(())
        })
    }

    /// False if the manifest declares no such target.
    pub fn remove_target(&mut self, name: &str) -> Result<bool> {
        let keys = self.own_keys(&["targets", name]);
        self.edit(|toml| toml.remove(&keys))
    }

    /// Adds all that the text of a `gpuenv.toml` says to gpuenv's own table. Lists grow, and any
    /// other key that has another value already is an error.
    pub fn merge(&mut self, source: &str) -> Result<()> {
        let keys = self.own_keys(&[]);
        self.edit(|toml| {
            let other = source.parse::<DocumentMut>();
            let other = other.map_err(|error| error.message().to_owned())?;
            merge_table(toml, &keys, other.as_table())
        })
    }

    fn edit<T>(&mut self, edit: impl FnOnce(&mut TomlText) -> Result<T, String>) -> Result<T> {
        edit(&mut self.toml).map_err(|cause| invalid(&self.file.path, &cause))
    }

    /// Where `keys` of gpuenv's own table are in this file.
    fn own_keys(&self, keys: &[&str]) -> KeyPath {
        if self.is_pyproject {
            key_path(&[&["tool", "gpuenv"], keys].concat())
        } else {
            key_path(keys)
        }
    }

    fn lists_for(&self, extra_or_group: Option<&ExtraOrGroup>) -> Result<DependencyLists> {
        match extra_or_group {
            None => Ok(self.main_lists()),
            Some(ExtraOrGroup::Group(name)) => Ok(self.group_lists(name)),
            Some(ExtraOrGroup::Extra(name)) => {
                if !self.has_standard_list("optional-dependencies") {
                    let message = "only a pyproject.toml with [project] has extras to edit, and \
                                   only if they are not dynamic";
                    return Err(Error::usage(message).hint("use --group"));
                }
                let table = key_path(&["project", "optional-dependencies"]);
                let list = self.as_written(&table, name.as_str());
                Ok(DependencyLists::only(list, Placement::InOrder))
            }
        }
    }

    fn main_lists(&self) -> DependencyLists {
        let mut lists = DependencyLists::only(self.own_keys(&["dependencies"]), Placement::Last);
        if self.has_standard_list("dependencies") {
            lists.usual = key_path(&["project", "dependencies"]);
        }
        lists
    }

    fn group_lists(&self, name: &GroupName) -> DependencyLists {
        let own = self.as_written(&self.own_keys(&["groups"]), name.as_str());
        let mut lists = DependencyLists::only(own, Placement::InOrder);
        if self.is_pyproject {
            lists.usual = self.as_written(&key_path(&["dependency-groups"]), name.as_str());
            if name.as_str() == "dev" {
                lists.legacy = Some(key_path(&["tool", "uv", "dev-dependencies"]));
            }
        }
        lists
    }

    /// May `[project]` have this key? One that it calls dynamic is left to the build backend.
    fn has_standard_list(&self, key: &str) -> bool {
        let project = key_path(&["project"]);
        let dynamic = self.toml.strings(&child(&project, "dynamic"));
        // A new standard list would hide Poetry's.
        let is_poetrys = self
            .toml
            .get(&key_path(&["tool", "poetry", "dependencies"]))
            .is_some()
            && self.toml.get(&child(&project, key)).is_none();
        self.is_pyproject
            && !is_poetrys
            && self.toml.get(&project).is_some()
            && !dynamic.values().any(|dynamic| *dynamic == key)
    }

    /// A table's key for a normalized name: `Dev_Tools` and `dev-tools` are one group.
    fn as_written(&self, table: &[String], name: &str) -> KeyPath {
        let found = self.toml.get(table).and_then(Item::as_table_like);
        let mut keys = found
            .into_iter()
            .flat_map(TableLike::iter)
            .map(|(key, _)| key);
        let is_name = |key: &&str| key.parse().is_ok_and(|key: GroupName| key.as_str() == name);
        child(table, keys.find(is_name).unwrap_or(name))
    }
}

fn tools_named(toml: &TomlText, keys: &[String], name: &str) -> BTreeSet<usize> {
    let mut entries = toml.strings(keys);
    entries.retain(|_, text| text.parse().is_ok_and(|tool: ToolSpec| tool.name == name));
    entries.into_keys().collect()
}

fn merge_table(
    toml: &mut TomlText,
    keys: &[String],
    table: &toml_edit::Table,
) -> Result<(), String> {
    for (key, item) in table {
        let keys = child(keys, key);
        match item {
            Item::Table(inner) => merge_table(toml, &keys, inner)?,
            Item::Value(Value::Array(list)) => {
                let old: HashSet<_> = toml.strings(&keys).into_values().collect();
                let strings = list.iter().filter_map(Value::as_str);
                let new = strings.filter(|text| !old.contains(text));
                let new = new.map(str::to_owned).collect();
                toml.add_strings(&keys, new, Placement::Last)?;
            }
            Item::Value(value) if toml.get(&keys).is_none() || toml.holds(&keys, value) => {
                toml.set(&keys, value)?;
            }
            _ => {
                return Err(format!(
                    "`{}` has another value already: remove it, or change it by hand",
                    keys.join(".")
                ));
            }
        }
    }
    Ok(())
}

fn key_path(keys: &[&str]) -> KeyPath {
    keys.iter().map(|&key| key.to_owned()).collect()
}

fn child(table: &[String], key: &str) -> KeyPath {
    [table, &[key.to_owned()]].concat()
}

fn invalid(path: &Path, cause: &str) -> Error {
    let message = format!("{}: {cause}", path.display());
    Error::input(ErrorCode::BadManifest, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Silent;

    impl Progress for Silent {}

    /// The file after `edit` and a save.
    fn edited(file: &str, source: &str, edit: impl FnOnce(&mut ManifestEditor)) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(file);
        fs_err::write(&path, source).unwrap();
        let mut editor = ManifestEditor::open(&path, &Silent).unwrap();
        edit(&mut editor);
        editor.save().unwrap();
        fs_err::read_to_string(path).unwrap()
    }

    fn added(file: &str, source: &str, group: Option<&str>, written: &str) -> String {
        let group = group.map(|name| ExtraOrGroup::Group(name.parse().unwrap()));
        let entries = [DependencyEntry::parse(written).unwrap()];
        edited(file, source, |editor| {
            editor.add(group.as_ref(), &entries).unwrap()
        })
    }

    #[test]
    fn a_dependency_updates_the_one_with_the_same_marker() {
        let source = r#"dependencies = ["a; os_name == 'nt'", "A<2"]"#;
        let expected = r#"dependencies = ["a; os_name == 'nt'", "a>=2"]"#;
        assert_eq!(added("gpuenv.toml", source, None, "a>=2"), expected);
    }

    #[test]
    fn of_two_entries_the_one_with_versions_is_updated() {
        let file = added("gpuenv.toml", "dependencies = ['a[x]', 'a<2']", None, "a<3");
        assert_eq!(file, "dependencies = ['a[x]', 'a<3']");
    }

    #[test]
    fn in_a_pyproject_a_dependency_goes_into_the_standard_table() {
        let file = added("pyproject.toml", "[project]\n", None, "a");
        assert_eq!(file, "[project]\ndependencies = [\n    \"a\",\n]\n");
    }

    #[test]
    fn a_path_stays_out_of_the_standard_table() {
        let source = "[project]\ndependencies = ['a>=1']\n";
        assert_eq!(
            added("pyproject.toml", source, None, "a @ ./a"),
            format!("{source}\n[tool.gpuenv]\ndependencies = [\n    \"a @ ./a\",\n]\n")
        );
    }

    #[test]
    fn a_dynamic_list_is_left_to_the_build_backend() {
        let source = "[project]\nname = 'app'\ndynamic = ['dependencies']\n";
        assert_eq!(
            added("pyproject.toml", source, None, "a"),
            format!("{source}\n[tool.gpuenv]\ndependencies = [\n    \"a\",\n]\n")
        );
    }

    #[test]
    fn a_group_is_found_under_any_spelling() {
        let source = "[groups]\nDev_Tools = ['a']\n";
        let file = added("gpuenv.toml", source, Some("dev-tools"), "a<2");
        assert_eq!(file, "[groups]\nDev_Tools = ['a<2']\n");
    }

    #[test]
    fn uvs_own_list_is_part_of_the_dev_group() {
        let source = "[project]\n[tool.uv]\ndev-dependencies = ['a<2']\n";
        let file = added("pyproject.toml", source, Some("dev"), "a<3");
        assert_eq!(file, source.replace('2', "3"));
    }

    #[test]
    fn removing_a_package_removes_all_its_entries() {
        let source = "dependencies = ['a', 'b', 'A[x]']\n";
        let file = edited("gpuenv.toml", source, |editor| {
            editor.remove(None, &["a".parse().unwrap()]).unwrap();
        });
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
