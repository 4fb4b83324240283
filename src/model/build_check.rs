//! Judges whether a whole build runs on a machine.
//!
//! `cuda::GpuCode` answers for one library on one GPU. This adds up those answers over a build's
//! libraries and a machine's GPUs, by the catalog's rules for the package, and checks glibc.

use uv_pep440::Version;

use super::alternatives::{group_alternatives, spans_cuda_majors};
use super::judged_libraries::JudgedLibraries;
use super::{
    Facts, Glibc, Hardware, IncompatibleBuild, JitPolicy, Library, PackageRules, Role, Verdict,
};
use crate::cuda::{Capability, GpuCode, IncompatibleCode, Runs, Toolkit};

/// From this many bytes of fatbins, compiling PTX takes minutes and must be asked for.
const HEAVY_JIT_BYTES: u64 = 100_000_000;

/// A build's facts, with the rules by which they are read.
#[derive(Clone, Copy)]
pub struct BuildCheck<'a> {
    pub facts: &'a Facts,
    pub rules: &'a PackageRules,
    pub version: &'a Version,
}

impl BuildCheck<'_> {
    pub fn verdict(&self, hardware: &Hardware, jit: JitPolicy) -> Verdict {
        let verdict = self.gpu_verdict(hardware, jit);
        match self.check_glibc(hardware) {
            Err(reason) if !matches!(verdict, Verdict::No(_)) => Verdict::No(reason),
            _ => verdict,
        }
    }

    /// A verdict names missing kernels first, so this is for a caller that lets those pass.
    pub fn check_glibc(&self, hardware: &Hardware) -> Result<(), IncompatibleBuild> {
        check_glibc(self.facts.glibc, hardware)
    }

    /// Does it load the one of its libraries that is for the framework's CUDA version?
    pub fn has_library_per_toolkit(&self) -> bool {
        self.rules.per_toolkit || spans_cuda_majors(self.facts)
    }

    /// Is a build of this release useless without GPU code?
    pub fn is_wanted_for_gpu_code(&self) -> bool {
        self.rules
            .gpu_code
            .as_ref()
            .is_some_and(|releases| releases.contains(self.version))
    }

    /// Would the driver take minutes to compile its PTX?
    pub fn is_heavy(&self) -> bool {
        self.judged_libraries().libraries.into_iter().any(is_heavy)
    }

    /// Does the catalog say that this release's PTX is of no use?
    pub fn jit_is_broken(&self) -> bool {
        self.rules
            .no_jit
            .as_ref()
            .is_some_and(|releases| releases.contains(self.version))
    }

    /// The build's code as if it were one library: the architectures on which the build would run.
    pub fn summary(&self) -> GpuCode {
        let judged = self.judged_libraries();
        let mut summary = GpuCode {
            toolkit: self.summary_toolkit(&judged),
            sass: judged
                .codes()
                .flat_map(|code| code.sass.iter())
                .filter(|arch| judged.serves(arch.capability, Runs::Native))
                .collect(),
            ..GpuCode::default()
        };
        let lacks_ptx = judged.all_must_run && judged.codes().any(|code| code.ptx.is_empty());
        if !lacks_ptx {
            summary.ptx = judged
                .codes()
                .flat_map(|code| code.ptx.iter())
                .filter(|arch| judged.serves(arch.capability, Runs::Jit))
                .collect();
            summary.ptx_version = judged.codes().filter_map(|code| code.ptx_version).max();
        }
        summary
    }

    fn summary_toolkit(&self, judged: &JudgedLibraries) -> Option<Toolkit> {
        let oldest = judged.codes().filter_map(|code| code.toolkit).min();
        let mut toolkit = self.facts.toolkit.or(oldest)?;
        // NVIDIA compiles its libraries with an older minor than the one that it ships them in.
        if self.rules.is(Role::Library) && !self.rules.toolkit_is_version {
            toolkit.minor = None;
        }
        Some(toolkit)
    }

    fn gpu_verdict(&self, hardware: &Hardware, jit: JitPolicy) -> Verdict {
        if hardware.is_cpu() {
            Verdict::Cpu
        } else if !self.facts.unreadable.is_empty() && self.rules.deciding(self.facts).is_empty() {
            Verdict::Unreadable
        } else if self.facts.uses_cuda() {
            self.check_kernels_then_driver(hardware, jit)
                .unwrap_or_else(Verdict::No)
        } else if self.facts.is_measured() && self.is_wanted_for_gpu_code() {
            Verdict::No(IncompatibleBuild::CpuBuild)
        } else {
            Verdict::Cpu
        }
    }

    /// No new driver or setting makes up for a missing kernel, so that reason is looked for first.
    fn check_kernels_then_driver(
        &self,
        hardware: &Hardware,
        jit: JitPolicy,
    ) -> Result<Verdict, IncompatibleBuild> {
        let with_any_driver = Hardware {
            driver: None,
            ..hardware.clone()
        };
        self.check_libraries(&with_any_driver, JitPolicy::Allow)?;
        self.check_libraries(hardware, jit)
    }

    fn check_libraries(
        &self,
        hardware: &Hardware,
        jit: JitPolicy,
    ) -> Result<Verdict, IncompatibleBuild> {
        let judged = self.judged_libraries();
        if judged.libraries.is_empty() || self.rules.compiler {
            self.check_toolkit(hardware)?;
            return Ok(Verdict::Native);
        }
        let mut jit_gpu = None;
        let mut failed = Vec::new();
        let mut first_reason = None;
        let libraries = judged.libraries.iter().copied();
        for set in group_alternatives(libraries, |library| &library.name) {
            match self.check_alternatives(&set, hardware, jit) {
                Ok(gpu) => jit_gpu = jit_gpu.or(gpu),
                Err(reason) if judged.all_must_run => return Err(reason),
                Err(reason) => {
                    failed.extend(set);
                    first_reason.get_or_insert(reason);
                }
            }
        }
        if judged.all_must_run {
            failed = self.check_other_libraries(hardware)?;
        }
        match first_reason {
            Some(reason) if failed.len() == judged.libraries.len() => Err(reason),
            // It loads just one of its libraries, so the others are not missed.
            _ if self.rules.per_toolkit => Ok(Verdict::Native),
            _ if failed.is_empty() => {
                Ok(jit_gpu.map_or(Verdict::Native, |gpu| Verdict::Jit { gpu }))
            }
            _ => {
                let names = failed.iter().map(|library| library.file_name().to_owned());
                let mut libraries: Vec<_> = names.collect();
                libraries.dedup();
                Ok(Verdict::Partial { libraries })
            }
        }
    }

    /// Checks the best of `set` on each GPU. Returns the last GPU for which that has only PTX.
    fn check_alternatives(
        &self,
        set: &[&Library],
        hardware: &Hardware,
        jit: JitPolicy,
    ) -> Result<Option<Capability>, IncompatibleBuild> {
        let mut jit_gpu = None;
        for gpu in hardware.capabilities() {
            let outcomes = set
                .iter()
                .map(|library| self.check_library(library, gpu, hardware, jit));
            // A library that only glibc keeps from the GPU came nearer than one without kernels.
            let best = outcomes.min_by_key(|outcome| match outcome {
                Ok(runs) => Ok(*runs),
                Err(reason) => Err(reason.is_about_kernels()),
            });
            if best.transpose()? == Some(Runs::Jit) {
                jit_gpu = Some(gpu);
            }
        }
        Ok(jit_gpu)
    }

    /// The libraries beside the deciding ones whose PTX is too new for the driver. A package does
    /// without a library that has nothing for the GPU, but it takes such a one to run. Where that
    /// is its default for the GPU, the build is refused.
    fn check_other_libraries(
        &self,
        hardware: &Hardware,
    ) -> Result<Vec<&Library>, IncompatibleCode> {
        let mut failed = Vec::new();
        for set in group_alternatives(&self.facts.libraries, |library| &library.name) {
            let [library] = set[..] else {
                continue;
            };
            let mut fails = false;
            for gpu in hardware.capabilities() {
                let outcome = self.code_of(library).runs_on(gpu, hardware.driver);
                if let Err(reason @ IncompatibleCode::PtxTooNew { .. }) = outcome {
                    if self.rules.decides_on(&library.name, gpu) {
                        return Err(reason);
                    }
                    fails = true;
                }
            }
            if fails {
                failed.push(library);
            }
        }
        Ok(failed)
    }

    /// Checks a build by its toolkit alone: it has no kernels, or compiles them at run time.
    fn check_toolkit(&self, hardware: &Hardware) -> Result<(), IncompatibleCode> {
        let code = GpuCode {
            toolkit: self.facts.toolkit,
            ..GpuCode::default()
        };
        for gpu in hardware.capabilities() {
            code.runs_on(gpu, hardware.driver)?;
            if self.rules.compiler
                && let Some(toolkit) = code.toolkit
                && !toolkit.knows(gpu)
            {
                return Err(IncompatibleCode::WrongToolkit { gpu, toolkit });
            }
        }
        Ok(())
    }

    fn check_library(
        &self,
        library: &Library,
        gpu: Capability,
        hardware: &Hardware,
        jit: JitPolicy,
    ) -> Result<Runs, IncompatibleBuild> {
        let runs = self.code_of(library).runs_on(gpu, hardware.driver)?;
        check_glibc(library.glibc, hardware)?;
        match runs {
            Runs::Jit if self.jit_is_broken() => Err(IncompatibleBuild::BrokenJit { gpu }),
            Runs::Jit if jit == JitPolicy::Deny && is_heavy(library) => {
                Err(IncompatibleBuild::HeavyJit { gpu })
            }
            runs => Ok(runs),
        }
    }

    fn code_of(&self, library: &Library) -> GpuCode {
        GpuCode {
            toolkit: library.code.toolkit.or(self.facts.toolkit),
            ..library.code.clone()
        }
    }

    fn judged_libraries(&self) -> JudgedLibraries<'_> {
        JudgedLibraries::of(self.facts, self.rules)
    }
}

