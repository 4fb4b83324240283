//! The limits that this process and its children run under.

use rustix::process::{Resource, getrlimit};

use super::{read, system_path};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Limit {
    pub value: u64,
    /// Who set it.
    pub by: &'static str,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Limits {
    pub memory: Option<Limit>,
    pub address_space: Option<Limit>,
    pub processes: Option<Limit>,
}

impl Limits {
    pub const SLURM: &str = "the Slurm job";

    pub fn read() -> Self {
        let number = |name: &str| {
            std::env::var(name)
                .ok()?
                .parse::<u64>()
                .ok()
                .filter(|&number| number > 0)
        };
        let by_cpu = || {
            number("SLURM_MEM_PER_CPU")?.checked_mul(
                number("SLURM_CPUS_ON_NODE")
                    .or(number("SLURM_CPUS_PER_TASK"))
                    .unwrap_or(1),
            )
        };
        let slurm = number("SLURM_MEM_PER_NODE")
            .or_else(by_cpu)
            .map(|mib| Limit {
                value: mib.saturating_mul(1 << 20),
                by: Self::SLURM,
            });
        let rlimit = |resource, by| getrlimit(resource).current.map(|value| Limit { value, by });
        let least = |limits: [Option<Limit>; 2]| {
            limits.into_iter().flatten().min_by_key(|limit| limit.value)
        };
        Self {
            memory: least([
                slurm,
                cgroup("memory", &["memory.max", "memory.limit_in_bytes"]),
            ]),
            address_space: rlimit(Resource::As, "ulimit -v"),
            processes: least([
                rlimit(Resource::Nproc, "ulimit -u"),
                cgroup("pids", &["pids.max"]),
            ]),
        }
    }

    /// The memory that work here may use.
    pub fn usable_memory(&self) -> Option<u64> {
        let info = read(&system_path("/proc/meminfo")).unwrap_or_default();
        let available = info.lines().find_map(|line| {
            line.strip_prefix("MemAvailable:")?
                .trim()
                .trim_end_matches("kB")
                .trim()
                .parse::<u64>()
                .ok()
        });
        available
            .map(|kib| kib << 10)
            .into_iter()
            .chain(self.memory.map(|limit| limit.value))
            .min()
    }
}

/// The lowest limit on this process's cgroup or one above it, in version 1 or 2.
fn cgroup(controller: &str, files: &[&str]) -> Option<Limit> {
    let mut values = Vec::new();
    for line in read(&system_path("/proc/self/cgroup"))?.lines() {
        let [_, controllers, path] = line.splitn(3, ':').collect::<Vec<_>>()[..] else {
            continue;
        };
        if controllers.is_empty() || controllers.split(',').any(|name| name == controller) {
            let root = system_path("/sys/fs/cgroup").join(controllers);
            let folders = std::path::Path::new(path.trim_start_matches('/'))
                .ancestors()
                .map(|group| root.join(group));
            values.extend(folders.flat_map(|folder| {
                files
                    .iter()
                    .filter_map(move |file| read(&folder.join(file))?.trim().parse::<u64>().ok())
            }));
        }
    }
    // Version 1 writes "no limit" as a huge number.
    values
        .into_iter()
        .filter(|&value| value < 1 << 60)
        .min()
        .map(|value| Limit {
            value,
            by: "a cgroup",
        })
}
