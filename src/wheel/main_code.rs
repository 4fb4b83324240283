//! Which of a library's fatbins say what GPUs it runs on.
//!
//! The union of their architectures overstates that, since NVIDIA's static libraries bring their
//! own, and the intersection is empty. So the fatbins are grouped by their architectures. Groups
//! for a single GPU generation are specialisations that are picked at run time, and count only if
//! there are no others. Of the rest, the group with the most bytes is the main code.
//!
//! A few files of templates can outweigh all the rest, as vllm's Marlin kernels do. Such a family
//! gives itself away where it is compiled once more, for an older generation alone.

use std::collections::BTreeMap;

use super::cubin;
use super::elf::Elf;
use super::fatbin::{Fatbin, FatbinEntry};
use crate::cuda::{ArchSet, GpuCode};

/// A group with more fatbins than this is no single family of kernels. A framework has hundreds.
const MAX_FAMILY_FATBINS: usize = 32;

type Groups<'a> = BTreeMap<Architectures, Vec<&'a Fatbin>>;

/// What one fatbin was compiled for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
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

    /// Does its machine code run on every GPU that `other` has machine code for?
    fn covers(&self, other: &Self) -> bool {
        let serves = |gpu| self.sass.iter().any(|arch| arch.runs_on(gpu));
        other.sass.iter().all(|arch| serves(arch.capability))
    }
}

/// `None` for a library without kernels.
pub fn main_code(elf: &Elf, fatbins: &[Fatbin]) -> Option<GpuCode> {
    let mut groups: Groups = BTreeMap::new();
    for fatbin in fatbins {
        if has_kernels(elf, fatbin) {
            groups
                .entry(Architectures::of(fatbin))
                .or_default()
                .push(fatbin);
        }
    }
    let (heaviest, _) = groups
        .iter()
        .max_by_key(|(architectures, group)| (architectures.spans_generations(), bytes(group)))?;
    let architectures = general_beside(heaviest, &groups)
        .unwrap_or(heaviest)
        .clone();
    let main_group = groups.remove(&architectures)?;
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

/// If `family` is just one family of kernels, the heaviest group that serves its GPUs and those of
/// its counterpart.
fn general_beside<'g>(family: &Architectures, groups: &'g Groups) -> Option<&'g Architectures> {
    let count = groups.get(family)?.len();
    if count > MAX_FAMILY_FATBINS || !family.spans_generations() {
        return None;
    }
    // The same files once more. The newer GPUs may have a second set, for other types of data.
    let (counterpart, _) = groups.iter().find(|(other, group)| {
        !other.spans_generations()
            && !other.sass.is_empty()
            && other.sass.newest() < family.sass.oldest()
            && group.len() > 1
            && (count == group.len() || count == 2 * group.len())
    })?;
    let (general, _) = groups
        .iter()
        .filter(|(other, _)| other.covers(family) && other.covers(counterpart))
        .max_by_key(|(_, group)| bytes(group))?;
    Some(general)
}

fn bytes(group: &[&Fatbin]) -> u64 {
    group.iter().map(|fatbin| fatbin.size).sum()
}

fn has_kernels(elf: &Elf, fatbin: &Fatbin) -> bool {
    fatbin
        .sample()
        .is_some_and(|sample| !cubin::is_empty(elf, sample))
}
