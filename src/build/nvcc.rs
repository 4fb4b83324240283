//! Finding an `nvcc` that can compile for a target.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::cuda::{Capability, GpuCode, Toolkit};
use crate::error::{Error, ErrorCode, Result};
use crate::machine::system_path;
use crate::model::{Hardware, PackageName};
use crate::settings::variables;
use crate::text::regex;
use crate::{disk, process};

/// The versions that a hint may name when the framework does not decide, the best first.
const COMMON_TOOLKITS: [Toolkit; 5] = [
    Toolkit::new(13, 0),
    Toolkit::new(12, 9),
    Toolkit::new(12, 6),
    Toolkit::new(12, 0),
    Toolkit::new(11, 8),
];

/// The version that a hint names when none suits.
const FALLBACK_TOOLKIT: Toolkit = Toolkit::new(12, 9);

/// A CUDA toolkit on this machine.
pub struct Nvcc {
    /// The folder that holds `bin/nvcc`.
    pub cuda_home: PathBuf,
    pub toolkit: Toolkit,
}

/// What a compiler must suit.
#[derive(Clone, Copy)]
pub struct NvccRequest<'a> {
    pub hardware: &'a Hardware,
    /// The CUDA version of the framework that the package is compiled against.
    pub framework_toolkit: Option<Toolkit>,
}

/// Why a toolkit does not suit.
#[derive(Debug, PartialEq, Eq)]
enum Mismatch {
    OtherMajor { framework_toolkit: Toolkit },
    UnknownGpu(Capability),
    DriverTooOld,
}

impl fmt::Display for Mismatch {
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
    /// The first compiler that suits, for the build of `name`. `build_variables` are the manifest's
    /// for that build, and may name a toolkit.
    pub fn find(
        &self,
        name: &PackageName,
        build_variables: &BTreeMap<String, String>,
    ) -> Result<Nvcc> {
        let mut first_mismatch = None;
        for folder in search_folders(build_variables) {
            let program = folder.join("nvcc");
            let Some(toolkit) = version_of(&program)? else {
                continue;
            };
            let Some(mismatch) = self.mismatch(toolkit) else {
                let cuda_home = folder.parent().map(Path::to_owned).unwrap_or_default();
                return Ok(Nvcc { cuda_home, toolkit });
            };
            first_mismatch.get_or_insert_with(|| {
                format!("{} is CUDA {toolkit}, and {mismatch}", program.display())
            });
        }
        let cause = first_mismatch.unwrap_or("there is none on PATH or in CUDA_HOME".into());
        Err(no_nvcc(name, self.toolkit_to_suggest(), &cause))
    }

    /// The framework's CUDA version, if its minor is known.
    pub fn exact_framework_toolkit(&self) -> Option<Toolkit> {
        self.framework_toolkit
            .filter(|toolkit| toolkit.minor.is_some())
    }

    fn toolkit_to_suggest(&self) -> Toolkit {
        self.exact_framework_toolkit()
            .into_iter()
            .chain(COMMON_TOOLKITS)
            .find(|&toolkit| self.mismatch(toolkit).is_none())
            .or(self.framework_toolkit)
            .unwrap_or(FALLBACK_TOOLKIT)
    }

    fn mismatch(&self, toolkit: Toolkit) -> Option<Mismatch> {
        if let Some(framework_toolkit) = self.framework_toolkit
            && framework_toolkit.major != toolkit.major
        {
            return Some(Mismatch::OtherMajor { framework_toolkit });
        }
        let code = GpuCode {
            toolkit: Some(toolkit),
            ..GpuCode::default()
        };
        for gpu in self.hardware.capabilities() {
            if arch_for(toolkit, gpu).is_none() {
                return Some(Mismatch::UnknownGpu(gpu));
            }
            if code.runs_on(gpu, self.hardware.driver).is_err() {
                return Some(Mismatch::DriverTooOld);
            }
        }
        None
    }
}

/// The architecture that `toolkit` should compile for `gpu`. A GPU that is newer than the compiler
/// runs code for an older minor of its major: CUDA 11.7 serves an 8.9 with 8.6.
pub fn arch_for(toolkit: Toolkit, gpu: Capability) -> Option<Capability> {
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

/// Where to look: only in the toolkit that a variable names, or else on `PATH` and in `/usr/local`.
fn search_folders(build_variables: &BTreeMap<String, String>) -> Vec<PathBuf> {
    let names = variables::CUDA_HOME_NAMES;
    for (name, inherited) in names.into_iter().zip(variables::cuda_homes()) {
        if let Some(home) = build_variables.get(name).map(PathBuf::from).or(inherited)
            && !home.as_os_str().is_empty()
        {
            return vec![home.join("bin")];
        }
    }
    let mut folders = variables::search_path();
    for home in disk::children(&system_path("/usr/local")) {
        if disk::file_name(&home).starts_with("cuda") {
            folders.push(home.join("bin"));
        }
    }
    folders
}

/// `None` if `program` is absent, or does not answer like nvcc.
fn version_of(program: &Path) -> Result<Option<Toolkit>> {
    if !disk::is_executable(program) {
        return Ok(None);
    }
    let mut command = Command::new(program);
    let output = process::run(command.arg("--version"), Duration::from_secs(60))?;
    let release = regex!(r"release (\d+\.\d+)").captures(&output.stdout);
    Ok(release.and_then(|release| release[1].parse().ok()))
}

fn no_nvcc(name: &PackageName, wanted: Toolkit, cause: &str) -> Error {
    // conda-forge has the compiler itself from CUDA 12. Up to 11.7, it has an installer of it.
    let packages = if wanted.major >= 12 {
        format!("cuda-nvcc cuda-libraries-dev cuda-version={wanted}")
    } else {
        format!("cudatoolkit-dev={}", wanted.min(Toolkit::new(11, 7)))
    };
    Error::refusal(
        ErrorCode::NoNvcc,
        format!("{name} compiles CUDA code, and needs the nvcc of CUDA {wanted}: {cause}"),
    )
    .hint(format!(
        "get it without root: micromamba create -y -p ~/cuda-{wanted} -c conda-forge {packages} \
         && export CUDA_HOME=~/cuda-{wanted}"
    ))
    .hint(format!(
        "on a cluster, try `module load cuda/{wanted}`; \
         if its CUDA code is optional, set `cuda = false` under [build.{name}]"
    ))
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
        assert_eq!(mismatch, Some(Mismatch::OtherMajor { framework_toolkit }));
    }

    #[test]
    fn the_suggested_toolkit_is_the_newest_that_the_driver_runs() {
        let request = NvccRequest {
            hardware: &hardware("8.6", "470"),
            framework_toolkit: None,
        };
        assert_eq!(request.toolkit_to_suggest(), Toolkit::new(11, 8));
    }
}
