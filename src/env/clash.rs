//! Files that two wheels own.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::PreparedPackage;
use super::layout::{Layout, Spot};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Role, Rules, Warning, WarningCode};

#[derive(Default)]
pub struct Clashes {
    /// By package and member: what is not to be linked, since the first by name has the place.
    pub skipped: HashSet<(usize, usize)>,
    /// By package: those of its skipped members that differ from the winner's.
    pub lost: HashMap<usize, Vec<String>>,
    pub warnings: Vec<Warning>,
}

/// `packages` are in order of name.
pub fn find(packages: &[PreparedPackage], layouts: &[Layout], book: &Rules) -> Result<Clashes> {
    let mut owners: HashMap<Spot, (usize, u64, u32)> = HashMap::with_capacity(
        packages
            .iter()
            .map(|package| package.contents.members.len())
            .sum(),
    );
    let (mut clashes, mut pairs) = (Clashes::default(), BTreeMap::<_, Vec<&str>>::new());
    for (index, (package, layout)) in packages.iter().zip(layouts).enumerate() {
        for (number, member) in package.contents.members.iter().enumerate() {
            match owners.entry(layout.spot(&member.path)) {
                Entry::Vacant(free) => drop(free.insert((index, member.size, member.crc))),
                Entry::Occupied(taken) => {
                    let &(winner, size, crc) = taken.get();
                    clashes.skipped.insert((index, number));
                    if (size, crc) != (member.size, member.crc) {
                        clashes
                            .lost
                            .entry(index)
                            .or_default()
                            .push(member.path.clone());
                        pairs.entry((winner, index)).or_default().push(&member.path);
                    }
                }
            }
        }
    }
    for ((winner, loser), paths) in pairs
        .into_iter()
        .filter(|((winner, loser), _)| winner != loser)
    {
        let (winner, loser) = (
            &packages[winner].identity.name,
            &packages[loser].identity.name,
        );
        let are_libraries = [winner, loser]
            .iter()
            .all(|name| book.for_package(name).is(Role::Library));
        let library = paths.iter().find(|path| {
            crate::wheel::is_library(path) && (are_libraries || book.is_cuda_library(path))
        });
        if let Some(path) = library.filter(|_| book.is_vendor(winner) && book.is_vendor(loser)) {
            return Err(Error::refusal(ErrorCode::NvidiaWheelClash, format!("{winner} and {loser} both own {path}, so one of them would be broken"))
                .hint(format!("`gpuenv tree` shows who needs each; drop one with `exclude = [\"{winner}\"]` or `exclude = [\"{loser}\"]`")));
        }
        let more = if paths.len() > 1 {
            format!(" and {} more", paths.len() - 1)
        } else {
            String::new()
        };
        let message = format!(
            "{winner} and {loser} both own {}{more}; {winner}'s is installed. For {loser}'s, set `exclude = [\"{winner}\"]`",
            paths[0]
        );
        clashes
            .warnings
            .push(Warning::new(WarningCode::FileClash, message));
    }
    Ok(clashes)
}
