//! Speeds up a package that tries one build after another.

use pubgrub::VersionSet;

use super::candidates::{CandidateList, GpuFit};
use super::edge::Dependencies;
use super::fetcher::Fetcher;
use super::list_name::ListName;
use super::node::Node;
use super::priority::Priority;
use super::state::{Interrupt, SolverState, Tries};

/// A package that has tried this many builds is probably stuck behind an earlier decision, and is
/// moved ahead of it. Builds that no solution can have do not count, since no order helps those.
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
    let tries = state.tries.entry(name.clone()).or_default();
    if !tries.builds.insert(index) {
        return Ok(());
    }
    prefetch_next_builds(fetcher, tries, list, index);
    if !tries.is_promoted {
        tries.hopeful.push(index);
        if let Some(possible) = fetcher.lists.possible(name) {
            tries.hopeful.retain(|index| possible.contains(index));
        }
        tries.is_promoted = tries.hopeful.len() == TRIES_BEFORE_PROMOTION;
        // Frameworks and their companions keep their order.
        if tries.is_promoted
            && let Priority::Ordinary | Priority::LeadsToFramework = fetcher.priority(&name.package)
        {
            state.order.move_to_front(&name.package);
            state.order_has_changed = true;
        }
    }
    // In a large project, several packages thus share one restart.
    if state.order_has_changed && state.effort.can_restart() {
        return Err(Interrupt::Reordered);
    }
    Ok(())
}

/// Takes a try out of the count, if its dependencies show that no solution can have the build.
pub fn discount_if_hopeless(
    fetcher: &Fetcher,
    state: &mut SolverState,
    node: &Node,
    index: u32,
    dependencies: &Dependencies,
) {
    if let Some(tries) = node.name().and_then(|name| state.tries.get_mut(name))
        && is_hopeless(fetcher, dependencies)
    {
        tries.hopeful.retain(|&other| other != index);
    }
}

fn is_hopeless(fetcher: &Fetcher, dependencies: &Dependencies) -> bool {
    let Dependencies::Available(edges) = dependencies else {
        return true;
    };
    dependencies.contradiction().is_some()
        || edges.iter().any(|edge| {
            let possible = edge.to.name().and_then(|name| fetcher.lists.possible(name));
            edge.allowed.is_empty()
                || possible.is_some_and(|possible| possible.is_disjoint(&edge.allowed))
        })
}

fn prefetch_next_builds(fetcher: &Fetcher, tries: &mut Tries, list: &CandidateList, index: u32) {
    let count = tries.builds.len();
    if count == 1 {
        return;
    }
    let package_index = &list.at(index).info.build.index;
    let next_builds = list
        .usable(&tries.last_allowed, GpuFit::Required)
        .filter(|&next| list.at(next).info.build.index == *package_index);
    for next in next_builds.take((count * 2).min(MAX_PREFETCHED_BUILDS)) {
        if tries.prefetched.insert(next) {
            fetcher.request_metadata(list.at(next));
        }
    }
}
