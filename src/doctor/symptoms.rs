//! What an error message means, where no check has found its cause.

use std::collections::BTreeSet;

use super::check_context::CheckContext;
use super::finding::{Finding, FindingCode, needs_administrator};
use crate::machine::{CudaError, Limits, Symptom};

/// Under this limit on memory, the limit is the likeliest cause of "out of memory".
const SMALL_MEMORY_LIMIT: u64 = 4 << 30;

/// Adds a finding for each symptom that `findings` does not account for. `lead_in` starts its
/// message, as in "the report shows".
pub fn explain(
    context: &CheckContext,
    symptoms: &BTreeSet<Symptom>,
    lead_in: &str,
    findings: &mut Vec<Finding>,
) {
    for &symptom in symptoms {
        let Some(explanation) = explanation(symptom, &context.limits) else {
            continue;
        };
        // These two errors have many causes, and any that has been found is the better answer.
        let is_vague = matches!(
            symptom,
            Symptom::Cuda(CudaError::OUT_OF_MEMORY | CudaError::UNKNOWN)
        );
        let is_accounted_for = findings
            .iter()
            .any(|known| known.is_error() && (is_vague || known.code == explanation.code));
        if is_accounted_for {
            continue;
        }
        let message = format!("{lead_in} {}", explanation.meaning);
        let mut finding = Finding::error(explanation.code, message);
        match explanation.fix {
            Fix::Advice(advice) => finding.fix = advice,
            Fix::AnotherBuild => finding.replace = context.rules.primary_framework.clone(),
        }
        findings.push(finding);
    }
}

struct SymptomMeaning {
    code: FindingCode,
    meaning: &'static str,
    fix: Fix,
}

enum Fix {
    Advice(String),
    /// Of the framework.
    AnotherBuild,
}

fn explanation(symptom: Symptom, limits: &Limits) -> Option<SymptomMeaning> {
    Some(match symptom {
        Symptom::Cuda(CudaError::OUT_OF_MEMORY) => out_of_memory(limits),
        Symptom::Cuda(error) => wrong_build(error).or_else(|| machine_fault(error))?,
        Symptom::NvmlMismatch => SymptomMeaning {
            code: FindingCode::DriverLibraryMismatch,
            meaning: "that the driver's library and its kernel module differ",
            fix: Fix::Advice(ask_for_restart()),
        },
        Symptom::NoDriver => SymptomMeaning {
            code: FindingCode::NoDriver,
            meaning: "that no NVIDIA driver could be reached",
            fix: Fix::Advice(format!(
                "in a Slurm job, add --gres=gpu:1; in a container, --gpus all\notherwise {}",
                needs_administrator(
                    "nvidia-smi cannot reach the driver on this machine. \
                     Could you install or load it?"
                )
            )),
        },
        Symptom::NoCuda => SymptomMeaning {
            code: FindingCode::CpuBuild,
            meaning: "a build without CUDA",
            fix: Fix::AnotherBuild,
        },
        Symptom::NumpyAbi => SymptomMeaning {
            code: FindingCode::NumpyAbi,
            meaning: "a module compiled for NumPy 1 beside NumPy 2",
            fix: Fix::Advice("pip install 'numpy<2'".to_owned()),
        },
    })
}

fn out_of_memory(limits: &Limits) -> SymptomMeaning {
    let has_little_memory = limits
        .memory
        .is_some_and(|limit| limit.value < SMALL_MEMORY_LIMIT);
    if has_little_memory && limits.address_space.is_none() {
        return SymptomMeaning {
            code: FindingCode::MemoryLimit,
            meaning: "CUDA error 2, out of memory, under a small memory limit",
            fix: Fix::Advice("ask for 4 GiB of memory or more".to_owned()),
        };
    }
    SymptomMeaning {
        code: FindingCode::AddressSpaceLimit,
        meaning: "CUDA error 2, out of memory. At CUDA's start, that means a limit on address \
                  space, or a GPU that others have filled",
        fix: Fix::Advice("ulimit -v unlimited; nvidia-smi  # shows who uses the GPU".to_owned()),
    }
}

/// The errors of a build that does not suit the GPU or the driver.
fn wrong_build(error: CudaError) -> Option<SymptomMeaning> {
    Some(match error {
        CudaError::INSUFFICIENT_DRIVER => SymptomMeaning {
            code: FindingCode::DriverTooOld,
            meaning: "CUDA error 35: the driver is older than the build's CUDA",
            fix: Fix::AnotherBuild,
        },
        CudaError::NO_KERNEL_IMAGE_BEFORE_10_1 => SymptomMeaning {
            code: FindingCode::NoKernelImage,
            meaning: "CUDA error 48: the build has no kernel for this GPU",
            fix: Fix::AnotherBuild,
        },
        CudaError::NO_KERNEL_IMAGE => SymptomMeaning {
            code: FindingCode::NoKernelImage,
            meaning: "CUDA error 209: the build has no kernel for this GPU",
            fix: Fix::AnotherBuild,
        },
        CudaError::UNSUPPORTED_PTX_VERSION => SymptomMeaning {
            code: FindingCode::DriverTooOld,
            meaning: "CUDA error 222: the driver does not know the version of the build's PTX",
            fix: Fix::AnotherBuild,
        },
        _ => return None,
    })
}

