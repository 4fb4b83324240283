//! Which of a library's fatbins say what GPUs it runs on.
//!
//! The union of their architectures overstates that, since NVIDIA's static libraries bring their
//! own, and the intersection is empty. So the fatbins are grouped by their architectures. Groups
//! for a single GPU generation are specialisations that are picked at run time, and count only if
//! there are no others. Of the rest, the group with the most bytes is the main code.

use std::collections::BTreeMap;

use super::cubin;
use super::elf::Elf;
use super::fatbin::{Fatbin, FatbinEntry};
use crate::cuda::{ArchSet, GpuCode};

/// What one fatbin was compiled for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Architectures {
    sass: ArchSet,
    ptx: ArchSet,
}

impl Architectures {
    fn of(fatbin: &Fatbin) -> Self {
        let archs_where = |is_wanted: fn(&FatbinEntry) -> bool| {
            let entries = fatbin.entries.iter().filter(|entry| is_wanted(entry));
            entries.filter_map(|entry| entry.arch).collect()
        };
        Self {
            sass: archs_where(FatbinEntry::is_cubin),
            ptx: archs_where(FatbinEntry::is_ptx),
        }
    }

    fn spans_generations(&self) -> bool {
        let all: ArchSet = self.sass.iter().chain(self.ptx.iter()).collect();
        all.oldest().map(|oldest| oldest.major) != all.newest().map(|newest| newest.major)
    }
}

/// `None` for a library without kernels.
pub fn main_code(elf: &Elf, fatbins: &[Fatbin]) -> Option<GpuCode> {
    let mut groups: BTreeMap<Architectures, Vec<&Fatbin>> = BTreeMap::new();
    for fatbin in fatbins {
        if has_kernels(elf, fatbin) {
            groups
                .entry(Architectures::of(fatbin))
                .or_default()
                .push(fatbin);
        }
    }
    let (architectures, main_group) = groups.into_iter().max_by_key(|(architectures, group)| {
        let bytes: u64 = group.iter().map(|fatbin| fatbin.size).sum();
        (architectures.spans_generations(), bytes)
    })?;
    let ptx_version = main_group
        .iter()
        .flat_map(|fatbin| &fatbin.entries)
        .filter_map(FatbinEntry::ptx_version)
        .max();
    // The main code's own compiler, or else that of any fatbin.
    let compiler = main_group
        .into_iter()
        .chain(fatbins)
        .find_map(|fatbin| cubin::toolkit(elf, fatbin.sample()?));
    Some(GpuCode {
        toolkit: compiler.or(ptx_version.map(|version| version.toolkit())),
        sass: architectures.sass,
        ptx: architectures.ptx,
        ptx_version,
    })
}

fn has_kernels(elf: &Elf, fatbin: &Fatbin) -> bool {
    fatbin
        .sample()
        .is_some_and(|sample| !cubin::is_empty(elf, sample))
}
