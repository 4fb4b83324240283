//! What CUDA's errors mean, for those that no other check has explained.

use super::{CheckContext, Finding, ask_administrator};
use crate::machine::Symptom;

impl CheckContext<'_> {
    /// `seen` says where, as in "the report shows".
    pub(super) fn explain(&self, symptoms: &[Symptom], seen: &str, findings: &mut Vec<Finding>) {
        let restart = || {
            ask_administrator(
                "CUDA cannot start on this machine. Could you restart it, or reload the NVIDIA kernel modules (nvidia_uvm too)?",
            )
        };
        for symptom in symptoms {
            let (code, meaning, fix) = match symptom {
                Symptom::Cuda(2)
                    if self
                        .limits
                        .memory
                        .is_some_and(|limit| limit.value < 4 << 30)
                        && self.limits.address_space.is_none() =>
                {
                    (
                        super::FindingCode::MemoryLimit,
                        "CUDA error 2, out of memory, under a small memory limit",
                        "ask for 4 GiB of memory or more".to_owned(),
                    )
                }
                Symptom::Cuda(2) => (
                    super::FindingCode::AddressSpaceLimit,
                    "CUDA error 2, out of memory. At CUDA's start, that means a limit on address space, or a GPU that others have filled",
                    "ulimit -v unlimited; nvidia-smi  # shows who uses the GPU".to_owned(),
                ),
                Symptom::Cuda(30) => (
                    super::FindingCode::DriverLibraryMismatch,
                    "CUDA's unknown error (30 or 999). Known causes are a driver that changed or slept since the machine started, another toolkit on LD_LIBRARY_PATH, and a device number that does not exist",
                    format!(
                        "unset LD_LIBRARY_PATH CUDA_VISIBLE_DEVICES\nif that does not help, {}",
                        restart()
                    ),
                ),
                Symptom::Cuda(35) => (
                    super::FindingCode::DriverTooOld,
                    "CUDA error 35: the driver is older than the build's CUDA",
                    String::new(),
                ),
                Symptom::Cuda(100) => (
                    super::FindingCode::DeviceHidden,
                    "CUDA error 100: no GPU can be seen",
                    "unset CUDA_VISIBLE_DEVICES; in a Slurm job, add --gres=gpu:1".to_owned(),
                ),
                Symptom::Cuda(48 | 209) => (
                    super::FindingCode::NoKernelImage,
                    "CUDA error 209: the build has no kernel for this GPU",
                    String::new(),
                ),
                Symptom::Cuda(222) => (
                    super::FindingCode::DriverTooOld,
                    "CUDA error 222: the driver does not know the version of the build's PTX",
                    String::new(),
                ),
                Symptom::Cuda(802) => (
                    super::FindingCode::NoDriver,
                    "CUDA error 802: the system is not yet initialised, which on a machine with NVSwitch means that the fabric manager is not running",
                    ask_administrator(
                        "CUDA fails with error 802. Could you start nvidia-fabricmanager, of the same version as the driver?",
                    ),
                ),
                Symptom::Cuda(803 | 804) => (
                    super::FindingCode::DriverLibraryMismatch,
                    "CUDA error 803 or 804: the driver's library does not go with its kernel module, as when a container's compat/libcuda is loaded",
                    format!(
                        "take any /usr/local/cuda/compat out of LD_LIBRARY_PATH\nif there is none, {}",
                        restart()
                    ),
                ),
                Symptom::NvmlMismatch => (
                    super::FindingCode::DriverLibraryMismatch,
                    "that the driver's library and its kernel module differ",
                    restart(),
                ),
                Symptom::NoDriver => (
                    super::FindingCode::NoDriver,
                    "that no NVIDIA driver could be reached",
                    format!(
                        "in a Slurm job, add --gres=gpu:1; in a container, --gpus all\notherwise {}",
                        ask_administrator(
                            "nvidia-smi cannot reach the driver on this machine. Could you install or load it?"
                        )
                    ),
                ),
                Symptom::NoCuda => (
                    super::FindingCode::CpuBuild,
                    "a build without CUDA",
                    String::new(),
                ),
                Symptom::NumpyAbi => (
                    super::FindingCode::NumpyAbi,
                    "a module compiled for NumPy 1 beside NumPy 2",
                    "pip install 'numpy<2'".to_owned(),
                ),
                Symptom::Cuda(_) => continue,
            };
            // These two errors have many causes, and one that has been found is the better answer.
            let is_vague = matches!(symptom, Symptom::Cuda(2 | 30));
            if !findings.iter().any(|known| {
                known.severity == super::Severity::Error && (known.code == code || is_vague)
            }) {
                let replace = self
                    .book
                    .primary_framework
                    .clone()
                    .filter(|_| fix.is_empty());
                findings.push(Finding {
                    replace,
                    ..Finding::error(code, format!("{seen} {meaning}"), fix)
                });
            }
        }
    }
}
