//! Do the resource limits leave CUDA room to start?
//!
//! The thresholds are rules of thumb from public reports, not measurements.

use std::thread;

use crate::doctor::check_context::CheckContext;
use crate::doctor::finding::{Finding, FindingCode, Severity, needs_administrator};
use crate::machine::LimitSource;
use crate::text;

const GIB: u64 = 1 << 30;

// torch was killed as it started CUDA in a job of 1 GB, and ran in one of 4 GB.
const MIN_MEMORY: u64 = 2 * GIB;
const SAFE_MEMORY: u64 = 3 * GIB;

const FATAL_ADDRESS_SPACE: u64 = 32 * GIB;
const SAFE_ADDRESS_SPACE: u64 = 1024 * GIB;

// OpenBLAS and OpenMP each start a thread for every core, in every worker.
const SAFE_THREADS_PER_CORE: u64 = 4;
const MIN_SAFE_THREADS: u64 = 64;

pub fn check(context: &CheckContext) -> Vec<Finding> {
    if !context.uses_cuda() {
        return Vec::new();
    }
    [memory(context), address_space(context), processes(context)]
        .into_iter()
        .flatten()
        .collect()
}

fn memory(context: &CheckContext) -> Option<Finding> {
    let limit = context.limits.memory?;
    let severity = match limit.value {
        ..MIN_MEMORY => Severity::Error,
        MIN_MEMORY..SAFE_MEMORY => Severity::Warning,
        _ => return None,
    };
    let message = format!(
        "{} limits memory to {}, and starting CUDA in a framework can take 2 to 3 GiB",
        limit.source,
        text::size(limit.value)
    );
    let fix = if limit.source == LimitSource::SlurmJob || context.variables.is_in_slurm_job {
        "add --mem=4G or more to srun or sbatch".to_owned()
    } else {
        let otherwise = needs_administrator(
            "Could you raise my memory limit to 4 GiB or more? CUDA cannot start in less.",
        );
        format!("give the container 4 GiB or more; otherwise {otherwise}")
    };
    Some(Finding::new(severity, FindingCode::MemoryLimit, message).with_fix(fix))
}

fn address_space(context: &CheckContext) -> Option<Finding> {
    let limit = context.limits.address_space?;
    let severity = match limit.value {
        ..=FATAL_ADDRESS_SPACE => Severity::Error,
        SAFE_ADDRESS_SPACE.. => return None,
        _ => Severity::Warning,
    };
    let message = format!(
        "{} limits address space to {}. CUDA reserves far more than it uses, \
         and then fails at its start with \"out of memory\"",
        limit.source,
        text::size(limit.value)
    );
    let otherwise = needs_administrator(
        "Could you lift my limit on address space (ulimit -v), and limit memory by cgroup \
         instead? CUDA reserves address space that it never uses.",
    );
    let fix = format!("ulimit -v unlimited\nif that is refused, {otherwise}");
    Some(Finding::new(severity, FindingCode::AddressSpaceLimit, message).with_fix(fix))
}

fn processes(context: &CheckContext) -> Option<Finding> {
    let limit = context.limits.processes?;
    let cores = thread::available_parallelism().map_or(1, usize::from) as u64;
    if limit.value >= (cores * SAFE_THREADS_PER_CORE).max(MIN_SAFE_THREADS) {
        return None;
    }
    let message = format!(
        "{} allows {} processes and threads, \
         and numerical libraries start several for each of the {cores} cores",
        limit.source, limit.value
    );
    let fix = "export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1";
    Some(Finding::warning(FindingCode::ProcessLimit, message).with_fix(fix))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::{Case, codes};
    use crate::machine::Limit;

    fn cgroup(value: u64) -> Option<Limit> {
        Some(Limit {
            value,
            source: LimitSource::Cgroup,
        })
    }

    fn severity(case: &Case) -> Option<Severity> {
        check(&case.context())
            .first()
            .map(|finding| finding.severity)
    }

    #[test]
    fn memory_is_an_error_under_2_gib_and_a_warning_under_3() {
        let severities = [1, 2, 3].map(|gib| {
            let mut case = Case::default();
            case.limits.memory = cgroup(gib * GIB);
            severity(&case)
        });
        assert_eq!(
            severities,
            [Some(Severity::Error), Some(Severity::Warning), None]
        );
    }

    #[test]
    fn address_space_is_an_error_up_to_32_gib_and_a_warning_under_1_tib() {
        let severities = [32, 33, 1024].map(|gib| {
            let mut case = Case::default();
            case.limits.address_space = cgroup(gib * GIB);
            severity(&case)
        });
        assert_eq!(
            severities,
            [Some(Severity::Error), Some(Severity::Warning), None]
        );
    }

    #[test]
    fn a_cgroups_memory_limit_in_a_slurm_job_is_raised_through_slurm() {
        let mut case = Case::default();
        case.limits.memory = cgroup(GIB);
        case.variables.is_in_slurm_job = true;
        assert_eq!(
            check(&case.context())[0].fix,
            "add --mem=4G or more to srun or sbatch"
        );
    }

    #[test]
    fn fewer_than_64_threads_are_too_few_on_any_machine() {
        let mut case = Case::default();
        case.limits.processes = cgroup(63);
        assert_eq!(codes(&check(&case.context())), [FindingCode::ProcessLimit]);
    }
}
