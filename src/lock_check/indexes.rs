//! Whether an entry was solved with the indexes that the manifest has now.
//!
//! Format 1 names the index of each package, and as a rule not those that were searched in vain.
//! That list comes from the first of these that knows it:
//!
//! 1. The entry's own `indexes` line, which is written when the list changes and nothing else does.
//! 2. This machine's [`CheckRecord`](super::CheckRecord) of the same lock.
//! 3. The packages: an index that one of them comes from was there. Any other may be new, and is
//!    asked whether it hides one of them. If the manifest is older than the lock, such an index was
//!    there too, and has gained the package since.

use std::collections::HashSet;
use std::fmt;
use std::time::Duration;

use crate::error::Result;
use crate::model::{IndexName, PackageName, PinContext};
use crate::project::{Lock, LockedPackage, LockedTarget, Manifest};
use crate::registry::{Registry, Scope};
use crate::text;

/// It is displayed as a predicate, to follow "target NAME".
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum IndexChange {
    /// Indexes were added, removed or reordered.
    Searched {
        old: Vec<String>,
        new: Vec<String>,
    },
    Undeclared(PackageName, IndexName),
    /// The index is off, or the package is pinned to another.
    RuledOut(PackageName, IndexName),
    /// An index that counts before the package's own has it too.
    Hidden(PackageName, IndexName),
}

impl fmt::Display for IndexChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Searched { old, new } => {
                write!(f, "now has {}, and had {}", describe(new), describe(old))
            }
            Self::Undeclared(name, index) => write!(
                f,
                "takes {name} from the index `{index}`, which is not under [indexes]"
            ),
            Self::RuledOut(name, index) => write!(
                f,
                "takes {name} from the index `{index}`, which the manifest rules out for it"
            ),
            Self::Hidden(name, index) => {
                write!(
                    f,
                    "does not take {name} from the index `{index}`, which has it"
                )
            }
        }
    }
}

fn describe(names: &[String]) -> String {
    match names {
        [] => "no index of its own".to_owned(),
        [only] => format!("the index {only}"),
        _ => format!("the indexes {}", text::join(names, ", then ")),
    }
}

/// The manifest's indexes that are searched for any package, in their order.
pub fn searched_indexes(manifest: &Manifest) -> Vec<String> {
    let names = manifest.indexes().searched().into_iter();
    names.map(str::to_owned).collect()
}

/// The first package whose index the manifest no longer allows it.
pub fn ruled_out(manifest: &Manifest, entry: &LockedTarget) -> Result<Option<IndexChange>> {
    let indexes = manifest.indexes();
    if indexes.entries.is_empty() {
        return Ok(None);
    }
    let pins = PinContext {
        markers: &entry.target().markers()?,
        without: &entry.without,
    };
    let found = from_indexes(entry).find(|one| !indexes.allows(&one.name, &one.index, &pins));
    Ok(found.map(|one| IndexChange::RuledOut(one.name.clone(), one.index.clone())))
}

/// The packages from an index that is neither in the manifest nor, as `registry` tells, in the
/// user's settings.
pub fn undeclared<'e, 'r>(
    manifest: &Manifest,
    entry: &'e LockedTarget,
    registry: impl Fn() -> Option<&'r Registry<'r>>,
) -> Vec<&'e LockedPackage> {
    let is_declared = |index: &IndexName| match index {
        IndexName::Named(name) if !manifest.table.indexes.contains_key(name) => {
            registry().is_none_or(|registry| registry.indexes().named(index).is_some())
        }
        _ => true,
    };
    let packages = from_indexes(entry);
    packages.filter(|one| !is_declared(&one.index)).collect()
}

/// The searched indexes that could hide a package, and that no package of the lock comes from.
pub fn possibly_new(manifest: &Manifest, lock: &Lock) -> Vec<IndexName> {
    let packages = lock.targets.iter().flat_map(|entry| &entry.packages);
    let used: HashSet<_> = packages.map(|package| &package.index).collect();
    let hides = |name: &String| {
        let entry = manifest.table.indexes.get(name);
        entry.is_some_and(|entry| entry.links.is_none())
    };
    let names = searched_indexes(manifest).into_iter().filter(hides);
    let indexes = names.map(IndexName::Named);
    indexes.filter(|index| !used.contains(index)).collect()
}

/// What the indexes that may be new answer.
pub enum Search {
    Hidden(IndexChange),
    NothingHidden,
    /// It says nothing of the lock, and would not for another entry either.
    Inconclusive,
}

/// Asks the `new` indexes for the first package that one of them hides.
pub fn search(
    registry: &Registry,
    entry: &LockedTarget,
    new: &[IndexName],
    patience: Duration,
) -> Search {
    let packages = || from_indexes(entry).filter(|package| !package.index.is_pytorch());
    for package in packages() {
        // This starts the request, so that all of them are under way at once.
        let _ = registry.poll_builds(&package.name, Scope::Ordinary);
    }
    for package in packages() {
        let poll = || registry.poll_builds(&package.name, Scope::Ordinary);
        let Some(Ok(builds)) = registry.until_ready_within(patience, poll) else {
            return Search::Inconclusive;
        };
        let offers = |index: &IndexName| builds.iter().any(|build| build.index == *index);
        // 0.1.0 searched in the order of the alphabet, with the default index last. Its locks
        // stand, so only an index that comes first in that order too is known to be new.
        let hiding = new
            .iter()
            .find(|index| offers(index) && **index < package.index);
        if let Some(index) = hiding
            && !offers(&package.index)
        {
            let change = IndexChange::Hidden(package.name.clone(), index.clone());
            return Search::Hidden(change);
        }
    }
    Search::NothingHidden
}

fn from_indexes(entry: &LockedTarget) -> impl Iterator<Item = &LockedPackage> {
    let packages = entry.packages.iter();
    packages.filter(|package| package.source.is_none())
}
