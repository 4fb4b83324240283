use std::fmt;

use serde::{Deserialize, Serialize};
use uv_pep508::{MarkerEnvironment, MarkerEnvironmentBuilder};
use uv_platform_tags::{Arch, Os, Tags, TagsOptions};

use super::{Glibc, Platform, PythonVersion};
use crate::cuda::{Capability, Driver};
use crate::error::{Error, Result};
use crate::text;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gpu {
    pub name: String,
    pub capability: Capability,
}

impl Gpu {
    pub fn unnamed(capability: Capability) -> Self {
        Self {
            name: capability.to_string(),
            capability,
        }
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name == self.capability.to_string() {
            write!(f, "a GPU of compute capability {}", self.capability)
        } else {
            write!(f, "{} (compute capability {})", self.name, self.capability)
        }
    }
}

/// A machine, as far as a build cares. No GPUs means CPU builds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hardware {
    pub gpus: Vec<Gpu>,
    pub driver: Option<Driver>,
    pub platform: Platform,
    pub glibc: Glibc,
}

impl Hardware {
    pub fn is_cpu(&self) -> bool {
        self.gpus.is_empty()
    }

    pub fn capabilities(&self) -> impl Iterator<Item = Capability> + '_ {
        self.gpus.iter().map(|gpu| gpu.capability)
    }
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_cpu() {
            return write!(f, "{} without a GPU", self.platform);
        }
        f.write_str(&text::list(&self.gpus))?;
        self.driver
            .map_or(Ok(()), |driver| write!(f, " with driver {driver}"))
    }
}

/// What one solution is for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub name: String,
    pub hardware: Hardware,
    pub python: PythonVersion,
}

impl Target {
    /// The target that stands for this machine, or for the target flags.
    pub const LOCAL: &str = "local";

    pub fn tags(&self) -> Result<Tags> {
        let linux = Os::Manylinux {
            major: 2,
            minor: self.hardware.glibc.0,
        };
        let (os, arch) = match self.hardware.platform {
            Platform::LinuxX86_64 => (linux, Arch::X86_64),
            Platform::LinuxAarch64 => (linux, Arch::Aarch64),
            Platform::MacosArm64 => (
                Os::Macos {
                    major: 14,
                    minor: 0,
                },
                Arch::Aarch64,
            ),
        };
        let python = (3, self.python.minor);
        let options = TagsOptions {
            manylinux_compatible: true,
            gil_disabled: false,
            debug_enabled: false,
            is_cross: false,
        };
        Tags::from_env(
            uv_platform_tags::Platform::new(os, arch),
            python,
            "cpython",
            python,
            options,
        )
        .map_err(|error| Error::usage(format!("target {}: {error}", self.name)))
    }

    pub fn markers(&self) -> Result<MarkerEnvironment> {
        let platform = self.hardware.platform;
        let full = self.python.full().to_string();
        MarkerEnvironment::try_from(MarkerEnvironmentBuilder {
            implementation_name: "cpython",
            implementation_version: &full,
            os_name: "posix",
            platform_machine: platform.machine(),
            platform_python_implementation: "CPython",
            platform_release: "",
            platform_system: if platform.is_linux() {
                "Linux"
            } else {
                "Darwin"
            },
            platform_version: "",
            python_full_version: &full,
            python_version: &self.python.without_patch().to_string(),
            sys_platform: if platform.is_linux() {
                "linux"
            } else {
                "darwin"
            },
        })
        .map_err(|error| Error::usage(format!("target {}: {error}", self.name)))
    }
}

/// Each kind of GPU once, in a fixed order.
pub fn distinct(gpus: impl IntoIterator<Item = Gpu>) -> Vec<Gpu> {
    let mut gpus: Vec<_> = gpus.into_iter().collect();
    gpus.sort_by(|a, b| (a.capability, &a.name).cmp(&(b.capability, &b.name)));
    gpus.dedup();
    gpus
}
