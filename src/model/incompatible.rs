//! The reasons why a build cannot run on a machine, and their wording.

use super::Glibc;
use crate::cuda::{ArchSet, Capability, IncompatibleCode};
use crate::text::Number;

/// Why a build cannot run on a machine.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum IncompatibleBuild {
    Code(IncompatibleCode),
    /// It has no GPU code, and the package is wanted for its GPU code.
    CpuBuild,
    /// It has so much PTX to compile that it needs `allow-jit`.
    HeavyJit {
        gpu: Capability,
    },
    /// Its PTX covers too little of the library to be of use.
    BrokenJit {
        gpu: Capability,
    },
    Glibc {
        needs: Glibc,
        has: Glibc,
    },
}

impl IncompatibleBuild {
    /// The GPU that the build cannot serve, unless the reason holds for any GPU.
    pub fn gpu(&self) -> Option<Capability> {
        match *self {
            Self::Code(
                IncompatibleCode::NoKernels { gpu, .. }
                | IncompatibleCode::WrongToolkit { gpu, .. }
                | IncompatibleCode::PtxTooNew { gpu, .. },
            )
            | Self::HeavyJit { gpu }
            | Self::BrokenJit { gpu } => Some(gpu),
            Self::Code(IncompatibleCode::DriverTooOld { .. })
            | Self::CpuBuild
            | Self::Glibc { .. } => None,
        }
    }

    /// Would the build still load, so that only a call of its kernels fails?
    pub fn is_about_kernels(&self) -> bool {
        match self {
            Self::Code(_) | Self::HeavyJit { .. } | Self::BrokenJit { .. } => true,
            Self::CpuBuild | Self::Glibc { .. } => false,
        }
    }

    /// The rest of a sentence about one build or several: `has no kernels for 3.5`. It names the
    /// setting that would let the build in, if there is one.
    pub fn describe(&self, number: Number) -> String {
        let cause = self.describe_cause(number);
        match self {
            Self::HeavyJit { .. } => format!("{cause} and needs allow-jit"),
            _ => cause,
        }
    }

    /// Like [`Self::describe`], but without the setting: for a build that is installed already.
    pub fn describe_cause(&self, number: Number) -> String {
        let have = number.choose("has", "have");
        match self {
            Self::Code(code) => describe_code(code, number),
            Self::CpuBuild => format!("{} built without GPU code", number.choose("is", "are")),
            Self::HeavyJit { gpu } => {
                format!("{have} only PTX for {gpu}, which takes minutes to compile")
            }
            Self::BrokenJit { gpu } => {
                format!("{have} no kernels for {gpu}, and PTX for only part of the code")
            }
            Self::Glibc { needs, has } => {
                let need = number.choose("needs", "need");
                format!("{need} glibc {needs}, not {has}")
            }
        }
    }
}

impl From<IncompatibleCode> for IncompatibleBuild {
    fn from(code: IncompatibleCode) -> Self {
        Self::Code(code)
    }
}

fn describe_code(code: &IncompatibleCode, number: Number) -> String {
    match code {
        IncompatibleCode::NoKernels { gpu, has } => describe_missing_kernels(*gpu, has, number),
        IncompatibleCode::WrongToolkit { gpu, toolkit } => {
            let uses = number.choose("uses", "use");
            format!("{uses} CUDA {toolkit}, which does not serve {gpu}")
        }
        IncompatibleCode::DriverTooOld {
            toolkit,
            needs,
            has,
        } => {
            let need = number.choose("needs", "need");
            format!("{need} driver {needs} or newer (CUDA {toolkit}), not {has}")
        }
        IncompatibleCode::PtxTooNew { gpu, needs, has } => {
            let have = number.choose("has", "have");
            format!("{have} only PTX for {gpu}, which needs driver {needs} or newer, not {has}")
        }
    }
}

fn describe_missing_kernels(gpu: Capability, archs: &ArchSet, number: Number) -> String {
    let missing = format!("{} no kernels for {gpu}", number.choose("has", "have"));
    let it_serves = number.choose("it serves", "they serve");
    match (archs.oldest(), archs.newest()) {
        (Some(oldest), _) if oldest > gpu => {
            format!("{missing} (the oldest {it_serves} is {oldest})")
        }
        (_, Some(newest)) if newest < gpu => {
            format!("{missing} (the newest {it_serves} is {newest})")
        }
        _ => missing,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn no_kernels(gpu: &str) -> IncompatibleBuild {
        IncompatibleBuild::Code(IncompatibleCode::NoKernels {
            gpu: gpu.parse().unwrap(),
            has: "5.0 8.0".parse().unwrap(),
        })
    }

    #[test]
    fn missing_kernels_name_the_nearest_end_of_what_is_served() {
        for (gpu, expected) in [
            (
                "3.5",
                "has no kernels for 3.5 (the oldest it serves is 5.0)",
            ),
            (
                "9.0",
                "has no kernels for 9.0 (the newest it serves is 8.0)",
            ),
            ("7.0", "has no kernels for 7.0"),
        ] {
            assert_eq!(no_kernels(gpu).describe(Number::Singular), expected);
        }
    }

    #[test]
    fn verbs_agree_with_a_plural_subject() {
        assert_eq!(
            no_kernels("3.5").describe(Number::Plural),
            "have no kernels for 3.5 (the oldest they serve is 5.0)"
        );
    }

    #[test]
    fn the_cause_alone_leaves_out_the_setting() {
        let gpu = Capability::new(8, 0);
        let heavy = IncompatibleBuild::HeavyJit { gpu };
        assert_eq!(
            heavy.describe(Number::Singular),
            "has only PTX for 8.0, which takes minutes to compile and needs allow-jit"
        );
        assert_eq!(
            heavy.describe_cause(Number::Singular),
            "has only PTX for 8.0, which takes minutes to compile"
        );
    }
}
