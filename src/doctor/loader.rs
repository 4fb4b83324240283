//! The dynamic loader's search: `RPATH` (without a `RUNPATH`), `LD_LIBRARY_PATH`, `RUNPATH`, the cache, the usual folders.

use std::cell::OnceCell;
use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::machine::system_path;
use crate::wheel::{Dynamic, Elf};
use crate::{disk, process};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Own,
    LibraryPath,
    System,
}

#[derive(Debug, Clone)]
pub struct Load {
    /// The library that asked for it.
    pub by: PathBuf,
    pub found: Option<(PathBuf, Way)>,
}

pub struct Loader {
    pub library_path: Vec<PathBuf>,
    /// The `RPATH` of the interpreter, which every library inherits. conda's has one.
    program: Vec<PathBuf>,
    cache: OnceCell<Vec<(String, PathBuf)>>,
}

fn dynamic(path: &Path) -> Option<Dynamic> {
    let file = std::fs::File::open(path).ok()?;
    Elf::open(&file, file.metadata().ok()?.len())
        .ok()??
        .dynamic()
        .ok()
}

fn folders(list: Option<&String>, library: &Path) -> Vec<PathBuf> {
    let origin = library.parent().unwrap_or(library).to_string_lossy();
    list.iter()
        .flat_map(|list| list.split(':'))
        .map(|folder| {
            folder
                .replace("${ORIGIN}", &origin)
                .replace("$ORIGIN", &origin)
                .into()
        })
        .collect()
}

impl Loader {
    pub fn new(program: Option<&Path>) -> Self {
        let program = program.and_then(|program| program.canonicalize().ok());
        let rpath = program.and_then(|program| {
            Some(folders(
                dynamic(&program)
                    .filter(|it| it.runpath.is_none())?
                    .rpath
                    .as_ref(),
                &program,
            ))
        });
        let variable = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        Self {
            library_path: std::env::split_paths(&variable)
                .filter(|folder| folder.is_absolute())
                .collect(),
            program: rpath.unwrap_or_default(),
            cache: OnceCell::new(),
        }
    }

    /// The system's libraries, by name.
    pub fn cache(&self) -> &[(String, PathBuf)] {
        self.cache.get_or_init(|| {
            let program = ["/sbin/ldconfig", "/usr/sbin/ldconfig"]
                .into_iter()
                .find(|path| disk::is_executable(path.as_ref()))
                .unwrap_or("ldconfig");
            let listing = process::run(
                Command::new(program)
                    .args(["-p", "-C"])
                    .arg(system_path("/etc/ld.so.cache")),
                Duration::from_secs(5),
            );
            let entry = |line: &str| {
                Some((
                    line.split_whitespace().next()?.to_owned(),
                    line.split_once(" => ")
                        .filter(|(tags, _)| tags.contains("64"))?
                        .1
                        .into(),
                ))
            };
            listing
                .map(|listing| listing.stdout.lines().filter_map(entry).collect())
                .unwrap_or_default()
        })
    }

    /// Where `name` is found for a library with these folders of its own.
    pub fn find(
        &self,
        name: &str,
        rpath: &[PathBuf],
        runpath: &[PathBuf],
    ) -> Option<(PathBuf, Way)> {
        let within = |folders: &[PathBuf], way| {
            folders
                .iter()
                .map(|folder| folder.join(name))
                .find(|path| path.is_file())
                .map(|path| (path, way))
        };
        let usual = [
            "/lib64",
            "/usr/lib64",
            "/usr/lib/x86_64-linux-gnu",
            "/usr/lib/aarch64-linux-gnu",
            "/lib",
            "/usr/lib",
        ]
        .map(system_path);
        within(rpath, Way::Own)
            .or_else(|| within(&self.library_path, Way::LibraryPath))
            .or_else(|| within(runpath, Way::Own))
            .or_else(|| {
                self.cache()
                    .iter()
                    .find(|(known, _)| known == name)
                    .map(|(_, path)| (path.clone(), Way::System))
            })
            .or_else(|| within(&usual, Way::System))
    }

    /// Loads `library` into a process that has `loaded`, following the names that `follow` takes. Each is looked for once.
    pub fn load(
        &self,
        library: &Path,
        loaded: &mut BTreeMap<String, Load>,
        follow: &dyn Fn(&str) -> bool,
    ) {
        let mut pending = VecDeque::from([(library.to_owned(), self.program.clone())]);
        while let Some((library, inherited)) = pending.pop_front() {
            let Some(dynamic) = dynamic(&library) else {
                continue;
            };
            let runpath = folders(dynamic.runpath.as_ref(), &library);
            let rpath = [
                folders(
                    dynamic.rpath.as_ref().filter(|_| dynamic.runpath.is_none()),
                    &library,
                ),
                inherited,
            ]
            .concat();
            for name in dynamic
                .needed
                .iter()
                .filter(|name| follow(name) && !name.contains('/'))
            {
                if loaded.get(name).is_none_or(|load| load.found.is_none()) {
                    let found = self.find(
                        name,
                        if dynamic.runpath.is_some() {
                            &[]
                        } else {
                            &rpath
                        },
                        &runpath,
                    );
                    pending.extend(found.iter().map(|(path, _)| (path.clone(), rpath.clone())));
                    loaded.insert(
                        name.clone(),
                        Load {
                            by: library.clone(),
                            found,
                        },
                    );
                }
            }
        }
    }
}
