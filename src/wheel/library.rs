//! One native library: what it links, and its main code.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::elf::{Flaw, ReadAt};
use super::fatbin::{self, Fatbin, Kind};
use super::{Elf, cubin};
use crate::cuda::{ArchSet, GpuCode};
use crate::model::{Glibc, Library};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Binary {
    pub path: String,
    pub needed: Vec<String>,
    pub glibc: Option<Glibc>,
    /// `None` without kernels.
    pub main: Option<Library>,
    /// How many fatbin entries it has of each kind, by the names that `cuobjdump` uses: `sm_90a`, `compute_120`.
    pub entries: BTreeMap<String, u32>,
    /// Why it could not be read. Nothing else is known then.
    pub unreadable: Option<String>,
}

impl Binary {
    /// `None` for a file that is no ELF file.
    pub fn read(path: &str, source: &dyn ReadAt, size: u64) -> Option<Self> {
        let read = Elf::open(source, size)
            .transpose()?
            .and_then(|elf| Self::of(path, &elf));
        Some(read.unwrap_or_else(|flaw| Self::unreadable(path, flaw)))
    }

    pub fn read_file(path: &str, file: &std::path::Path) -> Option<Self> {
        match std::fs::File::open(file).and_then(|file| Ok((file.metadata()?.len(), file))) {
            Ok((size, file)) => Self::read(path, &file, size),
            Err(error) => Some(Self::unreadable(path, &error.to_string())),
        }
    }

    pub(super) fn unreadable(path: &str, cause: &str) -> Self {
        Self {
            path: path.to_owned(),
            unreadable: Some(cause.to_owned()),
            ..Self::default()
        }
    }

    fn of(path: &str, elf: &Elf) -> Result<Self, Flaw> {
        let fatbins = fatbin::read(elf)?;
        let mut entries = BTreeMap::new();
        for entry in fatbins.iter().flat_map(|fatbin| &fatbin.entries) {
            let (prefix, Some(arch)) = (
                if entry.kind == Kind::Cubin {
                    "sm"
                } else {
                    "compute"
                },
                entry.arch,
            ) else {
                continue;
            };
            if entry.kind != Kind::Other {
                *entries
                    .entry(format!("{prefix}_{}", arch.to_string().replace('.', "")))
                    .or_default() += 1;
            }
        }
        let bytes = Some(fatbins.iter().map(|fatbin| fatbin.size).sum());
        let main = main_code(elf, &fatbins).map(|code| Library {
            name: path.to_owned(),
            code,
            bytes,
        });
        Ok(Self {
            path: path.to_owned(),
            needed: elf.dynamic()?.needed,
            glibc: elf.glibc()?,
            main,
            entries,
            unreadable: None,
        })
    }

    pub fn file_name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

/// The union of a library's architectures overstates it, since NVIDIA's static libraries bring their own, and the
/// intersection is empty. So: group the fatbins by their targets, set aside the groups for a single GPU generation
/// (specialisations, picked at run time) unless there are no others, and take the group with the most bytes.
fn main_code(elf: &Elf, fatbins: &[Fatbin]) -> Option<GpuCode> {
    let mut groups: BTreeMap<(ArchSet, ArchSet), Vec<&Fatbin>> = BTreeMap::new();
    let with_kernels = || {
        fatbins.iter().filter(|fatbin| {
            fatbin
                .sample()
                .is_some_and(|sample| !cubin::is_empty(elf, sample))
        })
    };
    for fatbin in with_kernels() {
        let archs = |wanted: fn(Kind) -> bool| {
            fatbin
                .entries
                .iter()
                .filter(|entry| wanted(entry.kind))
                .filter_map(|entry| entry.arch)
                .collect()
        };
        groups
            .entry((
                archs(|kind| kind == Kind::Cubin),
                archs(|kind| matches!(kind, Kind::Ptx(_))),
            ))
            .or_default()
            .push(fatbin);
    }
    let ((sass, ptx), main) = groups.into_iter().max_by_key(|((sass, ptx), group)| {
        let all: ArchSet = sass.iter().chain(ptx.iter()).collect();
        let is_general =
            all.oldest().map(|oldest| oldest.major) != all.newest().map(|newest| newest.major);
        (
            is_general,
            group.iter().map(|fatbin| fatbin.size).sum::<u64>(),
        )
    })?;
    let versions = main
        .iter()
        .flat_map(|fatbin| &fatbin.entries)
        .filter_map(|entry| match entry.kind {
            Kind::Ptx(version) => Some(version),
            _ => None,
        });
    let ptx_version = versions.max();
    let compiler = |fatbin: &Fatbin| cubin::toolkit(elf, fatbin.sample()?);
    let toolkit = main
        .iter()
        .copied()
        .find_map(compiler)
        .or_else(|| fatbins.iter().find_map(compiler));
    Some(GpuCode {
        toolkit: toolkit.or(ptx_version.map(|version| version.toolkit())),
        sass,
        ptx,
        ptx_version,
    })
}
