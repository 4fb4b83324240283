use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use sha2::Digest;

/// A process, named so that another one on the same file system can tell whether it still lives.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProcessId {
    /// The space in which `pid` means something: a host, or a container on one.
    host: String,
    pid: i32,
    /// Tells it from a later process with the same id. It survives `exec`.
    started: u64,
}

impl ProcessId {
    pub fn current() -> &'static Self {
        static ME: LazyLock<ProcessId> = LazyLock::new(|| {
            let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
            let host = format!(
                "{:?} {}",
                rustix::system::uname().nodename(),
                namespace.display()
            );
            let pid = rustix::process::getpid().as_raw_nonzero().get();
            let started = status(pid).map_or(0, |(_, started)| started);
            ProcessId {
                host: hex::encode(&sha2::Sha256::digest(host)[..4]),
                pid,
                started,
            }
        });
        &ME
    }

    /// Whether it lives. `None` when it is on another host, where nobody can ask.
    pub fn is_alive(&self) -> Option<bool> {
        (self.host == Self::current().host).then(|| match status(self.pid) {
            Some((state, started)) => state != 'Z' && started == self.started,
            // /proc may hide other users' processes.
            None => rustix::process::Pid::from_raw(self.pid).is_some_and(|pid| {
                rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH)
            }),
        })
    }

    /// Is it dead? On another host, it is taken to be once `trace` has not changed for `patience`.
    pub fn is_gone(&self, trace: &Path, patience: Duration) -> bool {
        self.is_alive().map_or_else(
            || super::age(trace).is_none_or(|age| age > patience),
            |alive| !alive,
        )
    }
}

/// A process's state and start time.
fn status(pid: i32) -> Option<(char, u64)> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    Some((
        fields.next()?.chars().next()?,
        fields.nth(18)?.parse().ok()?,
    ))
}

impl fmt::Display for ProcessId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}", self.host, self.pid, self.started)
    }
}

impl FromStr for ProcessId {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let [host, pid, started] = text.split('-').collect::<Vec<_>>()[..] else {
            return Err(());
        };
        let pid = pid.parse().ok().filter(|&pid| pid > 0).ok_or(())?;
        Ok(Self {
            host: host.to_owned(),
            pid,
            started: started.parse().map_err(drop)?,
        })
    }
}
