//! Turns the indexes that a project's files declare for uv into entries of `[indexes]`.

use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorCode, Result};
use crate::model::{IndexPin, IndexRole, Warning, WarningCode};
use crate::project::relative_path::relative_path;
use crate::settings::{
    IndexEntries, IndexEntry, Place, PytorchUrls, Settings, SettingsFlags, UV_TOML, UvIndex,
};

/// What one file says of indexes.
pub struct IndexFile {
    pub path: PathBuf,
    pub owner: Owner,
    pub indexes: Vec<UvIndex>,
    pub no_index: bool,
    pub is_poetrys: bool,
    /// Its sources that name an index.
    pub pins: Vec<NamedPin>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The project itself, or the root of its workspace.
    Project,
    Dependency,
}

pub struct NamedPin {
    pub index: String,
    pub pin: IndexPin,
}

/// An index of one of the files, and what became of it.
struct Added<'a> {
    file: &'a Path,
    owner: Owner,
    name: Option<&'a str>,
    /// Its key in the entries. `None` if it is left out.
    key: Option<String>,
}

struct Merger<'a> {
    /// The project's folder.
    root: &'a Path,
    entries: &'a mut IndexEntries,
    /// The keys that the manifest's own `[indexes]` has.
    own_keys: Vec<String>,
    pytorch: PytorchUrls,
    /// Whether the project has `no-index`.
    links_only: bool,
    warnings: Vec<Warning>,
}

/// Adds the indexes of `files`, in their order, after those that `entries` has.
pub fn merge(files: &[IndexFile], root: &Path, entries: &mut IndexEntries) -> Result<Vec<Warning>> {
    let mut merger = Merger {
        root,
        own_keys: entries.keys().cloned().collect(),
        pytorch: pytorch_urls(files, entries)?,
        links_only: files
            .iter()
            .any(|file| file.no_index && file.owner == Owner::Project),
        entries,
        warnings: Vec::new(),
    };
    if merger.links_only {
        merger.add_default(IndexEntry::off());
    }
    let mut added = Vec::new();
    for file in files {
        for (position, index) in file.indexes.iter().enumerate() {
            added.push(Added {
                file: &file.path,
                owner: file.owner,
                name: index.name.as_deref(),
                key: merger.add(file, index, position, files),
            });
        }
    }
    for file in files {
        for pin in &file.pins {
            merger.add_pin(file, pin, &added)?;
        }
    }
    Ok(merger.finish(&added))
}

/// The manifest must read alike for every command, so a flag does not count here.
fn pytorch_urls(files: &[IndexFile], entries: &IndexEntries) -> Result<PytorchUrls> {
    if files.iter().all(|file| file.indexes.is_empty()) {
        return Ok(PytorchUrls::default());
    }
    let mut urls = Settings::read(SettingsFlags::default())?.pytorch_urls();
    if let Some(entry) = entries.get("pytorch") {
        urls.add_mirror(entry.location());
    }
    Ok(urls)
}

