//! The resource limits that this process and its children run under.

use std::fmt;
use std::path::Path;

use rustix::process::{Resource, getrlimit};

use super::system::{read_system_file, system_path};
use crate::settings::variables;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// Version 1 of cgroups writes "no limit" as a number above this.
const CGROUP_UNLIMITED: u64 = 1 << 60;

#[derive(Debug, Clone, Copy, Default)]
pub struct Limits {
    /// In bytes.
    pub memory: Option<Limit>,
    /// In bytes.
    pub address_space: Option<Limit>,
    /// Threads count as processes.
    pub processes: Option<Limit>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limit {
    pub value: u64,
    pub source: LimitSource,
}

/// What set a limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LimitSource {
    SlurmJob,
    Cgroup,
    UlimitAddressSpace,
    UlimitProcesses,
}

impl fmt::Display for LimitSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::SlurmJob => "the Slurm job",
            Self::Cgroup => "a cgroup",
            Self::UlimitAddressSpace => "ulimit -v",
            Self::UlimitProcesses => "ulimit -u",
        })
    }
}

impl Limits {
    pub fn read() -> Self {
        Self {
            memory: lower(
                slurm_memory(),
                cgroup_limit("memory", &["memory.max", "memory.limit_in_bytes"]),
            ),
            address_space: ulimit(Resource::As, LimitSource::UlimitAddressSpace),
            processes: lower(
                ulimit(Resource::Nproc, LimitSource::UlimitProcesses),
                cgroup_limit("pids", &["pids.max"]),
            ),
        }
    }

    /// The bytes that work here may use: what is available, within the limit.
    pub fn usable_memory(&self) -> Option<u64> {
        let limit = self.memory.map(|limit| limit.value);
        [available_memory(), limit].into_iter().flatten().min()
    }
}

/// The first wins a tie: a job's cgroup only enforces what the job asked Slurm for.
fn lower(first: Option<Limit>, second: Option<Limit>) -> Option<Limit> {
    [first, second]
        .into_iter()
        .flatten()
        .min_by_key(|limit| limit.value)
}

fn slurm_memory() -> Option<Limit> {
    Some(Limit {
        value: variables::slurm_memory_mib()?.saturating_mul(MIB),
        source: LimitSource::SlurmJob,
    })
}

fn ulimit(resource: Resource, source: LimitSource) -> Option<Limit> {
    let value = getrlimit(resource).current?;
    Some(Limit { value, source })
}

fn available_memory() -> Option<u64> {
    let meminfo = read_system_file(&system_path("/proc/meminfo"))?;
    let kib = meminfo.lines().find_map(|line| {
        let value = line.strip_prefix("MemAvailable:")?;
        value
            .trim()
            .trim_end_matches("kB")
            .trim()
            .parse::<u64>()
            .ok()
    })?;
    Some(kib.saturating_mul(KIB))
}

fn cgroup_limit(controller: &str, files: &[&str]) -> Option<Limit> {
    let memberships = read_system_file(&system_path("/proc/self/cgroup"))?;
    let root = system_path("/sys/fs/cgroup");
    Some(Limit {
        value: lowest_cgroup_value(&memberships, &root, controller, files)?,
        source: LimitSource::Cgroup,
    })
}

/// The lowest limit in `files`, of this process's cgroup or one above it.
///
/// A line of `memberships` is `7:memory:/slurm/job` in version 1 of cgroups. In version 2 it is
/// `0::/slurm/job`, and holds for every controller.
fn lowest_cgroup_value(
    memberships: &str,
    root: &Path,
    controller: &str,
    files: &[&str],
) -> Option<u64> {
    let mut values = Vec::new();
    for line in memberships.lines() {
        let [_, controllers, path] = line.splitn(3, ':').collect::<Vec<_>>()[..] else {
            continue;
        };
        if !controllers.is_empty() && !controllers.split(',').any(|name| name == controller) {
            continue;
        }
        for group in Path::new(path.trim_start_matches('/')).ancestors() {
            let folder = root.join(controllers).join(group);
            values.extend(
                files
                    .iter()
                    .filter_map(|file| read_number(&folder.join(file))),
            );
        }
    }
    values
        .into_iter()
        .filter(|&value| value < CGROUP_UNLIMITED)
        .min()
}

fn read_number(path: &Path) -> Option<u64> {
    read_system_file(path)?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// The limit on memory for `memberships`, in a cgroup file system with these files.
    fn memory_limit(memberships: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (path, content) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        let names = ["memory.max", "memory.limit_in_bytes"];
        lowest_cgroup_value(memberships, root.path(), "memory", &names)
    }

    #[test]
    fn a_parent_cgroups_limit_holds() {
        let files = [
            ("job/memory.max", "1024\n"),
            ("job/step/memory.max", "max\n"),
        ];
        assert_eq!(memory_limit("0::/job/step\n", &files), Some(1024));
    }

    #[test]
    fn version_1_is_read_from_its_controllers_folder() {
        let files = [
            ("memory/job/memory.limit_in_bytes", "2048"),
            ("cpu/memory.max", "1"),
        ];
        assert_eq!(
            memory_limit("8:cpu:/job\n7:memory:/job\n", &files),
            Some(2048)
        );
    }

    #[test]
    fn version_1s_huge_number_is_no_limit() {
        let files = [("memory/memory.limit_in_bytes", "9223372036854771712")];
        assert_eq!(memory_limit("7:memory:/\n", &files), None);
    }

    #[test]
    fn slurm_is_named_when_its_cgroup_has_the_same_limit() {
        let limit = |source| Some(Limit { value: MIB, source });
        let slurm = limit(LimitSource::SlurmJob);
        assert_eq!(lower(slurm, limit(LimitSource::Cgroup)), slurm);
    }
}
