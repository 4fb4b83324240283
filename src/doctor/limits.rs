//! Do the limits leave CUDA room to start? The thresholds are rules of thumb from public reports, not measurements.

use super::{CheckContext, Finding, Severity, ask_administrator};
use crate::machine::Limits;
use crate::text;

const GIB: u64 = 1 << 30;

pub fn check(patient: &CheckContext) -> Vec<Finding> {
    let (limits, mut findings) = (patient.limits, Vec::new());
    if !patient.uses_cuda() {
        return findings;
    }
    let severity = |is_grave| {
        if is_grave {
            Severity::Error
        } else {
            Severity::Warning
        }
    };
    // torch was killed as it started CUDA in a job of 1 GB, and ran in one of 4 GB.
    if let Some(limit) = limits.memory.filter(|limit| limit.value < 3 * GIB) {
        let message = format!(
            "{} limits memory to {}, and starting CUDA in a framework can take 2 to 3 GiB",
            limit.by,
            text::size(limit.value)
        );
        let in_job = limit.by == Limits::SLURM || std::env::var_os("SLURM_JOB_ID").is_some();
        let fix = if in_job {
            "add --mem=4G or more to srun or sbatch".to_owned()
        } else {
            format!(
                "give the container 4 GiB or more; otherwise {}",
                ask_administrator(
                    "Could you raise my memory limit to 4 GiB or more? CUDA cannot start in less."
                )
            )
        };
        findings.push(Finding::new(
            severity(limit.value < 2 * GIB),
            super::FindingCode::MemoryLimit,
            message,
            fix,
        ));
    }
    if let Some(limit) = limits
        .address_space
        .filter(|limit| limit.value < 1024 * GIB)
    {
        let message = format!(
            "{} limits address space to {}. CUDA reserves far more than it uses, and then fails at its start with \"out of memory\"",
            limit.by,
            text::size(limit.value)
        );
        let words = "Could you lift my limit on address space (ulimit -v), and limit memory by cgroup instead? CUDA reserves address space that it never uses.";
        findings.push(Finding::new(
            severity(limit.value <= 32 * GIB),
            super::FindingCode::AddressSpaceLimit,
            message,
            format!(
                "ulimit -v unlimited\nif that is refused, {}",
                ask_administrator(words)
            ),
        ));
    }
    // OpenBLAS and OpenMP each start a thread for every core, in every worker.
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as u64;
    if let Some(limit) = limits
        .processes
        .filter(|limit| limit.value < (cores * 4).max(64))
    {
        let message = format!(
            "{} allows {} processes and threads, and numerical libraries start several for each of the {cores} cores",
            limit.by, limit.value
        );
        findings.push(Finding::new(
            Severity::Warning,
            super::FindingCode::ProcessLimit,
            message,
            "export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1",
        ));
    }
    findings
}
