//! Compiling a CUDA extension for a target, on a machine that may have no GPU.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use crate::cuda::{Capability, GpuCode, Toolkit};
use crate::error::{Error, ErrorCode, Result};
use crate::machine::{Limits, system_path};
use crate::model::{Hardware, PackageName};
use crate::text::regex;
use crate::{disk, process, text};

/// What one compiler process may need. Those of flash-attn take about this much.
const MEMORY_PER_JOB: u64 = 4 << 30;

pub struct CudaBuild<'a> {
    pub name: &'a PackageName,
    pub hardware: &'a Hardware,
    /// The CUDA version of the framework that it is built against.
    pub host: Option<Toolkit>,
    /// The manifest's variables for this build.
    pub given: &'a BTreeMap<String, String>,
}

impl CudaBuild<'_> {
    /// The CUDA version to ask the user for.
    fn wanted(&self) -> Toolkit {
        let serves = |toolkit: &Toolkit| self.objection(*toolkit).is_none();
        let usual = [(13, 0), (12, 9), (12, 6), (12, 0), (11, 8)]
            .map(|(major, minor)| Toolkit::new(major, minor));
        self.host
            .filter(|host| host.minor.is_some())
            .into_iter()
            .chain(usual)
            .find(serves)
            .or(self.host)
            .unwrap_or(usual[1])
    }

    /// The architecture to compile for a GPU. For one that is newer than the compiler, an older one of its major serves.
    fn arch(toolkit: Toolkit, gpu: Capability) -> Option<Capability> {
        let older = (0..=gpu.minor)
            .rev()
            .map(|minor| Capability::new(gpu.major, minor))
            .filter(|older| {
                !gpu.is_tegra() && !older.is_tegra() && Toolkit::first_for(*older).is_some()
            });
        [gpu]
            .into_iter()
            .chain(older)
            .find(|&arch| toolkit.knows(arch))
    }

    fn objection(&self, toolkit: Toolkit) -> Option<String> {
        if let Some(host) = self.host.filter(|host| host.major != toolkit.major) {
            return Some(format!("the locked framework is built for CUDA {host}"));
        }
        self.hardware
            .capabilities()
            .find_map(|gpu| match Self::arch(toolkit, gpu) {
                None => Some(format!("it cannot compile for {gpu}")),
                Some(_) => GpuCode {
                    toolkit: Some(toolkit),
                    ..GpuCode::default()
                }
                .runs_on(gpu, self.hardware.driver)
                .err()
                .map(|_| "the target's driver is too old for it".to_owned()),
            })
    }

    /// The folder of a suitable toolkit, and its version.
    pub fn find_nvcc(&self) -> Result<(PathBuf, Toolkit)> {
        let named = ["CUDA_HOME", "CUDA_PATH"].iter().find_map(|name| {
            self.given
                .get(*name)
                .cloned()
                .or(std::env::var(name).ok())
                .filter(|home| !home.is_empty())
        });
        let usual = disk::children(&system_path("/usr/local"))
            .into_iter()
            .filter(|path| disk::file_name(path).starts_with("cuda"))
            .map(|home| home.join("bin"));
        let folders: Vec<_> = named.map_or_else(
            || {
                crate::settings::variables::search_path()
                    .into_iter()
                    .chain(usual)
                    .collect()
            },
            |home| vec![PathBuf::from(home).join("bin")],
        );
        let mut first_objection = None;
        for nvcc in folders
            .iter()
            .map(|folder| folder.join("nvcc"))
            .filter(|path| disk::is_executable(path))
        {
            let said = process::run(
                Command::new(&nvcc).arg("--version"),
                Duration::from_secs(60),
            )?
            .stdout;
            let Some(toolkit) = regex!(r"release (\d+\.\d+)")
                .captures(&said)
                .and_then(|found| found[1].parse().ok())
            else {
                continue;
            };
            match self.objection(toolkit) {
                None => {
                    return Ok((
                        nvcc.ancestors()
                            .nth(2)
                            .map(PathBuf::from)
                            .unwrap_or_default(),
                        toolkit,
                    ));
                }
                Some(why) => {
                    first_objection
                        .get_or_insert(format!("{} is CUDA {toolkit}, and {why}", nvcc.display()));
                }
            }
        }
        let (name, wanted) = (self.name, self.wanted());
        // conda-forge has the compiler itself from CUDA 12, and before that an installer of it, up to 11.7.
        let packages = if wanted.major >= 12 {
            format!("cuda-nvcc cuda-libraries-dev cuda-version={wanted}")
        } else {
            format!("cudatoolkit-dev={}", wanted.min(Toolkit::new(11, 7)))
        };
        Err(Error::refusal(ErrorCode::NoNvcc, format!("{name} compiles CUDA code, and needs the nvcc of CUDA {wanted}: {}", first_objection.unwrap_or("there is none on PATH or in CUDA_HOME".into())))
            .hint(format!("get it without root: micromamba create -y -p ~/cuda-{wanted} -c conda-forge {packages} && export CUDA_HOME=~/cuda-{wanted}"))
            .hint(format!("on a cluster, try `module load cuda/{wanted}`; if its CUDA code is optional, set `cuda = false` under [build.{name}]")))
    }

    /// The variables that tell a build what to compile for. `own` is the package's own variable for that.
    pub fn variables(
        &self,
        nvcc: Option<(PathBuf, Toolkit)>,
        own: Option<&String>,
    ) -> BTreeMap<String, String> {
        // The framework's build helper refuses an architecture that its own CUDA does not know.
        let toolkit = nvcc
            .as_ref()
            .map(|(_, toolkit)| *toolkit)
            .into_iter()
            .chain(self.host.filter(|host| host.minor.is_some()))
            .min();
        let archs: BTreeSet<_> = self
            .hardware
            .capabilities()
            .map(|gpu| {
                toolkit
                    .and_then(|toolkit| Self::arch(toolkit, gpu))
                    .unwrap_or(gpu)
            })
            .collect();
        let (dotted, numbers) = (
            text::join(&archs, ";"),
            text::join(&archs, ";").replace('.', ""),
        );
        let mut variables = BTreeMap::from([
            ("FORCE_CUDA".into(), "1".into()),
            ("TORCH_CUDA_ARCH_LIST".into(), dotted),
            ("CUDAARCHS".into(), numbers.clone()),
        ]);
        variables.extend(own.map(|name| (name.clone(), numbers)));
        variables.extend(nvcc.map(|(home, _)| ("CUDA_HOME".into(), home.display().to_string())));
        if std::env::var_os("MAX_JOBS").is_none() {
            let cores = std::thread::available_parallelism().map_or(1, usize::from) as u64;
            variables.insert(
                "MAX_JOBS".into(),
                Limits::read()
                    .usable_memory()
                    .map_or(cores, |bytes| (bytes / MEMORY_PER_JOB).clamp(1, cores))
                    .to_string(),
            );
        }
        variables
    }
}
