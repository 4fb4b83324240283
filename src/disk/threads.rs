//! Threads for work on files.
//!
//! Shared machines limit the number of processes, so a thread may fail to start. That is never an
//! error: the work goes on with fewer threads, or on the calling one alone.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use rustix::process::{Resource, getrlimit};

/// More threads than this only queue for the disk.
const MAX_WORKERS: usize = 8;
/// How much of the limit on open files to allow for each thread.
const OPEN_FILES_PER_WORKER: usize = 16;
const STACK_BYTES: usize = 1 << 20;

/// How many threads to keep busy.
pub fn workers() -> usize {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let within_file_limit = match getrlimit(Resource::Nofile).current {
        Some(open_files) => open_files as usize / OPEN_FILES_PER_WORKER,
        None => usize::MAX,
    };
    cores.min(within_file_limit).clamp(1, MAX_WORKERS)
}

/// Starts up to `wanted` threads on `work`, and calls `meanwhile` on this thread with the number
/// that started. Returns its result once all the threads have ended.
pub fn with_workers<T>(
    wanted: usize,
    work: impl Fn() + Sync,
    meanwhile: impl FnOnce(usize) -> T,
) -> T {
    limit_arenas();
    thread::scope(|scope| {
        let mut started = 0;
        while started < wanted {
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            if builder.spawn_scoped(scope, &work).is_err() {
                break;
            }
            started += 1;
        }
        meanwhile(started)
    })
}

/// Maps `items` on several threads, keeping their order.
///
/// No item is started after one has failed. Of several errors, the earliest item's is returned.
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
            let mut results = results.lock().unwrap_or_else(PoisonError::into_inner);
            results.push((index, result));
        }
    };
    // This thread works too.
    let other_threads = workers().min(items.len()).saturating_sub(1);
    with_workers(other_threads, work, |_| work());
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Under `ulimit -v`, makes all threads share one heap. glibc would reserve 64 MiB of address space
/// for each thread's own, and the limit counts that.
pub(super) fn limit_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if getrlimit(Resource::As).current.is_some() {
        // SAFETY: `mallopt` takes the allocator's own lock, and only sets a number.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_the_order_of_their_items() {
        let items: Vec<u32> = (0..1000).collect();
        assert_eq!(in_parallel(&items, |&item| Ok::<_, ()>(item)), Ok(items));
    }

    #[test]
    fn the_error_is_that_of_the_earliest_item_that_failed() {
        let items: Vec<u32> = (0..1000).collect();
        let fail_from_500 = |&item: &u32| if item < 500 { Ok(()) } else { Err(item) };
        assert_eq!(in_parallel(&items, fail_from_500), Err(500));
    }

    #[test]
    fn the_caller_learns_how_many_threads_do_the_work() {
        let ran = AtomicUsize::new(0);
        let work = || {
            ran.fetch_add(1, Ordering::Relaxed);
        };
        let started = with_workers(3, work, |started| started);
        assert_eq!(started, 3);
        assert_eq!(ran.into_inner(), started);
    }
}
