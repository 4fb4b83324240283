//! The tools and the variables that a target's environment is to have.

use crate::env::{Setup, prefix_path};
use crate::error::Result;
use crate::model::{Glibc, NvccRequest, PackageSelection};
use crate::project::{LockedTarget, LockedTool, Manifest};
use crate::text;
use crate::tools::{PrefixSpec, Toolbox, nvcc_version, wanted_toolkit};

pub struct WantedTools {
    pub locked: Vec<LockedTool>,
    glibc: Glibc,
    pub setup: Setup,
}

impl WantedTools {
    pub fn new(toolbox: Toolbox, manifest: &Manifest, target: &LockedTarget) -> Result<Self> {
        let mut wanted = Self {
            locked: target.tools.clone(),
            glibc: target.glibc,
            setup: Setup {
                env: manifest.env(target.name.as_str()),
                ..Setup::default()
            },
        };
        if !target.tools.is_empty() {
            let environments = toolbox.context.environments(manifest.lock_folder());
            wanted.setup.tools = Some(prefix_path(&environments, &wanted.spec()));
        }
        let nvcc = nvcc_version(&target.tools);
        if nvcc.is_some() && !target.is_cpu() {
            let request = NvccRequest {
                hardware: &target.hardware(),
                framework_toolkit: wanted_toolkit(toolbox.context.rules()?, &target.packages),
            };
            wanted.setup.arch_list = Some(text::join(request.archs(nvcc), ";"));
        }
        Ok(wanted)
    }

    /// Links them together, unless an earlier install has. The caller holds the project's lease.
    pub fn provide(&self, toolbox: Toolbox, reinstall: &PackageSelection) -> Result<()> {
        if let Some(path) = &self.setup.tools
            && (!self.setup.has_whole_tools() || *reinstall == PackageSelection::All)
        {
            toolbox.install(&self.spec(), path)?;
        }
        Ok(())
    }

    fn spec(&self) -> PrefixSpec<'_> {
        PrefixSpec {
            tools: &self.locked,
            glibc: self.glibc,
        }
    }
}
