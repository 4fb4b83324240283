//! Whether the files of a generation's packages are all there, and unchanged.
//!
//! Every install does this, even one with nothing to do, and a torch environment has over 16,000
//! files. So each costs one `stat`, mostly by its bare name in a folder that is held open.

use std::cmp::Reverse;
use std::convert::Infallible;
use std::os::fd::OwnedFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::fs::{Mode, OFlags, openat};

use super::generation::Generation;
use super::layout::{Destination, Layout, OpenFolders, is_bytecode};
use super::link::FileAt;
use super::state::PackageRecord;
use super::v1;
use crate::disk;
use crate::store::{StoredMember, WheelContents};

/// A package gets one share of the work for this much of its list, which is about 1,000 files.
const LIST_BYTES_PER_SHARE: u64 = 64 << 10;
/// For fewer files than this, opening their folder costs more than walking to it for each.
const MIN_FILES_TO_OPEN_FOLDER: usize = 8;

/// For each of `state.packages`, its list of files if all of them are there and unchanged.
pub fn check_packages(generation: &Generation) -> Vec<Option<WheelContents>> {
    let records = &generation.state.packages;
    let Ok(folders) = OpenFolders::open(&generation.path, generation.state.python.version) else {
        return vec![None; records.len()];
    };
    let packages: Vec<_> = records
        .iter()
        .map(|record| PackageCheck::new(generation, record))
        .collect();
    let Ok(_) = disk::in_parallel(&shares_in_order(&packages), |share| {
        share.package.check_share(share.number, &folders);
        Ok::<_, Infallible>(())
    });
    packages.into_iter().map(PackageCheck::finish).collect()
}

/// A part of one package's files, for one thread to check.
struct Share<'a> {
    package: &'a PackageCheck<'a>,
    number: usize,
}

/// A package's first share reads its list, for which its other shares would have to wait. So all
/// first shares come before the rest, and the longest list comes first of all.
fn shares_in_order<'a>(packages: &'a [PackageCheck<'a>]) -> Vec<Share<'a>> {
    let mut shares = Vec::new();
    for package in packages {
        shares.extend((0..package.shares).map(|number| Share { package, number }));
    }
    shares.sort_by_key(|share| (share.number, Reverse(share.package.shares)));
    shares
}

struct PackageCheck<'a> {
    generation: &'a Generation,
    record: &'a PackageRecord,
    layout: Layout<'a>,
    shares: usize,
    /// `None` if the package is no longer installed, or has lost its list.
    contents: OnceLock<Option<WheelContents>>,
    is_damaged: AtomicBool,
}

impl<'a> PackageCheck<'a> {
    fn new(generation: &'a Generation, record: &'a PackageRecord) -> Self {
        let name = &record.identity.name;
        let list = v1::private_file(name, WheelContents::FILE);
        let list_size = generation.path.join(list).metadata().map(|list| list.len());
        Self {
            generation,
            record,
            layout: Layout::of_installed(name, &record.dist_info, generation.state.python.version),
            shares: (list_size.unwrap_or(0) / LIST_BYTES_PER_SHARE) as usize + 1,
            contents: OnceLock::new(),
            is_damaged: AtomicBool::new(false),
        }
    }

    fn finish(self) -> Option<WheelContents> {
        if self.is_damaged.into_inner() {
            return None;
        }
        self.contents.into_inner().flatten()
    }

    fn contents_if_installed(&self) -> Option<WheelContents> {
        let exists = |path: &String| self.generation.path.join(path).exists();
        if !self.generation.still_has(self.record) || !self.record.written.iter().all(exists) {
            return None;
        }
        self.generation.contents(&self.record.identity.name)
    }