impl Merger<'_> {
    /// Returns its key, unless it is left out.
    fn add(
        &mut self,
        file: &IndexFile,
        index: &UvIndex,
        position: usize,
        files: &[IndexFile],
    ) -> Option<String> {
        let name = index
            .name
            .clone()
            .unwrap_or_else(|| made_up_name(file, index, position));
        let is_switched_off = self.links_only && index.key != "find-links";
        if self.pytorch.contains(index.entry.location()) {
            self.leave_out_pytorch(file, &name, is_switched_off);
            return None;
        }
        for key in &index.unfollowed_keys {
            self.warn(format!(
                "gpuenv does not follow `{key}` of the index `{name}` in {}",
                table_of(file)
            ));
        }
        let mut entry = self.rebased(file, index).entry;
        let is_named_by = |file: &IndexFile| file.pins.iter().any(|pin| pin.index == name);
        let has_pins = match file.owner {
            Owner::Project => files.iter().any(is_named_by),
            Owner::Dependency => is_named_by(file),
        };
        // A dependency's index that its sources name is there for those.
        let is_for_pins = is_switched_off || (has_pins && file.owner == Owner::Dependency);
        if index.is_default && !is_for_pins {
            if !index.is_explicit() {
                self.add_default(entry.clone());
            } else if file.owner == Owner::Project {
                self.add_default(IndexEntry::off());
            }
        }
        if index.is_default || is_for_pins {
            entry.uv_role = Some(IndexRole::PinnedOnly);
        }
        if entry.role() == IndexRole::PinnedOnly && !has_pins {
            return None;
        }
        if index.name.is_some() && self.own_keys.contains(&name) && name != "pytorch" {
            return Some(name);
        }
        Some(self.insert(&name, entry))
    }

    fn leave_out_pytorch(&mut self, file: &IndexFile, name: &str, is_switched_off: bool) {
        self.warn(format!(
            "the index `{name}` in {} is one variant of the PyTorch index, and gpuenv chooses the \
             variant for each target",
            table_of(file)
        ));
        if !is_switched_off {
            // Without a URL, this keeps the PyTorch index on even if the default one is off.
            self.entries.entry("pytorch".to_owned()).or_default();
        }
    }

    fn rebased(&self, file: &IndexFile, index: &UvIndex) -> UvIndex {
        let folder = file.path.parent().unwrap_or(self.root);
        index.clone().rebased(&relative_path(self.root, folder))
    }

    fn add_default(&mut self, entry: IndexEntry) {
        self.entries.entry("default".to_owned()).or_insert(entry);
    }

    /// Two files may give one name to different indexes, and neither may be lost.
    fn insert(&mut self, name: &str, entry: IndexEntry) -> String {
        // These two names have a meaning of their own under [indexes].
        let name = match name {
            "pytorch" | "direct" => format!("{name}-index"),
            _ => name.to_owned(),
        };
        let place = Place::starting_at(self.root, entry.location());
        let mut key = name.clone();
        for number in 2.. {
            let Some(other) = self.entries.get_mut(&key) else {
                self.entries.insert(key.clone(), entry);
                break;
            };
            if Place::starting_at(self.root, other.location()).is_same_as(&place) {
                if other.role() == IndexRole::PinnedOnly {
                    other.uv_role = Some(entry.role());
                }
                break;
            }
            key = format!("{name}-{number}");
        }
        key
    }

    /// A source means the index of that name in its own file, or else the project's.
    fn add_pin(&mut self, file: &IndexFile, named: &NamedPin, added: &[Added]) -> Result<()> {
        let NamedPin { index, pin } = named;
        let mut of_name = added.iter().filter(|added| added.name == Some(index));
        let own = of_name.clone().find(|added| added.file == file.path);
        let key = match own.or_else(|| of_name.find(|added| added.owner == Owner::Project)) {
            Some(added) => added.key.as_ref(),
            None if self.entries.contains_key(index) => {
                Some(index).filter(|index| *index != "pytorch")
            }
            None => return self.undefined(file, index),
        };
        if let Some(entry) = key.and_then(|key| self.entries.get_mut(key)) {
            entry.add_source(pin.clone());
        }
        Ok(())
    }

    /// A dependency may belong to another workspace, which defines the index.
    fn undefined(&mut self, file: &IndexFile, index: &str) -> Result<()> {
        let message = format!(
            "{}: [tool.uv.sources] names the index `{index}`, which no [[tool.uv.index]] defines",
            file.path.display()
        );
        if file.owner == Owner::Project {
            return Err(Error::input(ErrorCode::BadManifest, message));
        }
        self.warn(format!(
            "{message}, so gpuenv does not follow that source; declare it under [indexes]"
        ));
        Ok(())
    }

    fn warn(&mut self, message: String) {
        self.warnings
            .push(Warning::new(WarningCode::NotFollowed, message));
    }

    /// Drops each index that is there for sources which turned out to mean another.
    fn finish(self, added: &[Added]) -> Vec<Warning> {
        for key in added.iter().filter_map(|added| added.key.as_ref()) {
            let is_idle = |entry: &IndexEntry| {
                entry.role() == IndexRole::PinnedOnly && entry.packages.is_empty()
            };
            if self.entries.get(key).is_some_and(is_idle) {
                self.entries.shift_remove(key);
            }
        }
        self.warnings
    }
}

/// A lock holds this name, so it counts only the indexes under the same key of the same file.
fn made_up_name(file: &IndexFile, index: &UvIndex, position: usize) -> String {
    let up_to_here = file.indexes.iter().take(position + 1);
    let number = up_to_here.filter(|other| other.key == index.key).count();
    let prefix = if file.path.ends_with(UV_TOML) {
        "uv-"
    } else {
        ""
    };
    format!("{prefix}{}-{number}", index.key.trim_end_matches("-url"))
}

fn table_of(file: &IndexFile) -> &'static str {
    if file.path.ends_with(UV_TOML) {
        UV_TOML
    } else if file.is_poetrys {
        "[tool.poetry]"
    } else {
        "[tool.uv]"
    }
}
