//! Whether one body of GPU code runs on one GPU, with one driver.

use serde::{Deserialize, Serialize};

use super::{Arch, ArchSet, Capability, Driver, PtxVersion, Toolkit};

const JETSON_ORIN: Capability = Capability::new(8, 7);
/// The discrete GPU that is nearest to Orin.
const ORIN_AS_SERVER: Capability = Capability::new(8, 6);
/// From this toolkit on, builds for Arm servers run on Orin too.
const FIRST_WITH_ORIN_AS_SERVER: Toolkit = Toolkit::new(13, 2);

/// A body of GPU code: what it was compiled for, and by what. Its serde keys are a wire form.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default)]
pub struct GpuCode {
    #[serde(rename = "cuda", skip_serializing_if = "Option::is_none")]
    pub toolkit: Option<Toolkit>,
    /// The architectures for which it has machine code.
    #[serde(skip_serializing_if = "ArchSet::is_empty")]
    pub sass: ArchSet,
    /// The architectures for which it has PTX.
    #[serde(skip_serializing_if = "ArchSet::is_empty")]
    pub ptx: ArchSet,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ptx_version: Option<PtxVersion>,
}

/// How code runs, the faster way first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Runs {
    Native,
    /// After the driver has compiled its PTX.
    Jit,
}

/// Why code cannot run on a GPU.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum IncompatibleCode {
    /// No machine code or usable PTX for this GPU.
    NoKernels { gpu: Capability, has: ArchSet },
    /// The toolkit itself does not serve this GPU.
    WrongToolkit { gpu: Capability, toolkit: Toolkit },
    /// The toolkit is newer than the driver can load.
    DriverTooOld {
        toolkit: Toolkit,
        needs: Driver,
        has: Driver,
    },
    /// Only PTX reaches this GPU, and the driver does not know its version.
    PtxTooNew {
        gpu: Capability,
        needs: Driver,
        has: Driver,
    },
}

impl GpuCode {
    pub fn has_kernels(&self) -> bool {
        !self.sass.is_empty() || !self.ptx.is_empty()
    }

    /// With no `driver`, only the kernels are judged. With no kernels, only the toolkit is.
    pub fn runs_on(
        &self,
        gpu: Capability,
        driver: Option<Driver>,
    ) -> Result<Runs, IncompatibleCode> {
        let runs = self.kernels_for(gpu)?;
        if let Some(driver) = driver {
            self.check_driver_loads(driver)?;
            if runs == Runs::Jit {
                self.check_driver_compiles(gpu, driver)?;
            }
        }
        Ok(runs)
    }

    fn kernels_for(&self, gpu: Capability) -> Result<Runs, IncompatibleCode> {
        if !self.has_kernels() {
            return match self.toolkit {
                Some(toolkit) if gpu < toolkit.oldest_gpu() => {
                    Err(IncompatibleCode::WrongToolkit { gpu, toolkit })
                }
                _ => Ok(Runs::Native),
            };
        }
        if self.sass.iter().any(|arch| self.sass_runs_on(arch, gpu)) {
            Ok(Runs::Native)
        } else if self.ptx.iter().any(|arch| arch.compiles_for(gpu)) {
            Ok(Runs::Jit)
        } else {
            let has = self.sass.iter().chain(self.ptx.iter()).collect();
            Err(IncompatibleCode::NoKernels { gpu, has })
        }
    }

    fn sass_runs_on(&self, arch: Arch, gpu: Capability) -> bool {
        let counts_as_server =
            gpu == JETSON_ORIN && self.toolkit >= Some(FIRST_WITH_ORIN_AS_SERVER);
        arch.runs_on(gpu) || (counts_as_server && arch.runs_on(ORIN_AS_SERVER))
    }

    fn check_driver_loads(&self, has: Driver) -> Result<(), IncompatibleCode> {
        let Some(toolkit) = self.toolkit else {
            return Ok(());
        };
        let needs = Driver::for_machine_code(toolkit);
        if has.at_least(needs) {
            return Ok(());
        }
        Err(IncompatibleCode::DriverTooOld {
            toolkit,
            needs,
            has,
        })
    }

    /// PTX of an unknown version is taken to be of the newest that its toolkit writes.
    fn check_driver_compiles(&self, gpu: Capability, has: Driver) -> Result<(), IncompatibleCode> {
        let level = self.ptx_version.map(PtxVersion::toolkit).or(self.toolkit);
        match level.map(Driver::for_level) {
            Some(needs) if !has.at_least(needs) => {
                Err(IncompatibleCode::PtxTooNew { gpu, needs, has })
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(
        toolkit: &str,
        sass: &str,
        ptx: &str,
        gpu: &str,
        driver: &str,
    ) -> Result<Runs, IncompatibleCode> {
        let code = GpuCode {
            toolkit: toolkit.parse().ok(),
            sass: sass.parse().unwrap(),
            ptx: ptx.parse().unwrap(),
            ptx_version: None,
        };
        code.runs_on(gpu.parse().unwrap(), driver.parse().ok())
    }

    #[test]
    fn machine_code_runs_on_later_minors_of_its_major_only() {
        for (sass, gpu, runs) in [
            ("6.0", "6.1", true),
            ("3.7", "3.5", false),
            ("8.6", "8.9", true),
            ("10.0", "12.0", false),
            ("10.0a", "10.3", false),
            ("10.0f", "10.3", true),
            ("12.0", "12.1", true),
            ("8.0", "8.7", false),
            ("8.7", "8.9", false),
            ("10.1", "11.0", true),
        ] {
            assert_eq!(
                judge("", sass, "", gpu, "").is_ok(),
                runs,
                "{sass} on {gpu}"
            );
        }
    }

    #[test]
    fn from_cuda_13_2_server_code_runs_on_orin() {
        assert!(judge("13.1", "8.0", "", "8.7", "").is_err());
        assert_eq!(judge("13.2", "8.0", "", "8.7", ""), Ok(Runs::Native));
    }

    #[test]
    fn ptx_needs_a_driver_that_knows_its_version() {
        assert_eq!(judge("11.7", "7.0", "7.0", "7.5", "470"), Ok(Runs::Native));
        assert!(matches!(
            judge("11.7", "7.0", "7.0", "8.6", "470"),
            Err(IncompatibleCode::PtxTooNew { .. })
        ));
        assert_eq!(judge("11.7", "7.0", "7.0", "8.6", "515"), Ok(Runs::Jit));
    }

    #[test]
    fn ptx_for_an_exact_architecture_reaches_no_later_gpu() {
        assert!(matches!(
            judge("12.8", "", "9.0a", "10.0", "570"),
            Err(IncompatibleCode::NoKernels { .. })
        ));
    }

    #[test]
    fn a_library_without_kernels_follows_its_toolkit() {
        assert!(judge("12.8", "", "", "5.0", "570").is_ok());
        assert!(matches!(
            judge("13.0", "", "", "7.0", "580"),
            Err(IncompatibleCode::WrongToolkit { .. })
        ));
        assert!(matches!(
            judge("13.0", "", "", "9.0", "570"),
            Err(IncompatibleCode::DriverTooOld { .. })
        ));
    }
}