    fn check_share(&self, number: usize, folders: &OpenFolders) {
        let Some(contents) = self.contents.get_or_init(|| self.contents_if_installed()) else {
            return;
        };
        let share_size = contents.members.len().div_ceil(self.shares).max(1);
        let share = contents.members.chunks(share_size).nth(number);
        let is_intact = share
            .unwrap_or_default()
            .chunk_by(|first, second| parent(&first.path) == parent(&second.path))
            .all(|siblings| self.are_intact(siblings, contents.stamp, folders));
        if !is_intact {
            self.is_damaged.store(true, Ordering::Relaxed);
        }
    }

    /// `siblings` lie in one folder of the wheel.
    fn are_intact(&self, siblings: &[StoredMember], stamp: u64, folders: &OpenFolders) -> bool {
        let common_folder = self.open_common_folder(siblings, folders);
        siblings.iter().all(|member| {
            let destination = self.layout.destination(&member.path);
            let mut file = folders.locate(&destination);
            // An install moves a few of `.dist-info`'s files out of `site-packages`.
            if let (Some(folder), Destination::Site(path)) = (&common_folder, &destination) {
                file = FileAt::new(folder, path.rsplit('/').next().unwrap_or(path));
            }
            member.is_at(file.folder, file.path, stamp)
                || is_bytecode(&member.path)
                || self.record.lost.contains(&member.path)
        })
    }

    /// The folder in `site-packages` that holds `siblings`, if it is there and worth opening.
    fn open_common_folder(
        &self,
        siblings: &[StoredMember],
        folders: &OpenFolders,
    ) -> Option<OwnedFd> {
        if siblings.len() < MIN_FILES_TO_OPEN_FOLDER {
            return None;
        }
        let destination = self.layout.destination(&siblings.first()?.path);
        let Destination::Site(path) = destination else {
            return None;
        };
        let site = folders.locate(&destination).folder;
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        openat(site, parent(path)?, flags, Mode::empty()).ok()
    }
}

fn parent(path: &str) -> Option<&str> {
    path.rsplit_once('/').map(|(parent, _)| parent)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::testing::{SITE, Sandbox};

    /// Which of the packages `a` and `b` are intact after a file in `site-packages` is overwritten?
    fn intact_after_writing(file: &str) -> Vec<bool> {
        let sandbox = Sandbox::new();
        let first = sandbox.package("a", &[("a.py", "one"), ("__pycache__/a.pyc", "one")]);
        let second = sandbox.package("b", &[("b.py", "one"), ("a.py", "lost")]);
        let generation = sandbox.generation("env", &[first, second]);
        sandbox.write(&format!("env/{SITE}/{file}"), "two");
        check_packages(&generation)
            .iter()
            .map(Option::is_some)
            .collect()
    }

    #[test]
    fn an_edit_of_the_same_size_damages_only_its_own_package() {
        assert_eq!(intact_after_writing("b.py"), [true, false]);
    }

    #[test]
    fn rewritten_bytecode_is_no_damage() {
        assert_eq!(intact_after_writing("__pycache__/a.pyc"), [true, true]);
    }

    #[test]
    fn a_package_that_another_installer_replaced_is_not_intact() {
        let intact = intact_after_writing("a-1.dist-info/INSTALLER");
        assert_eq!(intact, [false, true]);
    }

    #[test]
    fn a_missing_file_is_found_in_any_share_of_a_large_package() {
        let paths: Vec<_> = (0..3000)
            .map(|number| format!("large/folder{}/module{number}.py", number / 20))
            .collect();
        let files: Vec<_> = paths.iter().map(|path| (path.as_str(), "text")).collect();
        let sandbox = Sandbox::new();
        let generation = sandbox.generation("env", &[sandbox.package("large", &files)]);
        assert!(PackageCheck::new(&generation, &generation.state.packages[0]).shares > 1);

        let aside = sandbox.root.join("aside");
        for path in [&paths[0], &paths[1501], &paths[2999]] {
            assert!(check_packages(&generation)[0].is_some());
            let file = generation.site().join(path);
            std::fs::rename(&file, &aside).unwrap();
            assert!(check_packages(&generation)[0].is_none(), "{path}");
            std::fs::rename(&aside, &file).unwrap();
        }
    }
}
