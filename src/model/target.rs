//! A target: the hardware and Python that one solution is for, with its wheel tags and markers.

use std::fmt;

use uv_pep508::{MarkerEnvironment, MarkerEnvironmentBuilder};
use uv_platform_tags::{Arch, Os, Tags, TagsOptions};

use super::{Hardware, Platform, PythonVersion};
use crate::error::{Error, Result};

/// The release that a macOS target is taken to run.
const MACOS: Os = Os::Macos {
    major: 14,
    minor: 0,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Target {
    pub name: String,
    pub hardware: Hardware,
    pub python: PythonVersion,
}

impl Target {
    /// The name of the target that stands for this machine, or for the target flags.
    pub const LOCAL: &str = "local";

    /// The wheel tags that it can install, by priority.
    pub fn tags(&self) -> Result<Tags> {
        let linux = Os::Manylinux {
            major: 2,
            minor: self.hardware.glibc.0,
        };
        let platform = match self.hardware.platform {
            Platform::LinuxX86_64 => uv_platform_tags::Platform::new(linux, Arch::X86_64),
            Platform::LinuxAarch64 => uv_platform_tags::Platform::new(linux, Arch::Aarch64),
            Platform::MacosArm64 => uv_platform_tags::Platform::new(MACOS, Arch::Aarch64),
        };
        let python = (3, self.python.minor);
        let options = TagsOptions {
            manylinux_compatible: true,
            gil_disabled: false,
            debug_enabled: false,
            is_cross: false,
        };
        Tags::from_env(platform, python, "cpython", python, options)
            .map_err(|error| self.invalid(error))
    }

    /// The values against which a requirement's marker is evaluated.
    pub fn markers(&self) -> Result<MarkerEnvironment> {
        let platform = self.hardware.platform;
        let (platform_system, sys_platform) = match platform {
            Platform::LinuxX86_64 | Platform::LinuxAarch64 => ("Linux", "linux"),
            Platform::MacosArm64 => ("Darwin", "darwin"),
        };
        let full_version = self.python.full().to_string();
        MarkerEnvironment::try_from(MarkerEnvironmentBuilder {
            implementation_name: "cpython",
            implementation_version: &full_version,
            os_name: "posix",
            platform_machine: platform.machine(),
            platform_python_implementation: "CPython",
            platform_release: "",
            platform_system,
            platform_version: "",
            python_full_version: &full_version,
            python_version: &self.python.without_patch().to_string(),
            sys_platform,
        })
        .map_err(|error| self.invalid(error))
    }

    fn invalid(&self, cause: impl fmt::Display) -> Error {
        Error::usage(format!("target {}: {cause}", self.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::parse_wheel_name;
    use crate::model::tests::hardware;

    fn target(platform: Platform) -> Target {
        Target {
            name: Target::LOCAL.to_owned(),
            hardware: Hardware {
                platform,
                ..hardware("", "")
            },
            python: PythonVersion::minor(12),
        }
    }

    #[test]
    fn tags_stop_at_the_targets_glibc() {
        let tags = target(Platform::LinuxX86_64).tags().unwrap();
        let installs = |minor| {
            let name = format!("a-1-cp312-cp312-manylinux_2_{minor}_x86_64.whl");
            parse_wheel_name(&name).unwrap().is_compatible(&tags)
        };
        assert!(installs(28));
        assert!(!installs(29));
    }

    #[test]
    fn a_mac_has_the_markers_that_python_gives_there() {
        let markers = target(Platform::MacosArm64).markers().unwrap();
        assert_eq!(markers.sys_platform(), "darwin");
        assert_eq!(markers.platform_system(), "Darwin");
        assert_eq!(markers.platform_machine(), "arm64");
    }
}
