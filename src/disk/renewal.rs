//! Keeps the times of files fresh in the background, to show other hosts that this process lives.
//!
//! A thread does it. Where threads are scarce a timer's signal does, which is the second choice
//! since some network file systems fail the call that a signal interrupts.

use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use rustix::process::{Resource, getrlimit};

use super::modified::touch_path;
use super::threads::limit_arenas;

pub const RENEWAL_INTERVAL: Duration = Duration::from_secs(2);
/// Under a lower `ulimit -u`, a thread might take the place that Python or git needs.
const PROCESSES_TO_SPARE_ONE: u64 = 64;
const STACK_BYTES: usize = 128 << 10;

/// C strings, since a signal's handler may not allocate.
static PATHS: Mutex<Vec<CString>> = Mutex::new(Vec::new());
static DRIVER: LazyLock<Driver> = LazyLock::new(Driver::start);

/// Renews one file until it is dropped.
pub struct Renewal(CString);

impl Renewal {
    pub fn start(path: &Path) -> io::Result<Self> {
        let path = CString::new(path.as_os_str().as_bytes())?;
        let mut paths = paths();
        if *DRIVER == Driver::Timer && paths.is_empty() {
            set_timer(RENEWAL_INTERVAL);
        }
        paths.push(path.clone());
        Ok(Self(path))
    }
}

impl Drop for Renewal {
    fn drop(&mut self) {
        let mut paths = paths();
        if let Some(index) = paths.iter().position(|path| *path == self.0) {
            paths.swap_remove(index);
        }
        // A timer survives `exec`, and its signal would end the program that `gpuenv run` starts.
        if *DRIVER == Driver::Timer && paths.is_empty() {
            set_timer(Duration::ZERO);
        }
    }
}

#[derive(PartialEq, Eq)]
enum Driver {
    Thread,
    Timer,
    /// Leases will lapse, which their holders' checks notice.
    Nothing,
}

impl Driver {
    fn start() -> Self {
        let limit = getrlimit(Resource::Nproc).current;
        if limit.is_none_or(|limit| limit >= PROCESSES_TO_SPARE_ONE) && start_thread().is_ok() {
            return Self::Thread;
        }
        // SAFETY: the handler waits for no lock, allocates nothing, and calls only `utimensat`.
        match unsafe { signal_hook::low_level::register(libc::SIGALRM, renew_unless_locked) } {
            Ok(_) => Self::Timer,
            Err(_) => Self::Nothing,
        }
    }
}

fn paths() -> MutexGuard<'static, Vec<CString>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn start_thread() -> io::Result<()> {
    limit_arenas();
    let builder = thread::Builder::new().stack_size(STACK_BYTES);
    builder.spawn(|| {
        loop {
            thread::sleep(RENEWAL_INTERVAL);
            // A copy, so that a slow file system holds up nobody else.
            let paths = paths().clone();
            renew(&paths);
        }
    })?;
    Ok(())
}

/// The signal may have interrupted the lock's holder. The next one makes up for it.
fn renew_unless_locked() {
    if let Ok(paths) = PATHS.try_lock() {
        renew(&paths);
    }
}

fn renew(paths: &[CString]) {
    for path in paths {
        touch_path(path.as_c_str());
    }
}

/// Has `SIGALRM` sent at this interval. Zero stops it.
fn set_timer(interval: Duration) {
    let interval = libc::timeval {
        tv_sec: interval.as_secs() as _,
        tv_usec: 0,
    };
    let timer = libc::itimerval {
        it_interval: interval,
        it_value: interval,
    };
    // SAFETY: the first pointer is valid for the call, and the second may be null.
    unsafe { libc::setitimer(libc::ITIMER_REAL, &timer, std::ptr::null_mut()) };
}
