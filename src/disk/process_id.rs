//! Names a process so that another one on the same file system can tell whether it still runs.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, getpid, test_kill_process};
use sha2::{Digest, Sha256};

use super::modified::is_missing_or_older;
use super::{children, file_name};

const HOST_ID_BYTES: usize = 4;

/// Written `HOST-PID-STARTED`. Leases and temporary names hold that text, so it must not change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProcessId {
    /// Where `pid` has its meaning: a host, or a container on one.
    host: String,
    pid: i32,
    /// The start time, which tells it from a later process with the same id. It survives `exec`.
    started: u64,
}

impl ProcessId {
    pub fn current() -> &'static Self {
        static CURRENT: LazyLock<ProcessId> = LazyLock::new(ProcessId::detect);
        &CURRENT
    }

    fn detect() -> Self {
        let namespace = std::fs::read_link("/proc/self/ns/pid").unwrap_or_default();
        let pid = getpid().as_raw_nonzero().get();
        Self {
            host: host_id(rustix::system::uname().nodename().to_bytes(), &namespace),
            pid,
            started: ProcStat::read(pid).map_or(0, |stat| stat.started),
        }
    }

    /// `None` if /proc does not list it.
    pub fn of(pid: Pid) -> Option<Self> {
        Some(ProcStat::read(pid.as_raw_pid())?.id())
    }

    /// Whether it still runs. `None` if it is on another host, where that cannot be asked.
    pub fn is_alive(&self) -> Option<bool> {
        if self.host != Self::current().host {
            return None;
        }
        Some(match ProcStat::read(self.pid) {
            Some(stat) => !stat.is_zombie && stat.started == self.started,
            // /proc may hide other users' processes.
            None => pid_exists(self.pid),
        })
    }

    /// Is it dead? A process on another host is taken to be, once `its_file` is missing or has not
    /// changed for `timeout`. If that file cannot be examined, it is not.
    pub fn is_gone(&self, its_file: &Path, timeout: Duration) -> bool {
        match self.is_alive() {
            Some(is_alive) => !is_alive,
            None => is_missing_or_older(its_file, timeout),
        }
    }

    /// Its id, unless it has ended, and another process may have that id.
    pub fn running_pid(&self) -> Option<Pid> {
        Pid::from_raw(self.pid).filter(|_| self.is_alive() == Some(true))
    }

    /// These processes, the members of the groups that they lead, and the descendants of them all.
    pub fn families(heads: &[Pid]) -> Vec<Self> {
        let mut others: Vec<ProcStat> = children(Path::new("/proc"))
            .iter()
            .filter_map(|path| ProcStat::read(file_name(path).parse().ok()?))
            .collect();
        let mut members = Vec::new();
        let mut unvisited: Vec<i32> = heads.iter().map(|pid| pid.as_raw_pid()).collect();
        while let Some(pid) = unvisited.pop() {
            let is_kin = |stat: &mut ProcStat| [stat.pid, stat.parent, stat.group].contains(&pid);
            for stat in others.extract_if(.., is_kin) {
                unvisited.push(stat.pid);
                members.push(stat.id());
            }
        }
        members
    }
}

impl fmt::Display for ProcessId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}", self.host, self.pid, self.started)
    }
}

impl FromStr for ProcessId {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let fields: Vec<_> = text.split('-').collect();
        let [host, pid, started] = fields[..] else {
            return Err(());
        };
        match (pid.parse::<i32>(), started.parse()) {
            (Ok(pid @ 1..), Ok(started)) => Ok(Self {
                host: host.to_owned(),
                pid,
                started,
            }),
            _ => Err(()),
        }
    }
}

/// A short hash of `"HOSTNAME" NAMESPACE`. Every release of gpuenv must get the same for one host.
fn host_id(hostname: &[u8], pid_namespace: &Path) -> String {
    let text = format!(
        "\"{}\" {}",
        hostname.escape_ascii(),
        pid_namespace.display()
    );
    hex::encode(&Sha256::digest(text)[..HOST_ID_BYTES])
}

fn pid_exists(pid: i32) -> bool {
    Pid::from_raw(pid).is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
}

/// What `/proc/PID/stat` says of a process.
struct ProcStat {
    pid: i32,
    parent: i32,
    group: i32,
    is_zombie: bool,
    started: u64,
}

impl ProcStat {
    /// The process group is field 5 in proc(5), and the start time is field 22.
    const FIELDS_BETWEEN_GROUP_AND_START: usize = 16;

    fn read(pid: i32) -> Option<Self> {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        // The state follows the program's name, which is in parentheses and may hold anything.
        let (_, after_name) = stat.rsplit_once(") ")?;
        let mut fields = after_name.split(' ');
        let state = fields.next()?.chars().next()?;
        let parent = fields.next()?.parse().ok()?;
        let group = fields.next()?.parse().ok()?;
        let started = fields.nth(Self::FIELDS_BETWEEN_GROUP_AND_START)?;
        Some(Self {
            pid,
            parent,
            group,
            is_zombie: state == 'Z',
            started: started.parse().ok()?,
        })
    }

    fn id(&self) -> ProcessId {
        ProcessId {
            host: ProcessId::current().host.clone(),
            pid: self.pid,
            started: self.started,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_keeps_its_id() {
        let id = host_id(b"node-01.cluster", Path::new("pid:[4026531836]"));
        assert_eq!(id, "ea6a7a71");
    }

    #[test]
    fn a_process_keeps_its_text() {
        let process = ProcessId {
            host: "0a1b2c3d".to_owned(),
            pid: 12,
            started: 34,
        };
        assert_eq!(process.to_string(), "0a1b2c3d-12-34");
        assert_eq!("0a1b2c3d-12-34".parse(), Ok(process));
    }

    #[test]
    fn this_process_is_alive() {
        assert_eq!(ProcessId::current().is_alive(), Some(true));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn an_earlier_process_with_the_same_pid_is_dead() {
        let mut earlier = ProcessId::current().clone();
        earlier.started -= 1;
        assert_eq!(earlier.is_alive(), Some(false));
    }

    #[test]
    fn nothing_is_known_of_a_process_on_another_host() {
        let process: ProcessId = "elsewhere-1-0".parse().unwrap();
        assert_eq!(process.is_alive(), None);
    }
}