/// The errors that any build would meet on that machine.
fn machine_fault(error: CudaError) -> Option<SymptomMeaning> {
    Some(match error {
        CudaError::UNKNOWN => SymptomMeaning {
            code: FindingCode::DriverLibraryMismatch,
            meaning: "CUDA's unknown error (30 or 999). Known causes are a driver that changed or \
                      slept since the machine started, another toolkit on LD_LIBRARY_PATH, and a \
                      device number that does not exist",
            fix: Fix::Advice(format!(
                "unset LD_LIBRARY_PATH CUDA_VISIBLE_DEVICES\nif that does not help, {}",
                ask_for_restart()
            )),
        },
        CudaError::NO_DEVICE_BEFORE_10_1 => no_device("CUDA error 38: no GPU can be seen"),
        CudaError::NO_DEVICE => no_device("CUDA error 100: no GPU can be seen"),
        CudaError::SYSTEM_NOT_READY => SymptomMeaning {
            code: FindingCode::NoDriver,
            meaning: "CUDA error 802: the system is not yet initialised, which on a machine with \
                      NVSwitch means that the fabric manager is not running",
            fix: Fix::Advice(needs_administrator(
                "CUDA fails with error 802. Could you start nvidia-fabricmanager, \
                 of the same version as the driver?",
            )),
        },
        CudaError::SYSTEM_DRIVER_MISMATCH | CudaError::COMPAT_NOT_SUPPORTED => SymptomMeaning {
            code: FindingCode::DriverLibraryMismatch,
            meaning: "CUDA error 803 or 804: the driver's library does not go with its kernel \
                      module, as when a container's compat/libcuda is loaded",
            fix: Fix::Advice(format!(
                "take any /usr/local/cuda/compat out of LD_LIBRARY_PATH\nif there is none, {}",
                ask_for_restart()
            )),
        },
        _ => return None,
    })
}

fn no_device(meaning: &'static str) -> SymptomMeaning {
    let advice = "unset CUDA_VISIBLE_DEVICES; in a Slurm job, add --gres=gpu:1";
    SymptomMeaning {
        code: FindingCode::DeviceHidden,
        meaning,
        fix: Fix::Advice(advice.to_owned()),
    }
}

fn ask_for_restart() -> String {
    needs_administrator(
        "CUDA cannot start on this machine. \
         Could you restart it, or reload the NVIDIA kernel modules (nvidia_uvm too)?",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::{Case, codes};
    use crate::machine::{Limit, LimitSource};

    fn explained(case: &Case, error: CudaError, mut findings: Vec<Finding>) -> Vec<Finding> {
        let symptoms = [Symptom::Cuda(error)].into();
        explain(&case.context(), &symptoms, "it gave", &mut findings);
        findings
    }

    #[test]
    fn a_missing_kernel_asks_for_another_build_of_the_framework() {
        let findings = explained(&Case::default(), CudaError::NO_KERNEL_IMAGE, Vec::new());
        assert_eq!(findings[0].replace, Some("torch".parse().unwrap()));
    }

    #[test]
    fn any_error_that_was_found_accounts_for_the_unknown_error() {
        let known = vec![Finding::error(FindingCode::LibraryShadowed, "")];
        let findings = explained(&Case::default(), CudaError::UNKNOWN, known);
        assert_eq!(codes(&findings), [FindingCode::LibraryShadowed]);
    }

    #[test]
    fn an_error_of_another_kind_does_not_account_for_a_specific_one() {
        let known = vec![Finding::error(FindingCode::LibraryShadowed, "")];
        let findings = explained(&Case::default(), CudaError::NO_DEVICE, known);
        assert_eq!(
            codes(&findings),
            [FindingCode::LibraryShadowed, FindingCode::DeviceHidden]
        );
    }

    #[test]
    fn out_of_memory_is_blamed_on_a_small_memory_limit() {
        let mut case = Case::default();
        case.limits.memory = Some(Limit {
            value: 3 << 30,
            source: LimitSource::Cgroup,
        });
        let findings = explained(&case, CudaError::OUT_OF_MEMORY, Vec::new());
        assert_eq!(codes(&findings), [FindingCode::MemoryLimit]);
    }
}
