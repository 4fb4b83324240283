//! Adds to and removes from the lists that together hold the main dependencies, or those of one
//! extra or group. An error is the cause alone, without the file's name.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use uv_pep508::MarkerTree;

use super::entry::DependencyEntry;
use super::layout::{Placement, TomlText};
use crate::model::{Dependency, PackageName};
use crate::settings;

/// The keys that lead from the top of the document to a value.
pub type KeyPath = Vec<String>;

/// None of them need exist yet.
pub struct DependencyLists {
    /// Where a new entry goes.
    pub usual: KeyPath,
    /// Where a path goes. The other tools that read the standard tables know neither relative paths
    /// nor `-e`.
    pub local: KeyPath,
    /// Another list in which entries may be.
    pub legacy: Option<KeyPath>,
    /// Where a new list goes in its table.
    pub placement: Placement,
}

/// An entry that is in a list, or is to be.
struct Slot<'a> {
    list: &'a KeyPath,
    /// `None` for a new one.
    index: Option<usize>,
    entry: DependencyEntry,
    is_changed: bool,
}

/// Entries that agree in this stand for the same thing.
#[derive(PartialEq, Eq, Hash)]
struct Subject {
    name: PackageName,
    marker: MarkerTree,
}

impl Subject {
    fn of(entry: &DependencyEntry) -> Self {
        Self {
            name: entry.dependency.name().clone(),
            marker: entry.dependency.requirement.marker,
        }
    }
}

impl DependencyLists {
    pub fn only(list: KeyPath, placement: Placement) -> Self {
        Self {
            usual: list.clone(),
            local: list,
            legacy: None,
            placement,
        }
    }

    /// Each entry updates the one for the same package and marker, if there is one.
    pub fn add(&self, toml: &mut TomlText, entries: &[DependencyEntry]) -> Result<(), String> {
        let mut slots = self.slots(toml);
        let mut by_subject: HashMap<_, Vec<_>> = HashMap::new();
        for (number, slot) in slots.iter().enumerate() {
            let subject = Subject::of(&slot.entry);
            by_subject.entry(subject).or_default().push(number);
        }
        for new in entries {
            let same = by_subject.entry(Subject::of(new)).or_default();
            if let Some(number) = self.slot_to_update(&slots, same, new)? {
                let slot = &mut slots[number];
                let updated = slot.entry.updated_by(new);
                slot.is_changed |= updated.written != slot.entry.written;
                slot.entry = updated;
            } else {
                same.push(slots.len());
                slots.push(Slot {
                    list: self.list_for(new),
                    index: None,
                    entry: new.clone(),
                    is_changed: true,
                });
            }
        }
        self.write(toml, &slots)
    }

    /// Removes every entry for these packages. Returns those that had any.
    pub fn remove(
        &self,
        toml: &mut TomlText,
        names: &BTreeSet<&PackageName>,
    ) -> Result<BTreeSet<PackageName>, String> {
        let mut slots = self.slots(toml);
        slots.retain(|slot| names.contains(slot.entry.dependency.name()));
        for list in self.all() {
            let of_list = slots.iter().filter(|slot| slot.list == list);
            toml.remove_entries(list, &of_list.filter_map(|slot| slot.index).collect())?;
        }
        let removed = slots.iter().map(|slot| slot.entry.dependency.name());
        Ok(removed.cloned().collect())
    }

    fn all(&self) -> Vec<&KeyPath> {
        let mut lists = vec![&self.usual, &self.local];
        lists.extend(&self.legacy);
        lists.dedup();
        lists
    }

    fn list_for(&self, new: &DependencyEntry) -> &KeyPath {
        if is_local(&new.dependency) {
            &self.local
        } else {
            &self.usual
        }
    }

    fn slots(&self, toml: &TomlText) -> Vec<Slot<'_>> {
        let mut slots = Vec::new();
        for list in self.all() {
            for (index, written) in toml.strings(list) {
                slots.extend(DependencyEntry::parse(written).map(|entry| Slot {
                    list,
                    index: Some(index),
                    entry,
                    is_changed: false,
                }));
            }
        }
        slots
    }

    /// Which of the `same` slots `new` updates, if any.
    fn slot_to_update(
        &self,
        slots: &[Slot],
        same: &[usize],
        new: &DependencyEntry,
    ) -> Result<Option<usize>, String> {
        let mut candidates = same.to_vec();
        if is_local(&new.dependency) {
            // A path leaves a standard table's entry in place, unless that has a URL of its own.
            candidates.retain(|&number| {
                let slot = &slots[number];
                *slot.list == self.local || slot.entry.dependency.origin.is_some()
            });
        }
        let first = candidates.first().copied();
        candidates.retain(|&number| slots[number].entry.is_specific());
        if let [one, other, ..] = candidates[..]
            && new.is_specific()
        {
            return Err(format!(
                "both `{}` and `{}` are listed, so it is unclear which to replace: edit them by \
                 hand, or `gpuenv remove` them first",
                slots[one].entry.dependency, slots[other].entry.dependency
            ));
        }
        Ok(candidates.first().copied().or(first))
    }

    fn write(&self, toml: &mut TomlText, slots: &[Slot]) -> Result<(), String> {
        for list in self.all() {
            let mut replaced = BTreeMap::new();
            let mut added = Vec::new();
            for slot in slots
                .iter()
                .filter(|slot| slot.list == list && slot.is_changed)
            {
                let written = slot.entry.written.clone();
                if let Some(index) = slot.index {
                    replaced.insert(index, written);
                } else {
                    added.push(written);
                }
            }
            toml.replace_strings(list, &replaced)?;
            toml.add_strings(list, added, self.placement)?;
        }
        Ok(())
    }
}

fn is_local(dependency: &Dependency) -> bool {
    let origin = dependency.origin.as_ref();
    origin.is_some_and(|origin| settings::local_path(origin, Path::new("")).is_some())
}
