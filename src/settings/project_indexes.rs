//! A manifest's indexes, and what follows from them alone, whatever the machine's settings are.

use std::path::Path;

use super::index_entry::{IndexEntries, IndexEntry};
use crate::model::{IndexName, IndexRole, PackageName, PinContext};

/// The two entries that stand for the built-in indexes.
pub(super) const DEFAULT: &str = "default";
pub(super) const PYTORCH: &str = "pytorch";
pub(super) const CONDA: &str = "conda";

/// Before there were tools, `conda` could name a Python index, and one that looks like that still does.
pub(super) fn is_conda_channel(name: &str, entry: &IndexEntry) -> bool {
    let is_like_an_index = |url: &String| {
        let mut folders = url.split('/');
        folders.any(|folder| matches!(folder, "simple" | "+simple" | "whl"))
    };
    name == CONDA
        && entry.packages.is_empty()
        && entry.url.as_ref().is_some_and(|url| !is_like_an_index(url))
}

/// A manifest's `[indexes]` table, with the indexes that the project declares for uv.
#[derive(Debug, Clone, Copy)]
pub struct ProjectIndexes<'a> {
    pub entries: &'a IndexEntries,
    /// Where its relative paths start.
    pub folder: &'a Path,
}

impl<'a> ProjectIndexes<'a> {
    /// The named indexes that are searched for any package, in the order in which they count.
    pub fn searched(self) -> Vec<&'a str> {
        let mut names = Vec::new();
        for (name, entry) in self.entries {
            if name != DEFAULT
                && name != PYTORCH
                && !is_conda_channel(name, entry)
                && entry.role() != IndexRole::PinnedOnly
            {
                names.push(name.as_str());
            }
        }
        names
    }

    pub fn is_default_off(self) -> bool {
        self.entries.get(DEFAULT).is_some_and(IndexEntry::is_off)
    }

    /// The PyTorch index is public too, so it goes off with the default one unless it is named.
    pub(super) fn rules_out_pytorch(self) -> bool {
        self.is_default_off() && self.entries.get(PYTORCH).is_none_or(IndexEntry::is_off)
    }

    /// May `package` come from `index`? The user's config file may declare more indexes, so one
    /// that is unknown here is ruled out only by a pin.
    pub fn allows(self, package: &PackageName, index: &IndexName, context: &PinContext) -> bool {
        let name = match index {
            IndexName::Direct | IndexName::Prebuilt | IndexName::Installed => return true,
            IndexName::Default if self.is_default_off() => return false,
            IndexName::Pytorch { .. } if self.rules_out_pytorch() => return false,
            IndexName::Default => DEFAULT,
            IndexName::Pytorch { .. } => PYTORCH,
            IndexName::Named(name) => name,
        };
        let pinned_to = self.pinned_to(package, context);
        if !pinned_to.is_empty() {
            return pinned_to.contains(&name);
        }
        let is_for_others = |entry: &IndexEntry| entry.role() == IndexRole::PinnedOnly;
        !matches!(index, IndexName::Named(_)) || !self.entries.get(name).is_some_and(is_for_others)
    }

    fn pinned_to(self, package: &PackageName, context: &PinContext) -> Vec<&'a str> {
        let mut names = Vec::new();
        for (name, entry) in self.entries {
            if name != PYTORCH
                && entry.packages.contains(package)
                && entry
                    .pins()
                    .iter()
                    .any(|pin| pin.package == *package && pin.holds(context))
            {
                names.push(name.as_str());
            }
        }
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::target;

    /// Those of four indexes from which `a` may come.
    fn allowed_for_a(indexes: &str) -> Vec<&'static str> {
        let project = ProjectIndexes {
            entries: &toml::from_str(indexes).unwrap(),
            folder: Path::new("."),
        };
        let context = PinContext {
            markers: &target().markers().unwrap(),
            without: &[],
        };
        let mut names = vec!["default", "pytorch/cpu", "corp", "other"];
        names
            .retain(|name| project.allows(&"a".parse().unwrap(), &name.parse().unwrap(), &context));
        names
    }

    #[test]
    fn a_pinned_package_is_allowed_from_its_index_alone() {
        assert_eq!(
            allowed_for_a("corp = { url = 'x', packages = ['a'] }"),
            ["corp"]
        );
    }

    #[test]
    fn an_index_with_packages_is_allowed_for_no_others() {
        assert_eq!(
            allowed_for_a("corp = { url = 'x', packages = ['b'] }"),
            ["default", "pytorch/cpu", "other"]
        );
    }

    #[test]
    fn off_rules_out_both_public_indexes() {
        assert_eq!(allowed_for_a("default = 'off'"), ["corp", "other"]);
    }
}
