//! Speeds up a package that tries one build after another.

use super::candidates::{CandidateList, GpuFit};
use super::fetcher::Fetcher;
use super::node::ListName;
use super::priority::Priority;
use super::state::{Interrupt, SolverState};

/// A package that has tried this many builds is probably stuck behind an earlier decision, and is
/// moved ahead of it.
const TRIES_BEFORE_PROMOTION: usize = 5;

/// A package that backtracks prefetches two builds for each that it has tried, up to this many.
const MAX_PREFETCHED_BUILDS: usize = 16;

/// Counts the build at `index`, whose metadata is about to be read.
pub fn record_try(
    fetcher: &Fetcher,
    state: &mut SolverState,
    name: &ListName,
    list: &CandidateList,
    index: u32,
) -> Result<(), Interrupt> {
    let tried = state.tried.entry(name.clone()).or_default();
    if !tried.insert(index) {
        return Ok(());
    }
    let tries = tried.len();
    if tries > 1
        && let Some(allowed) = state.last_allowed.get(name)
    {
        let package_index = &list.at(index).info.build.index;
        let next_builds = list
            .usable(allowed, GpuFit::Required)
            .map(|next| list.at(next))
            .filter(|next| next.info.build.index == *package_index);
        for next in next_builds.take((tries * 2).min(MAX_PREFETCHED_BUILDS)) {
            fetcher.request_metadata(next);
        }
    }
    // Frameworks and their companions keep their order.
    if tries == TRIES_BEFORE_PROMOTION
        && let Priority::Ordinary | Priority::LeadsToFramework = fetcher.priority(&name.package)
    {
        state.order.move_to_front(&name.package);
        return Err(Interrupt::Restart);
    }
    Ok(())
}
