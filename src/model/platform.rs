//! The pairs of operating system and CPU architecture that gpuenv resolves for.

use std::fmt;
use std::str::FromStr;

use crate::text::serde_as_text;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Platform {
    #[default]
    LinuxX86_64,
    LinuxAarch64,
    MacosArm64,
}

impl Platform {
    pub fn is_linux(self) -> bool {
        match self {
            Self::LinuxX86_64 | Self::LinuxAarch64 => true,
            Self::MacosArm64 => false,
        }
    }

    /// As `uname -m` prints it.
    pub fn machine(self) -> &'static str {
        match self {
            Self::LinuxX86_64 => "x86_64",
            Self::LinuxAarch64 => "aarch64",
            Self::MacosArm64 => "arm64",
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::LinuxX86_64 => "linux-x86_64",
            Self::LinuxAarch64 => "linux-aarch64",
            Self::MacosArm64 => "macos-arm64",
        })
    }
}

impl FromStr for Platform {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().replace('_', "-").as_str() {
            "linux-x86-64" | "x86-64" | "linux-amd64" => Ok(Self::LinuxX86_64),
            "linux-aarch64" | "aarch64" | "linux-arm64" => Ok(Self::LinuxAarch64),
            "macos-arm64" | "macos-aarch64" => Ok(Self::MacosArm64),
            _ => Err(format!(
                "`{text}` is not one of linux-x86_64, linux-aarch64 and macos-arm64"
            )),
        }
    }
}

serde_as_text!(Platform);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_tools_names_for_a_platform_are_accepted() {
        assert_eq!("Linux-AMD64".parse(), Ok(Platform::LinuxX86_64));
        assert_eq!("x86_64".parse(), Ok(Platform::LinuxX86_64));
        assert_eq!("linux_arm64".parse(), Ok(Platform::LinuxAarch64));
    }
}
