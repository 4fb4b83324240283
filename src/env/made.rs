//! Which files of a generation gpuenv can prove that it made.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{Layout, site_packages};
use super::old::{OldGeneration, OwnPackage};
use super::preload::is_hook_file;
use super::record::{RecordedFile, recorded_files};
use super::setup::SETUP_FILE;
use super::transfer::has_same_bytes;
use super::user_package::has_other_installer;
use super::{activation, config, v1, v2};
use crate::disk;
use crate::store::WheelContents;

/// The files that an install adds to a `.dist-info` folder.
const ADDED_METADATA: [&str; 3] = ["INSTALLER", "RECORD", "direct_url.json"];
/// The files in `gpuenv/<package>/`, beside the originals of its scripts.
const PRIVATE_FILES: [&str; 5] = [
    WheelContents::FILE,
    "RECORD",
    "INSTALLER",
    "REQUESTED",
    "direct_url.json",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Authorship {
    Gpuenv,
    /// gpuenv put a file there, and this one differs.
    Edited,
    Unknown,
}

/// What shows that a file is still the one that gpuenv put there.
enum Proof {
    /// The indexes of a list in `lists`, and of a member in it.
    Member {
        list: usize,
        member: usize,
    },
    Recorded(RecordedFile),
    /// It is a copy of this file of the generation.
    CopyOf(String),
    /// Its path is enough.
    Path,
}

/// All paths are relative to the generation.
pub struct MadeFiles<'a> {
    generation: &'a OldGeneration,
    root: OwnedFd,
    lists: Vec<WheelContents>,
    proofs: FxHashMap<String, Proof>,
    folders: FxHashSet<PathBuf>,
    /// Has a package lost both its lists, so that its files cannot be told from the user's?
    pub is_incomplete: bool,
}

impl<'a> MadeFiles<'a> {
    pub fn read(generation: &'a OldGeneration) -> std::io::Result<Self> {
        let mut made = Self {
            generation,
            root: disk::open_folder(&generation.path)?,
            lists: Vec::new(),
            proofs: FxHashMap::default(),
            folders: FxHashSet::default(),
            is_incomplete: false,
        };
        for package in &generation.packages {
            let has_contents = made.add_members(package).is_some();
            let has_record = made.add_recorded_files(package);
            made.is_incomplete |= !has_contents && !has_record;
        }
        made.add_folders();
        Ok(made)
    }

    /// Where two packages own a path, the first one's file is installed.
    fn add(&mut self, path: String, proof: Proof) {
        self.proofs.entry(path).or_insert(proof);
    }

    fn add_members(&mut self, package: &OwnPackage) -> Option<()> {
        let list = v1::private_file(&package.name, WheelContents::FILE);
        let contents = WheelContents::read(&self.generation.path.join(list))?;
        let layout = Layout::new(&package.name, &contents, self.generation.python).ok()?;
        let list = self.lists.len();
        for (member, stored) in contents.members.iter().enumerate() {
            let path = layout.path_from_root(&stored.path);
            self.add(path, Proof::Member { list, member });
        }
        self.lists.push(contents);
        Some(())
    }

    /// Returns whether gpuenv's `RECORD` of the package is still there.
    fn add_recorded_files(&mut self, package: &OwnPackage) -> bool {
        let dist_info = self.generation.site().join(&package.dist_info);
        if has_other_installer(&dist_info) {
            return false;
        }
        let site = site_packages(self.generation.python);
        for file in ADDED_METADATA {
            self.add(format!("{site}/{}/{file}", package.dist_info), Proof::Path);
        }
        let files = recorded_files(&dist_info).unwrap_or_default();
        let has_record = !files.is_empty();
        for file in files {
            let path = file.path.strip_prefix(&self.generation.path).ok();
            let Some(path) = path.and_then(Path::to_str).map(str::to_owned) else {
                continue;
            };
            let proof = match path.strip_prefix("bin/") {
                Some(name) if file.size.is_none() => {
                    Proof::CopyOf(v1::private_file(&package.name, &format!("scripts/{name}")))
                }
                _ => Proof::Recorded(file),
            };
            self.add(path, proof);
        }
        has_record
    }

    fn add_folders(&mut self) {
        let site = site_packages(self.generation.python);
        let standard = ["bin", v1::PRIVATE_FOLDER, &site].map(Path::new);
        let parents = self
            .proofs
            .keys()
            .filter_map(|path| Path::new(path).parent());
        for parent in parents.chain(standard) {
            for folder in parent.ancestors() {
                if self.folders.contains(folder) {
                    break;
                }
                self.folders.insert(folder.to_owned());
            }
        }
    }

    pub fn has_folder(&self, folder: &Path) -> bool {
        self.folders.contains(folder) || self.belongs_to_hook(folder)
    }

    fn belongs_to_hook(&self, path: &Path) -> bool {
        let in_site = path.strip_prefix(site_packages(self.generation.python));
        in_site.is_ok_and(is_hook_file)
    }

    /// Who made the file at `path`, if gpuenv would have put it at `place`. The two differ only
    /// below `lib64`, in a copy that followed links.
    pub fn authorship(&self, path: &str, place: &str) -> Authorship {
        let is_unchanged = match self.proofs.get(place) {
            Some(proof) => self.holds(proof, path),
            None if self.is_bookkeeping(path) || self.is_link_of_venv(path) => true,
            None if self.belongs_to_hook(Path::new(place)) => true,
            None if path == config::FILE => config::is_as_written(&self.generation.path),
            None if activation::is_generated(&self.generation.path, path) => true,
            None => return Authorship::Unknown,
        };
        if is_unchanged {
            Authorship::Gpuenv
        } else {
            Authorship::Edited
        }
    }

    fn holds(&self, proof: &Proof, path: &str) -> bool {
        let root = &self.generation.path;
        match proof {
            Proof::Member { list, member } => {
                let list = &self.lists[*list];
                list.members[*member].is_at(&self.root, path, list.stamp)
            }
            Proof::Recorded(file) => file.describes(&root.join(path)),
            Proof::CopyOf(original) => has_same_bytes(&root.join(path), &root.join(original)),
            Proof::Path => true,
        }
    }

    fn is_bookkeeping(&self, path: &str) -> bool {
        let path = Path::new(path);
        let Ok(private) = path.strip_prefix(v1::PRIVATE_FOLDER) else {
            return false;
        };
        let here = Path::new("");
        let files = [
            v1::state_file(here),
            v2::receipt_file(here),
            config::ORIGINAL.into(),
            SETUP_FILE.into(),
        ];
        if files.iter().any(|file| file == path) || path.starts_with(v1::users_folder(here)) {
            return true;
        }
        let mut names = private.iter().map(|name| name.to_string_lossy());
        match (names.next(), names.next()) {
            (Some(_package), Some(name)) => name == "scripts" || PRIVATE_FILES.contains(&&*name),
            _ => disk::is_temporary(path),
        }
    }

    /// One of the venv's links, or the copy of the interpreter that `cp -L` makes of one.
    fn is_link_of_venv(&self, path: &str) -> bool {
        let versioned = format!("bin/python3.{}", self.generation.python.minor);
        if !["bin/python", "bin/python3", &versioned, "lib64"].contains(&path) {
            return false;
        }
        let file = self.generation.path.join(path);
        let interpreter = self.generation.interpreter.as_ref();
        file.is_symlink() || interpreter.is_some_and(|python| has_same_bytes(&file, python))
    }
}
