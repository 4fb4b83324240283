//! Linking the members of all packages into a new generation, on several threads.
//!
//! This runs once for each file of an environment, and a torch environment has over 16,000. So a
//! file in `site-packages` costs no allocation, and one system call for a hard link.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::batch::{self, Batch};
use super::clash::MemberId;
use super::layout::{Destination, Layout, OpenFolders, is_bytecode};
use super::link::{self, FileAt};
use super::package::{PackageFiles, PreparedPackage};
use crate::disk;
use crate::error::{Error, Result};
use crate::model::PythonVersion;
use crate::settings::LinkMode;
use crate::store::StoreEntry;

/// Links every member that is not `skipped`, and returns the modes that it took.
pub fn link_packages(
    root: &Path,
    python: PythonVersion,
    packages: &[PreparedPackage],
    layouts: &[Layout],
    skipped: &HashSet<MemberId>,
    preferred_mode: LinkMode,
) -> Result<BTreeSet<LinkMode>> {
    let linker = Linker {
        root,
        folders: OpenFolders::open(root, python)?,
        skipped,
    };
    let working_modes = WorkingModes::default();
    let batches = batch::split(packages.iter().map(PreparedPackage::member_count));
    let modes = disk::in_parallel(&batches, |batch| {
        let package = &packages[batch.package];
        let layout = &layouts[batch.package];
        let source = LinkSource::open(&package.files, python)?;
        if linker.is_too_private(&source, layout) {
            // This says nothing of the file system, so other packages may still be linked.
            linker.link_batch(batch, &source, package, layout, &mut LinkMode::Copy)?;
            return Ok(LinkMode::Copy);
        }
        let mut mode = working_modes.get(package).unwrap_or(preferred_mode);
        linker.link_batch(batch, &source, package, layout, &mut mode)?;
        working_modes.record(package, mode);
        Ok::<_, Error>(mode)
    })?;
    Ok(modes.into_iter().collect())
}

/// The mode that has worked so far, for each folder that packages come from.
///
/// They can differ: one cache may be on another disk, and a site's cache is not the user's own.
#[derive(Default)]
struct WorkingModes<'a>(Mutex<HashMap<Option<&'a Path>, LinkMode>>);

impl<'a> WorkingModes<'a> {
    fn get(&self, package: &'a PreparedPackage) -> Option<LinkMode> {
        let modes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        modes.get(&package.files.folder().parent()).copied()
    }

    fn record(&self, package: &'a PreparedPackage, mode: LinkMode) {
        let mut modes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = modes.entry(package.files.folder().parent()).or_insert(mode);
        // Another thread may have fallen back further.
        *known = mode.max(*known);
    }
}

/// The open folders that one package is linked from.
enum LinkSource {
    /// The files lie as they do in the wheel.
    Store(OwnedFd),
    /// The files lie at their destinations.
    Generation(OpenFolders),
}

impl LinkSource {
    fn open(files: &PackageFiles, python: PythonVersion) -> io::Result<Self> {
        match files {
            PackageFiles::Store(entry) => {
                disk::open_folder(&StoreEntry::files_in(entry)).map(Self::Store)
            }
            PackageFiles::Generation(old) => OpenFolders::open(old, python).map(Self::Generation),
        }
    }

    fn locate<'a>(&'a self, member: &'a str, destination: &'a Destination) -> FileAt<'a> {
        match self {
            Self::Store(folder) => FileAt::new(folder, member),
            Self::Generation(folders) => folders.locate(destination),
        }
    }
}

struct Linker<'a> {
    root: &'a Path,
    folders: OpenFolders,
    skipped: &'a HashSet<MemberId>,
}

impl Linker<'_> {
    /// All of a package's files were made under one umask, so its `METADATA` speaks for them.
    fn is_too_private(&self, source: &LinkSource, layout: &Layout) -> bool {
        let member = format!("{}/METADATA", layout.dist_info);
        let destination = layout.destination(&member);
        link::is_too_private(source.locate(&member, &destination), self.root)
    }

    fn link_batch(
        &self,
        batch: &Batch,
        source: &LinkSource,
        package: &PreparedPackage,
        layout: &Layout,
        mode: &mut LinkMode,
    ) -> Result<()> {
        let mut last_parent = None;
        for index in batch.members.clone() {
            let id = MemberId {
                package: batch.package,
                member: index,
            };
            if self.skipped.contains(&id) {
                continue;
            }
            let member = &package.contents.members[index].path;
            let destination = layout.destination(member);
            let from = source.locate(member, &destination);
            let to = self.folders.locate(&destination);

            // A wheel lists a folder's files together, so each folder is made about once.
            let parent = member.rsplit_once('/').map(|(parent, _)| parent);
            let linked = if parent == last_parent {
                link::link(mode, from, to)
            } else {
                link::create_parent(to).and_then(|()| link::link(mode, from, to))
            };
            last_parent = parent;

            match linked {
                Ok(()) => {}
                // Python may have removed bytecode that the wheel shipped.
                Err(error) if error.kind() == io::ErrorKind::NotFound && is_bytecode(member) => {}
                Err(error) => return Err(self.link_error(error, member, package)),
            }
        }
        Ok(())
    }

    fn link_error(&self, cause: io::Error, member: &str, package: &PreparedPackage) -> Error {
        Error::from(cause).about(format!(
            "cannot install {member} of {} in {}",
            package.contents.file,
            self.root.display()
        ))
    }
}
