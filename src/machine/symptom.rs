//! Recognising the errors of CUDA, the driver and the frameworks in a program's output.

use std::collections::BTreeSet;

use crate::text::regex;

/// An error that a program reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symptom {
    Cuda(CudaError),
    /// NVML's "Driver/library version mismatch".
    NvmlMismatch,
    /// No driver could be reached.
    NoDriver,
    /// The framework was built without CUDA.
    NoCuda,
    /// A module that was compiled for NumPy 1 met NumPy 2.
    NumpyAbi,
}

/// An error number of CUDA's runtime, a `cudaError_t`. CUDA 10.1 changed many of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CudaError(u16);

impl CudaError {
    pub const OUT_OF_MEMORY: Self = Self(2);
    pub const UNKNOWN: Self = Self(30);
    pub const INSUFFICIENT_DRIVER: Self = Self(35);
    pub const NO_DEVICE_BEFORE_10_1: Self = Self(38);
    pub const NO_KERNEL_IMAGE_BEFORE_10_1: Self = Self(48);
    pub const NO_DEVICE: Self = Self(100);
    pub const NO_KERNEL_IMAGE: Self = Self(209);
    pub const UNSUPPORTED_PTX_VERSION: Self = Self(222);
    pub const SYSTEM_NOT_READY: Self = Self(802);
    pub const SYSTEM_DRIVER_MISMATCH: Self = Self(803);
    pub const COMPAT_NOT_SUPPORTED: Self = Self(804);
    const UNKNOWN_SINCE_10_1: Self = Self(999);

    fn from_number(number: u16) -> Self {
        match Self(number) {
            Self::UNKNOWN_SINCE_10_1 => Self::UNKNOWN,
            error => error,
        }
    }
}

/// The words by which CUDA and the frameworks report each error, in lower case.
const CUDA_PHRASES: &[(CudaError, &[&str])] = &[
    (
        CudaError::OUT_OF_MEMORY,
        &[
            "cuda error: out of memory",
            "cudaerrormemoryallocation",
            "cuda_error_out_of_memory",
        ],
    ),
    (
        CudaError::UNKNOWN,
        &["cuda error: unknown error", "cuda unknown error"],
    ),
    (
        CudaError::INSUFFICIENT_DRIVER,
        &[
            "driver version is insufficient",
            "driver on your system is too old",
        ],
    ),
    (
        CudaError::NO_DEVICE,
        &[
            "no cuda-capable device",
            "no cuda gpus are available",
            "cuda_error_no_device",
        ],
    ),
    (
        CudaError::NO_KERNEL_IMAGE,
        &[
            "no kernel image is available",
            "cuda_error_no_binary_for_gpu",
        ],
    ),
    (
        CudaError::UNSUPPORTED_PTX_VERSION,
        &[
            "compiled with an unsupported toolchain",
            "cuda_error_unsupported_ptx_version",
        ],
    ),
    (
        CudaError::SYSTEM_NOT_READY,
        &["system not yet initialized", "cuda_error_system_not_ready"],
    ),
    (
        CudaError::SYSTEM_DRIVER_MISMATCH,
        &[
            "unsupported display driver",
            "cuda_error_system_driver_mismatch",
        ],
    ),
    (
        CudaError::COMPAT_NOT_SUPPORTED,
        &[
            "forward compatibility was attempted",
            "cuda_error_compat_not_supported_on_device",
        ],
    ),
];

const OTHER_PHRASES: &[(Symptom, &str)] = &[
    (Symptom::NvmlMismatch, "driver/library version mismatch"),
    (
        Symptom::NoDriver,
        "couldn't communicate with the nvidia driver",
    ),
    (Symptom::NoDriver, "found no nvidia driver"),
    (
        Symptom::NoDriver,
        "gpu access blocked by the operating system",
    ),
    (Symptom::NoCuda, "not compiled with cuda enabled"),
    (Symptom::NumpyAbi, "compiled using numpy 1.x"),
];

impl Symptom {
    /// The errors that `text` reports, by their number or in words.
    pub fn all_in(text: &str) -> BTreeSet<Self> {
        let text = text.to_lowercase();
        let mut symptoms = BTreeSet::new();
        let numbered = regex!(concat!(
            r"(?:cudagetdevicecount\(\)[^\n]{0,150}?error", // torch
            r"|cuda runtime error \(",                      // old torch
            r"|cudagetdevicecount returned)",               // deviceQuery
            r" ?(\d{1,3})\b",
        ));
        for found in numbered.captures_iter(&text) {
            if let Ok(number) = found[1].parse() {
                symptoms.insert(Self::Cuda(CudaError::from_number(number)));
            }
        }
        for &(error, phrases) in CUDA_PHRASES {
            if phrases.iter().any(|phrase| text.contains(phrase)) {
                symptoms.insert(Self::Cuda(error));
            }
        }
        for &(symptom, phrase) in OTHER_PHRASES {
            if text.contains(phrase) {
                symptoms.insert(symptom);
            }
        }
        symptoms
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_recognised_by_its_words() {
        let symptoms = Symptom::all_in("CUDA error: no kernel image is available for execution");
        assert_eq!(symptoms, [Symptom::Cuda(CudaError::NO_KERNEL_IMAGE)].into());
    }

    #[test]
    fn an_error_is_recognised_by_its_number() {
        let symptoms = Symptom::all_in("Unexpected error from cudaGetDeviceCount(). Error 804: x");
        assert_eq!(
            symptoms,
            [Symptom::Cuda(CudaError::COMPAT_NOT_SUPPORTED)].into()
        );
    }

    #[test]
    fn both_numbers_of_the_unknown_error_are_one_symptom() {
        let symptoms = Symptom::all_in("cuda runtime error (30)\ncudaGetDeviceCount returned 999");
        assert_eq!(symptoms, [Symptom::Cuda(CudaError::UNKNOWN)].into());
    }

    #[test]
    fn a_model_that_is_too_large_is_no_symptom() {
        assert!(Symptom::all_in("CUDA out of memory. Tried to allocate 2 GiB").is_empty());
    }
}
