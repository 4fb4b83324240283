//! The catalog's switch that makes a package build for CUDA.

use super::request::BuildRequest;
use crate::model::{CudaSwitch, Dependency, PackageName, Rules};

/// CUDA's majors, the newest first, for which NVIDIA has wheels.
const MAJORS: [u8; 3] = [13, 12, 11];

/// Whether the switch of a package that has one is used.
pub enum Switch<'a> {
    On {
        switch: &'a CudaSwitch,
        /// The locked wheels that have the libraries which it links, and their headers.
        wheels: Vec<Dependency>,
    },
    NoGpu,
    /// The lock lacks the libraries that the result would need, as one from an earlier gpuenv does.
    NoLibraries,
}

impl<'a> Switch<'a> {
    pub fn of(rules: &'a Rules, name: &PackageName, request: &BuildRequest) -> Option<Self> {
        let switch = rules.compiling.switches.get(name)?;
        if request.target.hardware.is_cpu() {
            return Some(Self::NoGpu);
        }
        let locked = &request.preferences.locked;
        let locked_wheels = |major: u8| -> Option<Vec<Dependency>> {
            let wheel = |library: &String| {
                let wheel = rules.libraries.wheel_with(major, library)?;
                locked.contains_key(wheel.name()).then(|| wheel.clone())
            };
            switch.libraries.iter().map(wheel).collect()
        };
        Some(match MAJORS.into_iter().find_map(locked_wheels) {
            Some(wheels) => Self::On { switch, wheels },
            None => Self::NoLibraries,
        })
    }

    /// Why the build of `name` is for CPUs, if it is.
    pub fn note(&self, name: &PackageName) -> Option<String> {
        let reason = match self {
            Self::On { .. } => return None,
            Self::NoGpu => "the target has no GPU".to_owned(),
            Self::NoLibraries => format!(
                "the lock lacks CUDA's libraries, which `gpuenv resolve --upgrade {name}` adds"
            ),
        };
        Some(format!(
            "gpuenv does not switch on the CUDA code of {name}, since {reason}"
        ))
    }
}
