//! Which versions of nvcc can compile for a target, and for which architectures.

use std::collections::BTreeSet;
use std::fmt;

use super::Hardware;
use crate::cuda::{Capability, GpuCode, Toolkit};

/// What a compiler must suit.
#[derive(Clone, Copy)]
pub struct NvccRequest<'a> {
    pub hardware: &'a Hardware,
    /// The CUDA version of the framework that the package is compiled against.
    pub framework_toolkit: Option<Toolkit>,
}

/// Why a toolkit does not suit.
#[derive(Debug, PartialEq, Eq)]
pub enum NvccMismatch {
    OtherMajor { framework_toolkit: Toolkit },
    UnknownGpu(Capability),
    DriverTooOld,
}

impl fmt::Display for NvccMismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherMajor { framework_toolkit } => {
                write!(
                    f,
                    "the locked framework is built for CUDA {framework_toolkit}"
                )
            }
            Self::UnknownGpu(gpu) => write!(f, "it cannot compile for {gpu}"),
            Self::DriverTooOld => f.write_str("the target's driver is too old for it"),
        }
    }
}

impl NvccRequest<'_> {
    /// The framework's CUDA version, if its minor is known.
    pub fn exact_framework_toolkit(&self) -> Option<Toolkit> {
        self.framework_toolkit
            .filter(|toolkit| toolkit.minor.is_some())
    }

    /// The architectures to compile for. They must be known to the compiler, and to the framework's
    /// CUDA too, since its build helper refuses any other.
    pub fn archs(&self, compiler: Option<Toolkit>) -> BTreeSet<Capability> {
        let toolkits = [compiler, self.exact_framework_toolkit()];
        let oldest = toolkits.into_iter().flatten().min();
        let arch = |gpu| {
            oldest
                .and_then(|oldest| arch_for(oldest, gpu))
                .unwrap_or(gpu)
        };
        self.hardware.capabilities().map(arch).collect()
    }

    pub fn suits(&self, toolkit: Toolkit) -> bool {
        self.mismatch(toolkit).is_none()
    }

    pub fn mismatch(&self, toolkit: Toolkit) -> Option<NvccMismatch> {
        if let Some(framework_toolkit) = self.framework_toolkit
            && framework_toolkit.major != toolkit.major
        {
            return Some(NvccMismatch::OtherMajor { framework_toolkit });
        }
        let code = GpuCode {
            toolkit: Some(toolkit),
            ..GpuCode::default()
        };
        for gpu in self.hardware.capabilities() {
            if arch_for(toolkit, gpu).is_none() {
                return Some(NvccMismatch::UnknownGpu(gpu));
            }
            if code.runs_on(gpu, self.hardware.driver).is_err() {
                return Some(NvccMismatch::DriverTooOld);
            }
        }
        None
    }
}

/// The architecture that `toolkit` should compile for `gpu`. A GPU that is newer than the compiler
/// runs code for an older minor of its major: CUDA 11.7 serves an 8.9 with 8.6.
fn arch_for(toolkit: Toolkit, gpu: Capability) -> Option<Capability> {
    if toolkit.knows(gpu) {
        return Some(gpu);
    }
    if gpu.is_tegra() {
        return None;
    }
    let exists = |arch| Toolkit::first_for(arch).is_some();
    (0..gpu.minor)
        .rev()
        .map(|minor| Capability::new(gpu.major, minor))
        .find(|&arch| exists(arch) && !arch.is_tegra() && toolkit.knows(arch))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::hardware;

    #[test]
    fn a_gpu_newer_than_the_compiler_gets_an_older_minor_that_is_no_jetson() {
        let arch = arch_for(Toolkit::new(11, 7), Capability::new(8, 9));
        assert_eq!(arch, Some(Capability::new(8, 6)));
    }

    #[test]
    fn a_compiler_of_another_major_than_the_frameworks_does_not_suit() {
        let framework_toolkit = Toolkit::new(11, 8);
        let request = NvccRequest {
            hardware: &hardware("8.6", "570"),
            framework_toolkit: Some(framework_toolkit),
        };
        let mismatch = request.mismatch(Toolkit::new(12, 6));
        assert_eq!(
            mismatch,
            Some(NvccMismatch::OtherMajor { framework_toolkit })
        );
    }
}
