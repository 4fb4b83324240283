//! Which tools a build gets: the manifest's, and a compiler from conda-forge if the machine has none.

use std::collections::BTreeMap;

use super::nvcc::{Nvcc, NvccSearch, find_nvcc};
use super::request::BuildRequest;
use crate::cuda::Toolkit;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Hardware, NvccRequest, PackageName, Rules, ToolSpec};
use crate::project::{LockedPackage, LockedTool};
use crate::settings::variables::CUDA_HOME_NAMES;
use crate::tools::{self, ToolRequest, Toolbox, nvcc_version, wanted_toolkit};
use crate::{machine, text};

#[derive(Default)]
pub struct BuildTools {
    /// The manifest's.
    pub own: Vec<LockedTool>,
    /// The `nvcc` family, where neither the manifest nor the machine has one that suits.
    pub fetched: Vec<LockedTool>,
    /// The machine's compiler, if it is the one to use.
    pub system: Option<Nvcc>,
}

pub struct ToolChooser<'a> {
    pub toolbox: Toolbox<'a>,
    pub rules: &'a Rules,
    pub name: &'a PackageName,
    pub request: &'a BuildRequest<'a>,
    /// Those of the build's environment.
    pub packages: &'a [LockedPackage],
    /// `[build.NAME] env`.
    pub configured: &'a BTreeMap<String, String>,
    pub is_cuda: bool,
}

impl<'a> ToolChooser<'a> {
    /// What any compiler must suit.
    pub fn nvcc_request(&self) -> NvccRequest<'a> {
        NvccRequest {
            hardware: &self.request.target.hardware,
            framework_toolkit: wanted_toolkit(self.rules, self.packages),
        }
    }

    /// What the machine has, with no download. Metadata can often be had with that.
    pub fn at_hand(&self) -> Result<BuildTools> {
        let mut tools = BuildTools::default();
        if self.is_cuda
            && let NvccSearch::Found(nvcc) = find_nvcc(self.nvcc_request(), self.configured)?
        {
            tools.system = Some(nvcc);
        }
        Ok(tools)
    }

    /// Would [`Self::complete`] give more than `at_hand`?
    pub fn has_more_than(&self, at_hand: &BuildTools) -> bool {
        !self.request.policy.tools.is_empty() || (self.is_cuda && at_hand.system.is_none())
    }

    pub fn complete(&self) -> Result<BuildTools> {
        let mut tools = BuildTools {
            own: self.request.tools.to_vec(),
            ..BuildTools::default()
        };
        if tools.own.is_empty() {
            tools.own = self.solve(&self.request.policy.tools)?;
        }
        let names_toolkit = CUDA_HOME_NAMES
            .iter()
            .any(|name| self.configured.contains_key(*name));
        if !self.is_cuda || (nvcc_version(&tools.own).is_some() && !names_toolkit) {
            return Ok(tools);
        }
        match find_nvcc(self.nvcc_request(), self.configured)? {
            NvccSearch::Found(nvcc) => tools.system = Some(nvcc),
            NvccSearch::Unsuitable(cause) if names_toolkit => {
                let hint = format!(
                    "without a toolkit in `env` under [build.{}], gpuenv fetches one",
                    self.name
                );
                return Err(self.no_nvcc(&cause, vec![hint]));
            }
            NvccSearch::Unsuitable(cause) => tools.fetched = self.fetched(&cause)?,
        }
        Ok(tools)
    }

    /// Says what is about to be downloaded, before it is.
    pub fn announce(&self, tools: &BuildTools) -> Result<()> {
        if tools.fetched.is_empty() {
            return Ok(());
        }
        let uncached = self.toolbox.uncached(&tools.fetched)?;
        let source = match uncached.iter().map(|tool| tool.size).sum() {
            0 => "from the cache".to_owned(),
            bytes => format!(
                "from conda-forge: {} to fetch, unless GPUENV_NVCC_DOWNLOADS=0",
                text::size(bytes)
            ),
        };
        self.toolbox.context.progress.note(&format!(
            "This machine has no nvcc that suits {}, which gets {} {source}",
            self.name,
            tools::summary(&tools.fetched)
        ));
        Ok(())
    }

    /// `cause` is why the machine's own compilers will not do.
    fn fetched(&self, cause: &str) -> Result<Vec<LockedTool>> {
        if !self.toolbox.context.settings.nvcc_downloads {
            let hint = "`gpuenv add --tool nvcc` gets it from conda-forge, without root";
            return Err(self.no_nvcc(cause, vec![hint.to_owned()]));
        }
        let locked = self.request.build_tools;
        if nvcc_version(locked).is_some_and(|toolkit| self.nvcc_request().suits(toolkit)) {
            return Ok(locked.to_vec());
        }
        self.solve(&[ToolSpec::nvcc()]).map_err(|error| {
            if error.code != ErrorCode::NoNvcc {
                return error.about(format!("{} needs nvcc, and {cause}", self.name));
            }
            self.no_nvcc(&format!("{cause}, and {}", error.message), error.hints)
        })
    }

    fn solve(&self, specs: &[ToolSpec]) -> Result<Vec<LockedTool>> {
        let target = &self.request.target.hardware;
        // They run here.
        let hardware = Hardware {
            platform: machine::platform(),
            glibc: machine::glibc().map_or(target.glibc, |own| own.min(target.glibc)),
            ..target.clone()
        };
        // A build without the framework still runs beside its libraries.
        let locked_major = self.request.preferences.major;
        let of_lock = locked_major.map(|major| Toolkit { major, minor: None });
        self.toolbox.solve(&ToolRequest {
            specs: specs.to_vec(),
            hardware,
            toolkit: self.nvcc_request().framework_toolkit.or(of_lock),
            exclude_newer: self.request.policy.exclude_newer,
            preferred: Vec::new(),
        })
    }

    fn no_nvcc(&self, cause: &str, hints: Vec<String>) -> Error {
        let name = self.name;
        let wanted = self.nvcc_request().framework_toolkit;
        let (compiler, module) = match wanted {
            Some(toolkit) => (
                format!("the nvcc of CUDA {toolkit}"),
                format!("cuda/{toolkit}"),
            ),
            None => ("nvcc".to_owned(), "cuda".to_owned()),
        };
        let message = format!("{name} compiles CUDA code, and needs {compiler}: {cause}");
        let error = Error {
            hints,
            ..Error::refusal(ErrorCode::NoNvcc, message)
        };
        error
            .hint(format!(
                "or set CUDA_HOME to such a toolkit, as `module load {module}` does on a cluster"
            ))
            .hint(format!(
                "if its CUDA code is optional, set `cuda = false` under [build.{name}]"
            ))
    }
}
