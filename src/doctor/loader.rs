//! Where the dynamic loader would find a library, worked out without loading anything.
//!
//! It searches `RPATH` (unless there is a `RUNPATH`), `LD_LIBRARY_PATH`, `RUNPATH`, the system's
//! cache and the default folders, in that order.

use std::cell::OnceCell;
use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::machine::system_path;
use crate::wheel::{Dynamic, Elf};
use crate::{disk, process, text};

const LDCONFIG_TIMEOUT: Duration = Duration::from_secs(5);

const DEFAULT_FOLDERS: [&str; 6] = [
    "/lib64",
    "/usr/lib64",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/lib",
    "/usr/lib",
];

/// The step of the search that found a library.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FoundThrough {
    /// An `RPATH` or a `RUNPATH`.
    EmbeddedPath,
    LibraryPath,
    /// The cache or a default folder.
    System,
}

#[derive(Debug, Clone)]
pub struct FoundLibrary {
    pub path: PathBuf,
    pub through: FoundThrough,
}

/// A request for a library, and its outcome.
#[derive(Debug, Clone)]
pub struct LibraryRequest {
    pub needed_by: PathBuf,
    pub found: Option<FoundLibrary>,
}

/// The libraries that one process has asked for, by name.
pub type Lookups = BTreeMap<String, LibraryRequest>;

/// Has the process loaded a library by this name?
pub fn is_found(name: &str, lookups: &Lookups) -> bool {
    lookups
        .get(name)
        .is_some_and(|lookup| lookup.found.is_some())
}

/// An entry of `/etc/ld.so.cache`.
pub struct CachedLibrary {
    pub name: String,
    path: PathBuf,
}

pub struct Loader {
    library_path: Vec<PathBuf>,
    /// The `RPATH` of the program, which every library inherits. conda's Python has one.
    program_rpath: Vec<PathBuf>,
    cache: OnceCell<Vec<CachedLibrary>>,
}

impl Loader {
    /// The loader of `program`, under this `LD_LIBRARY_PATH`. Its relative entries are left out,
    /// since they depend on where the program is started.
    pub fn new(library_path: &[PathBuf], program: Option<&Path>) -> Self {
        let mut library_path = library_path.to_vec();
        library_path.retain(|folder| folder.is_absolute());
        Self {
            library_path,
            program_rpath: program.and_then(program_rpath).unwrap_or_default(),
            cache: OnceCell::new(),
        }
    }

    pub fn library_path(&self) -> &[PathBuf] {
        &self.library_path
    }

    /// The value of `LD_LIBRARY_PATH` with `folder` taken out.
    pub fn library_path_without(&self, folder: &Path) -> String {
        let others = self.library_path.iter().filter(|other| *other != folder);
        text::join(others.map(|other| other.display()), ":")
    }

    /// The system's 64-bit libraries.
    pub fn cache(&self) -> &[CachedLibrary] {
        self.cache.get_or_init(read_cache)
    }

    /// Where `name` is found for a library that embeds these folders.
    pub fn find(&self, name: &str, rpath: &[PathBuf], runpath: &[PathBuf]) -> Option<FoundLibrary> {
        let search = |folders: &[PathBuf], through| {
            let mut paths = folders.iter().map(|folder| folder.join(name));
            let path = paths.find(|path| path.is_file())?;
            Some(FoundLibrary { path, through })
        };
        search(rpath, FoundThrough::EmbeddedPath)
            .or_else(|| search(&self.library_path, FoundThrough::LibraryPath))
            .or_else(|| search(runpath, FoundThrough::EmbeddedPath))
            .or_else(|| self.find_in_cache(name))
            .or_else(|| search(&DEFAULT_FOLDERS.map(system_path), FoundThrough::System))
    }

    fn find_in_cache(&self, name: &str) -> Option<FoundLibrary> {
        let cached = self.cache().iter().find(|cached| cached.name == name)?;
        Some(FoundLibrary {
            path: cached.path.clone(),
            through: FoundThrough::System,
        })
    }

    /// Where `name` is found when the library at `opener` passes it to `dlopen`.
    pub fn find_for(&self, opener: &Path, name: &str) -> Option<FoundLibrary> {
        let dynamic = read_dynamic(opener).unwrap_or_default();
        if dynamic.runpath.is_some() {
            return self.find(name, &[], &expand(dynamic.runpath.as_deref(), opener));
        }
        let rpath = [own_rpath(&dynamic, opener), self.program_rpath.clone()].concat();
        self.find(name, &rpath, &[])
    }

