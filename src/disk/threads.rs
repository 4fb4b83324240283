//! Threads for work on files. Shared machines limit processes, so a thread that cannot start is done without.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::{Resource, getrlimit};

/// How many threads to keep busy. Each holds a few files open, and more than eight only queue for the disk.
pub fn workers() -> usize {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let files = getrlimit(Resource::Nofile)
        .current
        .map_or(usize::MAX, |files| files as usize / 16);
    cores.min(files).clamp(1, 8)
}

/// Starts up to `wanted` threads on `work`, then calls `lead` with the number that started.
pub fn with_workers<T>(wanted: usize, work: impl Fn() + Sync, lead: impl FnOnce(usize) -> T) -> T {
    limit_arenas();
    std::thread::scope(|scope| {
        let start = |_| {
            std::thread::Builder::new()
                .stack_size(1 << 20)
                .spawn_scoped(scope, &work)
                .ok()
        };
        lead((0..wanted).map_while(start).count())
    })
}

/// Maps `items` on several threads, keeping their order. No item is started after one has failed.
pub fn in_parallel<T: Sync, R: Send, E: Send>(
    items: &[T],
    map: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let next = AtomicUsize::new(0);
    let results = Mutex::new(Vec::new());
    let work = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            let result = map(item);
            if result.is_err() {
                next.store(items.len(), Ordering::Relaxed);
            }
            results
                .lock()
                .unwrap_or_else(|poisoned| poisoned.into_inner())
                .push((index, result));
        }
    };
    with_workers(workers().min(items.len()).saturating_sub(1), work, |_| {
        work()
    });
    let mut results = results
        .into_inner()
        .unwrap_or_else(|poisoned| poisoned.into_inner());
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// glibc reserves 64 MiB of address space for each thread's heap, which `ulimit -v` counts.
fn limit_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if getrlimit(Resource::As).current.is_some() {
        // SAFETY: `mallopt` takes the allocator's own lock, and only sets a number.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}
