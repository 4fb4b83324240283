//! Files that two wheels both own. The package that comes first by name wins.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::layout::{Destination, Layout};
use super::package::PreparedPackage;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{PackageName, Rules, Warning, WarningCode, is_fatal_clash};
use crate::text::regex;

/// Folders that wheels ship by mistake, beside their packages.
const STRAY_FOLDERS: [&str; 8] = [
    "benchmark",
    "benchmarks",
    "doc",
    "docs",
    "example",
    "examples",
    "test",
    "tests",
];

/// One member of one package, by their indexes.
#[derive(PartialEq, Eq, Hash)]
pub struct MemberId {
    pub package: usize,
    pub member: usize,
}

#[derive(Default)]
pub struct Clashes {
    /// Not to be linked, since an earlier member has the same destination.
    pub skipped: HashSet<MemberId>,
    /// For each package's index, those of its skipped members that differ from the winner's.
    pub lost: HashMap<usize, Vec<String>>,
    pub warnings: Vec<Warning>,
}

/// The first member with some destination.
struct Owner {
    package: usize,
    size: u64,
    crc: u32,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rivals {
    winner: usize,
    loser: usize,
}

/// `packages` are in order of name. Fails if a clash would break one of NVIDIA's libraries.
pub fn find(packages: &[PreparedPackage], layouts: &[Layout], rules: &Rules) -> Result<Clashes> {
    let member_counts = packages.iter().map(PreparedPackage::member_count);
    let mut owners: HashMap<Destination, Owner> = HashMap::with_capacity(member_counts.sum());
    let mut clashes = Clashes::default();
    let mut disputed: BTreeMap<Rivals, Vec<&str>> = BTreeMap::new();
    for (index, (package, layout)) in packages.iter().zip(layouts).enumerate() {
        for (member_index, member) in package.contents.members.iter().enumerate() {
            let owner = match owners.entry(layout.destination(&member.path)) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert(Owner {
                        package: index,
                        size: member.size,
                        crc: member.crc,
                    });
                    continue;
                }
            };
            clashes.skipped.insert(MemberId {
                package: index,
                member: member_index,
            });
            if owner.size == member.size && owner.crc == member.crc {
                continue;
            }
            let lost = clashes.lost.entry(index).or_default();
            lost.push(member.path.clone());
            if owner.package != index && !is_stray(&member.path) {
                let rivals = Rivals {
                    winner: owner.package,
                    loser: index,
                };
                disputed.entry(rivals).or_default().push(&member.path);
            }
        }
    }
    for (rivals, paths) in disputed {
        let winner = &packages[rivals.winner].identity.name;
        let loser = &packages[rivals.loser].identity.name;
        refuse_if_fatal(winner, loser, &paths, rules)?;
        clashes.warnings.push(warning(winner, loser, &paths));
    }
    Ok(clashes)
}

/// Is this left over from a project's repository, so that it does not matter whose is installed?
fn is_stray(path: &str) -> bool {
    let stray_file = regex!(concat!(
        r"(?i)^(?:(?:_?build(?:_\w+)?|setup|conftest|noxfile|versioneer|__init__)\.py",
        r"|(?:licen[cs]e|copying|notice|readme|changelog|authors)(?:\.(?:md|rst|txt))?",
        r"|pyproject\.toml|setup\.cfg|requirements\.txt)$",
    ));
    match path.split_once('/') {
        Some((folder, _)) => STRAY_FOLDERS.contains(&folder),
        None => stray_file.is_match(path),
    }
}

fn refuse_if_fatal(
    winner: &PackageName,
    loser: &PackageName,
    paths: &[&str],
    rules: &Rules,
) -> Result<()> {
    let fatal = paths
        .iter()
        .find(|path| is_fatal_clash(rules, winner, loser, path));
    let Some(path) = fatal else {
        return Ok(());
    };
    let message = format!("{winner} and {loser} both own {path}, so one of them would be broken");
    let hint = format!(
        "`gpuenv tree` shows who needs each; drop one with `exclude = [\"{winner}\"]` or \
         `exclude = [\"{loser}\"]`"
    );
    Err(Error::refusal(ErrorCode::NvidiaWheelClash, message).hint(hint))
}

/// `paths` is not empty.
fn warning(winner: &PackageName, loser: &PackageName, paths: &[&str]) -> Warning {
    let files = match paths.len() {
        1 => paths[0].to_owned(),
        count => format!("{} and {} more", paths[0], count - 1),
    };
    let message = format!(
        "{winner} and {loser} both own {files}; {winner}'s is installed. For {loser}'s, set \
         `exclude = [\"{winner}\"]`"
    );
    Warning::new(WarningCode::FileClash, message)
}
