//! One native library: what it links, and what GPU code it holds.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::path::Path;

use super::elf::{Elf, ReadAt};
use super::errors::ElfError;
use super::fatbin::{self, CodeKind, Fatbin, FatbinEntry};
use super::library_names::named_libraries;
use super::main_code::main_code;
use crate::model::{Glibc, Library, Rules};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Binary {
    pub path: String,
    /// The libraries that it links, as `DT_NEEDED` names them.
    pub needed: Vec<String>,
    /// The libraries that its constants name, which it may open. `None` in a list that was saved
    /// without them.
    pub named: Option<Vec<String>>,
    pub glibc: Option<Glibc>,
    /// Its main GPU code. `None` without kernels.
    pub main: Option<Library>,
    /// How many fatbin entries it has of each kind, by the names that `cuobjdump` uses: `sm_90a`,
    /// `compute_120`.
    pub entries: BTreeMap<String, u32>,
    /// Why it could not be read. Nothing else is known then.
    pub unreadable: Option<String>,
}

impl Binary {
    /// `None` for a file that is no ELF file.
    pub fn read(path: &str, source: &dyn ReadAt, size: u64) -> Option<Self> {
        let outcome = match Elf::open(source, size) {
            Ok(None) => return None,
            Ok(Some(elf)) => Self::from_elf(path, &elf),
            Err(error) => Err(error),
        };
        Some(outcome.unwrap_or_else(|error| Self::unreadable(path, error)))
    }

    /// Reads the library at `location`, which its package knows as `path`.
    pub fn read_file(path: &str, location: &Path) -> Option<Self> {
        let outcome = File::open(location).and_then(|file| {
            let size = file.metadata()?.len();
            Ok(Self::read(path, &file, size))
        });
        outcome.unwrap_or_else(|error| Some(Self::unreadable(path, error)))
    }

    pub(super) fn unreadable(path: &str, cause: impl Display) -> Self {
        Self {
            path: path.to_owned(),
            unreadable: Some(cause.to_string()),
            ..Self::default()
        }
    }

    fn from_elf(path: &str, elf: &Elf) -> Result<Self, ElfError> {
        let fatbins = fatbin::read_all(elf)?;
        let main = main_code(elf, &fatbins).map(|code| Library {
            name: path.to_owned(),
            code,
            bytes: Some(fatbins.iter().map(|fatbin| fatbin.size).sum()),
            glibc: None,
        });
        Ok(Self {
            path: path.to_owned(),
            needed: elf.dynamic()?.needed,
            named: Some(named_libraries(elf)?),
            glibc: elf.glibc()?,
            main,
            entries: count_entries(&fatbins),
            unreadable: None,
        })
    }

    /// Fills in what a list that 0.1.0 saved lacks, from the file at `location`.
    pub fn complete(&mut self, location: &Path) {
        if self.named.is_none() && self.unreadable.is_none() {
            let fresh = Self::read_file(&self.path, location);
            self.named = fresh.and_then(|fresh| fresh.named);
        }
    }

    pub fn named(&self) -> &[String] {
        self.named.as_deref().unwrap_or_default()
    }

    pub fn links_framework(&self, rules: &Rules) -> bool {
        self.needed
            .iter()
            .any(|name| rules.is_framework_library(name))
    }

    /// By its name, so a module that is called just `_C.so` is missed.
    pub fn is_python_module(&self) -> bool {
        self.file_name().contains(".cpython-") || self.path.ends_with(".abi3.so")
    }

    pub fn file_name(&self) -> &str {
        file_name(&self.path)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

fn count_entries(fatbins: &[Fatbin]) -> BTreeMap<String, u32> {
    let mut counts = BTreeMap::new();
    let entries = fatbins.iter().flat_map(|fatbin| &fatbin.entries);
    for name in entries.filter_map(cuobjdump_name) {
        *counts.entry(name).or_default() += 1;
    }
    counts
}

fn cuobjdump_name(entry: &FatbinEntry) -> Option<String> {
    let prefix = match entry.kind {
        CodeKind::Cubin => "sm",
        CodeKind::Ptx(_) => "compute",
        CodeKind::Other => return None,
    };
    let arch = entry.arch?.to_string().replace('.', "");
    Some(format!("{prefix}_{arch}"))
}