    /// Loads `library` and, breadth first, those of its dependencies that `follow` accepts. A name
    /// that `lookups` has found already is not searched for again.
    pub fn load(&self, library: &Path, lookups: &mut Lookups, follow: impl Fn(&str) -> bool) {
        let mut pending = VecDeque::from([(library.to_owned(), self.program_rpath.clone())]);
        while let Some((library, inherited_rpath)) = pending.pop_front() {
            let Some(dynamic) = read_dynamic(&library) else {
                continue;
            };
            let runpath = expand(dynamic.runpath.as_deref(), &library);
            let rpath = [own_rpath(&dynamic, &library), inherited_rpath].concat();
            // A `RUNPATH` turns the inherited `RPATH` off for this library, but not for the next.
            let searched_rpath = if dynamic.runpath.is_some() {
                &[]
            } else {
                &rpath[..]
            };
            for name in &dynamic.needed {
                if is_found(name, lookups) || !follow(name) || name.contains('/') {
                    continue;
                }
                let found = self.find(name, searched_rpath, &runpath);
                let needed_by = library.clone();
                let request = LibraryRequest { needed_by, found };
                if let Some(found) = &request.found {
                    pending.push_back((found.path.clone(), rpath.clone()));
                    // Old torch's `libcudart-80664282.so.10.2` also answers to `libcudart.so.10.2`.
                    let soname = read_dynamic(&found.path).and_then(|dynamic| dynamic.soname);
                    if let Some(soname) = soname.filter(|soname| !is_found(soname, lookups)) {
                        lookups.insert(soname, request.clone());
                    }
                }
                lookups.insert(name.clone(), request);
            }
        }
    }
}

fn read_dynamic(path: &Path) -> Option<Dynamic> {
    let file = File::open(path).ok()?;
    let size = file.metadata().ok()?.len();
    Elf::open(&file, size).ok()??.dynamic().ok()
}

fn program_rpath(program: &Path) -> Option<Vec<PathBuf>> {
    let program = program.canonicalize().ok()?;
    Some(own_rpath(&read_dynamic(&program)?, &program))
}

fn own_rpath(dynamic: &Dynamic, file: &Path) -> Vec<PathBuf> {
    match dynamic.runpath {
        Some(_) => Vec::new(),
        None => expand(dynamic.rpath.as_deref(), file),
    }
}

/// The folders of an `RPATH` or a `RUNPATH`, in which `$ORIGIN` is the folder of `file`.
fn expand(list: Option<&str>, file: &Path) -> Vec<PathBuf> {
    let origin = file.parent().unwrap_or(file).to_string_lossy();
    list.iter()
        .flat_map(|list| list.split(':'))
        .map(|folder| {
            folder
                .replace("${ORIGIN}", &origin)
                .replace("$ORIGIN", &origin)
        })
        .map(PathBuf::from)
        .collect()
}

fn read_cache() -> Vec<CachedLibrary> {
    // A user's `PATH` often lacks the sbin folders.
    let ldconfig = ["/sbin/ldconfig", "/usr/sbin/ldconfig"]
        .into_iter()
        .find(|path| disk::is_executable(path.as_ref()))
        .unwrap_or("ldconfig");
    let mut command = Command::new(ldconfig);
    command
        .args(["-p", "-C"])
        .arg(system_path("/etc/ld.so.cache"));
    match process::run(&mut command, LDCONFIG_TIMEOUT) {
        Ok(output) => output.stdout.lines().filter_map(parse_cache_line).collect(),
        Err(_) => Vec::new(),
    }
}

/// Reads `libcuda.so.1 (libc6,x86-64) => /usr/lib/libcuda.so.1`, if it is for 64 bits.
fn parse_cache_line(line: &str) -> Option<CachedLibrary> {
    let (description, path) = line.split_once(" => ")?;
    if !description.contains("64") {
        return None;
    }
    Some(CachedLibrary {
        name: line.split_whitespace().next()?.to_owned(),
        path: path.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::folder_with;

    #[test]
    fn the_library_path_stands_between_rpath_and_runpath() {
        let root = folder_with(&[("own/libx.so", ""), ("other/libx.so", "")]);
        let own = [root.path().join("own")];
        let loader = Loader::new(&[root.path().join("other")], None);
        let through = |rpath, runpath| loader.find("libx.so", rpath, runpath).unwrap().through;
        assert_eq!(through(&own, &[]), FoundThrough::EmbeddedPath);
        assert_eq!(through(&[], &own), FoundThrough::LibraryPath);
    }

    #[test]
    fn a_folder_is_taken_out_of_the_library_path_wherever_it_stands() {
        let loader = Loader::new(&["/cuda", "/a", "/cuda/", "/b"].map(PathBuf::from), None);
        assert_eq!(loader.library_path_without(Path::new("/cuda")), "/a:/b");
    }

    #[test]
    fn origin_is_the_librarys_folder_in_both_spellings() {
        let folders = expand(
            Some("$ORIGIN/../lib:${ORIGIN}"),
            Path::new("/torch/libx.so"),
        );
        assert_eq!(folders, ["/torch/../lib", "/torch"].map(PathBuf::from));
    }

    #[test]
    fn a_32_bit_entry_of_the_cache_is_left_out() {
        let lines = [
            "\tlibx.so (libc6) => /lib32/libx.so",
            "\tlibx.so (libc6,x86-64) => /libx.so",
        ];
        let cached = lines.into_iter().find_map(parse_cache_line).unwrap();
        assert_eq!(cached.path, Path::new("/libx.so"));
    }
}
