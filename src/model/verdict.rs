//! Whether a whole build runs on a machine.

use std::fmt;

use super::{Facts, Glibc, Hardware, Library, PackageRules, Version};
use crate::cuda::{Capability, GpuCode, IncompatibleCode, Runs, Toolkit};
use crate::text;

/// From this many bytes of fatbins, compiling PTX takes minutes and must be asked for.
const HEAVY_JIT: u64 = 100_000_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Native,
    /// The driver must compile PTX for this GPU first.
    Jit {
        gpu: Capability,
    },
    /// Some of it runs, but not these libraries.
    Partial {
        libraries: Vec<String>,
    },
    /// It has no GPU code, and needs none.
    Cpu,
    /// A library that could decide was corrupt.
    Unreadable,
    No(IncompatibleBuild),
}

/// Why a build cannot serve a machine.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum IncompatibleBuild {
    Code(IncompatibleCode),
    /// No GPU code, in a package that is wanted for it.
    CpuBuild,
    /// So much PTX to compile that it needs `allow-jit`.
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

impl Verdict {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Jit { .. } | Self::No(IncompatibleBuild::HeavyJit { .. }) => "jit",
            Self::Partial { .. } => "partial",
            Self::Cpu | Self::No(IncompatibleBuild::CpuBuild) => "cpu",
            Self::Unreadable => "unreadable",
            Self::No(_) => "no",
        }
    }
}

impl IncompatibleBuild {
    /// The GPU that stands in the way, if one does.
    pub fn gpu(&self) -> Option<Capability> {
        match *self {
            Self::Code(
                IncompatibleCode::NoKernels { gpu, .. }
                | IncompatibleCode::WrongToolkit { gpu, .. }
                | IncompatibleCode::PtxTooNew { gpu, .. },
            )
            | Self::HeavyJit { gpu }
            | Self::BrokenJit { gpu } => Some(gpu),
            _ => None,
        }
    }

    /// A predicate for one build or for several: `has no kernels for 3.5`.
    pub fn predicate(&self, plural: bool) -> String {
        let (has, s, is, they_serve) = if plural {
            ("have", "", "are", "they serve")
        } else {
            ("has", "s", "is", "it serves")
        };
        match self {
            Self::Code(IncompatibleCode::NoKernels { gpu, has: archs }) => {
                match (archs.oldest(), archs.newest()) {
                    (Some(oldest), _) if oldest > *gpu => {
                        format!("{has} no kernels for {gpu} (the oldest {they_serve} is {oldest})")
                    }
                    (_, Some(newest)) if newest < *gpu => {
                        format!("{has} no kernels for {gpu} (the newest {they_serve} is {newest})")
                    }
                    _ => format!("{has} no kernels for {gpu}"),
                }
            }
            Self::Code(IncompatibleCode::WrongToolkit { gpu, toolkit }) => {
                format!("use{s} CUDA {toolkit}, which does not serve {gpu}")
            }
            Self::Code(IncompatibleCode::DriverTooOld {
                toolkit,
                needs,
                has,
            }) => {
                format!("need{s} driver {needs} or newer (CUDA {toolkit}), not {has}")
            }
            Self::Code(IncompatibleCode::PtxTooNew {
                gpu,
                needs,
                has: driver,
            }) => {
                format!(
                    "{has} only PTX for {gpu}, which needs driver {needs} or newer, not {driver}"
                )
            }
            Self::CpuBuild => format!("{is} built without GPU code"),
            Self::HeavyJit { gpu } => {
                format!(
                    "{has} only PTX for {gpu}, which takes minutes to compile and needs allow-jit"
                )
            }
            Self::BrokenJit { gpu } => {
                format!("{has} no kernels for {gpu}, and PTX for only part of the code")
            }
            Self::Glibc { needs, has } => format!("need{s} glibc {needs}, not {has}"),
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Native => f.write_str("runs natively"),
            Self::Jit { gpu } => write!(
                f,
                "has only PTX for {gpu}, which the driver compiles at first use"
            ),
            Self::Partial { libraries } => {
                let more = libraries.len().saturating_sub(3);
                let names = libraries
                    .iter()
                    .take(3)
                    .cloned()
                    .chain((more > 0).then(|| format!("{more} more")));
                write!(f, "runs, but without {}", text::list(names))
            }
            Self::Cpu => f.write_str("has no GPU code"),
            Self::Unreadable => f.write_str("has a library that cannot be read"),
            Self::No(unfit) => f.write_str(&unfit.predicate(false)),
        }
    }
}

/// A build's facts, with the rules by which they are read.
#[derive(Clone, Copy)]
pub struct BuildCheck<'a> {
    pub facts: &'a Facts,
    pub rules: &'a PackageRules,
    pub version: &'a Version,
}