fn check_glibc(needs: Option<Glibc>, hardware: &Hardware) -> Result<(), IncompatibleBuild> {
    let has = hardware.glibc;
    match needs {
        Some(needs) if needs > has => Err(IncompatibleBuild::Glibc { needs, has }),
        _ => Ok(()),
    }
}

/// A library of unknown size is heavy: only a probe gives no size, and only frameworks are probed.
fn is_heavy(library: &Library) -> bool {
    library.bytes.is_none_or(|bytes| bytes >= HEAVY_JIT_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::VerdictKind;
    use crate::model::tests::hardware;

    /// Facts with a library that runs on 7.0 and 8.0, and one that runs only on 8.0.
    const TWO_LIBRARIES: &str = "libraries = [
        { name = 'lib/main.so', sass = '7.0 8.0' },
        { name = 'lib/extra.so', sass = '8.0' },
    ]";

    /// Calls `ask` on a check of the facts and rules, which are given as TOML.
    fn check<T>(facts: &str, rules: &str, ask: impl FnOnce(BuildCheck) -> T) -> T {
        ask(BuildCheck {
            facts: &toml::from_str(facts).unwrap(),
            rules: &toml::from_str(rules).unwrap(),
            version: &Version::new([1]),
        })
    }

    fn verdict(facts: &str, rules: &str, gpus: &str) -> Verdict {
        check(facts, rules, |check| {
            check.verdict(&hardware(gpus, "470"), JitPolicy::Deny)
        })
    }

    fn only_ptx(bytes: u64) -> String {
        format!("libraries = [{{ ptx = '7.0', bytes = {bytes} }}]")
    }

    #[test]
    fn without_deciding_libraries_one_that_runs_is_enough() {
        let libraries = vec!["extra.so".to_owned()];
        assert_eq!(
            verdict(TWO_LIBRARIES, "", "7.0"),
            Verdict::Partial { libraries }
        );
    }

    #[test]
    fn a_build_is_refused_if_no_library_runs_on_all_the_gpus() {
        assert_eq!(
            verdict(TWO_LIBRARIES, "", "3.5 8.0").kind(),
            VerdictKind::No
        );
    }

    #[test]
    fn every_deciding_library_must_run() {
        let verdict = verdict(TWO_LIBRARIES, "decides = ['*.so']", "7.0");
        assert_eq!(verdict.kind(), VerdictKind::No);
    }

    #[test]
    fn other_libraries_do_not_count_beside_a_deciding_one() {
        let verdict = verdict(TWO_LIBRARIES, "decides = ['main.so']", "7.0");
        assert_eq!(verdict, Verdict::Native);
    }

    #[test]
    fn a_package_with_a_library_for_each_toolkit_is_never_partial() {
        let verdict = verdict(TWO_LIBRARIES, "per-toolkit = true", "7.0");
        assert_eq!(verdict, Verdict::Native);
    }

    #[test]
    fn of_alternatives_one_that_runs_on_each_gpu_is_enough() {
        let facts = "libraries = [
            { name = 'sm80/ops.so', sass = '8.0' },
            { name = 'sm70/ops.so', sass = '7.0' },
        ]";
        assert_eq!(verdict(facts, "", "7.0 8.0"), Verdict::Native);
        assert_eq!(verdict(facts, "", "6.0").kind(), VerdictKind::No);
    }

    #[test]
    fn ptx_that_the_driver_cannot_compile_is_missed_even_beside_a_deciding_library() {
        let facts = "libraries = [
            { name = 'main.so', sass = '7.0 8.0' },
            { name = 'extra.so', sass = '7.0', ptx = '7.0', ptx-version = '7.8' },
        ]";
        let libraries = vec!["extra.so".to_owned()];
        let verdict = verdict(facts, "decides = ['main.so']", "8.0");
        assert_eq!(verdict, Verdict::Partial { libraries });
    }

    #[test]
    fn a_missing_kernel_is_reported_before_an_old_driver() {
        let facts = "cuda = '12.6'\nlibraries = [{ sass = '8.0' }]";
        assert!(matches!(
            verdict(facts, "", "8.0 9.0"),
            Verdict::No(IncompatibleBuild::Code(IncompatibleCode::NoKernels { .. }))
        ));
    }

    #[test]
    fn only_heavy_ptx_must_be_allowed() {
        let gpu = Capability::new(8, 0);
        let light = only_ptx(HEAVY_JIT_BYTES - 1);
        let heavy = only_ptx(HEAVY_JIT_BYTES);
        assert_eq!(verdict(&light, "", "8.0"), Verdict::Jit { gpu });
        assert_eq!(
            verdict(&heavy, "", "8.0"),
            Verdict::No(IncompatibleBuild::HeavyJit { gpu })
        );
    }

    #[test]
    fn allowing_jit_admits_heavy_ptx_but_not_broken_ptx() {
        let allowed = |check: BuildCheck| check.verdict(&hardware("8.0", ""), JitPolicy::Allow);
        let gpu = Capability::new(8, 0);
        let heavy = only_ptx(HEAVY_JIT_BYTES);
        assert_eq!(check(&heavy, "", allowed), Verdict::Jit { gpu });
        assert_eq!(
            check(&heavy, "no-jit = '<2'", allowed),
            Verdict::No(IncompatibleBuild::BrokenJit { gpu })
        );
    }

    #[test]
    fn a_build_without_gpu_code_is_refused_only_once_that_is_measured() {
        let rules = "gpu-code = '>=0'";
        assert_eq!(verdict("", rules, "8.0"), Verdict::Cpu);
        assert_eq!(
            verdict("provenance = 'scanned'", rules, "8.0"),
            Verdict::No(IncompatibleBuild::CpuBuild)
        );
    }

    #[test]
    fn only_a_compiler_must_know_the_gpu() {
        assert_eq!(verdict("cuda = '11.4'", "", "9.0"), Verdict::Native);
        let compiler = verdict("cuda = '11.4'", "compiler = true", "9.0");
        assert_eq!(compiler.kind(), VerdictKind::No);
    }

    #[test]
    fn glibc_counts_without_a_gpu_too() {
        let too_old = IncompatibleBuild::Glibc {
            needs: Glibc(34),
            has: Glibc::DEFAULT,
        };
        assert_eq!(verdict("glibc = '2.34'", "", ""), Verdict::No(too_old));
    }

    #[test]
    fn a_summary_holds_only_what_all_deciding_libraries_run_on() {
        let sass = |rules| {
            check(TWO_LIBRARIES, rules, |check| {
                check.summary().sass.to_string()
            })
        };
        assert_eq!(sass("decides = ['*.so']"), "8.0");
        assert_eq!(sass(""), "7.0 8.0");
    }
}
