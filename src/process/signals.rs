//! Puts off the signals that end gpuenv while it has children, until those have been ended.

use std::sync::Once;
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering};

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, c_int};
use signal_hook::low_level;

const ENDING_SIGNALS: [c_int; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
/// A shell reports the death by a signal as this plus the signal's number.
const SIGNAL_EXIT_BASE: c_int = 128;

static DEFERRALS: AtomicUsize = AtomicUsize::new(0);
/// Zero until a signal has come.
static RECEIVED: AtomicI32 = AtomicI32::new(0);

/// While one of these exists, a signal is only recorded, and its holder must look at [`received`].
pub struct Deferral(());

impl Deferral {
    pub fn start() -> Self {
        static HANDLERS: Once = Once::new();
        HANDLERS.call_once(install_handlers);
        DEFERRALS.fetch_add(1, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        if DEFERRALS.fetch_sub(1, Ordering::SeqCst) == 1
            && let Some(signal) = received()
        {
            die_of(signal);
        }
    }
}

pub fn received() -> Option<c_int> {
    let signal = RECEIVED.load(Ordering::SeqCst);
    (signal != 0).then_some(signal)
}

/// Ends this process as the signal would have, so that a shell's loop stops too.
pub fn die_of(signal: c_int) -> ! {
    // A container's first process cannot be killed by a signal of its own.
    if !rustix::process::getpid().is_init() {
        let _ = low_level::emulate_default_handler(signal);
    }
    low_level::exit(SIGNAL_EXIT_BASE + signal)
}

fn install_handlers() {
    for signal in ENDING_SIGNALS {
        // What `nohup` has had ignored stays so, for the command that `gpuenv run` starts too.
        if !is_ignored(signal) {
            // SAFETY: the handler only uses atomics and functions that are made for handlers.
            let _ = unsafe { low_level::register(signal, move || record_or_die(signal)) };
        }
    }
}

fn record_or_die(signal: c_int) {
    RECEIVED.store(signal, Ordering::SeqCst);
    if DEFERRALS.load(Ordering::SeqCst) == 0 {
        die_of(signal);
    }
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