impl BuildCheck<'_> {
    pub fn verdict(&self, hardware: &Hardware, allow_jit: bool) -> Verdict {
        let verdict = if hardware.is_cpu() {
            Verdict::Cpu
        } else if !self.facts.unreadable.is_empty() && self.rules.deciding(self.facts).is_empty() {
            Verdict::Unreadable
        } else if self.facts.uses_cuda() {
            self.on_gpus(hardware, allow_jit)
                .unwrap_or_else(Verdict::No)
        } else if self.facts.is_measured() && self.is_wanted_for_gpu_code() {
            Verdict::No(IncompatibleBuild::CpuBuild)
        } else {
            Verdict::Cpu
        };
        match self.facts.glibc {
            Some(needs) if needs > hardware.glibc && !matches!(verdict, Verdict::No(_)) => {
                Verdict::No(IncompatibleBuild::Glibc {
                    needs,
                    has: hardware.glibc,
                })
            }
            _ => verdict,
        }
    }

    pub fn is_wanted_for_gpu_code(&self) -> bool {
        self.rules
            .gpu_code
            .as_ref()
            .is_some_and(|releases| releases.contains(self.version))
    }

    /// Is it too large for the driver to compile in passing? A probe gives no size, and only frameworks are probed.
    pub fn is_heavy(&self) -> bool {
        self.judged()
            .0
            .iter()
            .any(|library| library.bytes.is_none_or(|bytes| bytes >= HEAVY_JIT))
    }

    fn on_gpus(&self, hardware: &Hardware, allow_jit: bool) -> Result<Verdict, IncompatibleBuild> {
        // A missing kernel is the deeper cause, so look for one before blaming the driver.
        self.with_driver(
            &Hardware {
                driver: None,
                ..hardware.clone()
            },
            true,
        )?;
        self.with_driver(hardware, allow_jit)
    }

    fn with_driver(
        &self,
        hardware: &Hardware,
        allow_jit: bool,
    ) -> Result<Verdict, IncompatibleBuild> {
        let (libraries, all_must_run) = self.judged();
        if libraries.is_empty() || self.rules.compiler {
            let bare = GpuCode {
                toolkit: self.facts.toolkit,
                ..GpuCode::default()
            };
            for gpu in hardware.capabilities() {
                bare.runs_on(gpu, hardware.driver)
                    .map_err(IncompatibleBuild::Code)?;
                if let Some(toolkit) = bare
                    .toolkit
                    .filter(|toolkit| self.rules.compiler && !toolkit.knows(gpu))
                {
                    return Err(IncompatibleBuild::Code(IncompatibleCode::WrongToolkit {
                        gpu,
                        toolkit,
                    }));
                }
            }
            return Ok(Verdict::Native);
        }
        let (mut jit, mut failed) = (None, Vec::new());
        for &library in &libraries {
            match self.library(library, hardware, allow_jit) {
                Ok(gpu) => jit = jit.or(gpu),
                Err(unfit) if all_must_run => return Err(unfit),
                Err(unfit) => failed.push((library.file_name().to_owned(), unfit)),
            }
        }
        match failed.first() {
            Some((_, unfit)) if failed.len() == libraries.len() => Err(unfit.clone()),
            _ if self.rules.per_toolkit => Ok(Verdict::Native),
            Some(_) => Ok(Verdict::Partial {
                libraries: failed.into_iter().map(|(name, _)| name).collect(),
            }),
            None => Ok(jit.map_or(Verdict::Native, |gpu| Verdict::Jit { gpu })),
        }
    }

    /// Whether one library runs, and for which GPU it must be compiled first.
    pub fn library(
        &self,
        library: &Library,
        hardware: &Hardware,
        allow_jit: bool,
    ) -> Result<Option<Capability>, IncompatibleBuild> {
        let code = GpuCode {
            toolkit: library.code.toolkit.or(self.facts.toolkit),
            ..library.code.clone()
        };
        let mut jit = None;
        for gpu in hardware.capabilities() {
            if code
                .runs_on(gpu, hardware.driver)
                .map_err(IncompatibleBuild::Code)?
                == Runs::Native
            {
                continue;
            }
            if self.jit_is_broken() {
                return Err(IncompatibleBuild::BrokenJit { gpu });
            }
            if !allow_jit && library.bytes.is_none_or(|bytes| bytes >= HEAVY_JIT) {
                return Err(IncompatibleBuild::HeavyJit { gpu });
            }
            jit = Some(gpu);
        }
        Ok(jit)
    }

    pub fn jit_is_broken(&self) -> bool {
        self.rules
            .no_jit
            .as_ref()
            .is_some_and(|releases| releases.contains(self.version))
    }

    /// The libraries that count, and whether all of them must run or one is enough.
    fn judged(&self) -> (Vec<&Library>, bool) {
        match self.rules.deciding(self.facts) {
            deciding if deciding.is_empty() => (self.facts.libraries.iter().collect(), false),
            deciding => (deciding, true),
        }
    }

    /// The build's code as one body: the architectures on which the libraries that count would run.
    pub fn summary(&self) -> GpuCode {
        let (libraries, all_must_run) = self.judged();
        let serves = |gpu, worst: Runs| {
            !all_must_run
                || libraries.iter().all(|library| {
                    library
                        .code
                        .runs_on(gpu, None)
                        .is_ok_and(|runs| runs <= worst)
                })
        };
        let codes = || libraries.iter().map(|library| &library.code);
        let all_have_ptx = !all_must_run || codes().all(|code| !code.ptx.is_empty());
        let is_library = self.rules.is(super::Role::Library) && !self.rules.toolkit_is_version;
        let oldest: Option<Toolkit> = codes().filter_map(|code| code.toolkit).min();
        GpuCode {
            // NVIDIA compiles its libraries with an older minor than the one that it ships them in.
            toolkit: self.facts.toolkit.or(oldest).map(|toolkit| Toolkit {
                minor: toolkit.minor.filter(|_| !is_library),
                ..toolkit
            }),
            sass: codes()
                .flat_map(|code| code.sass.iter())
                .filter(|arch| serves(arch.capability, Runs::Native))
                .collect(),
            ptx: codes()
                .flat_map(|code| code.ptx.iter())
                .filter(|arch| all_have_ptx && serves(arch.capability, Runs::Jit))
                .collect(),
            ptx_version: codes()
                .filter_map(|code| code.ptx_version)
                .max()
                .filter(|_| all_have_ptx),
        }
    }
}
