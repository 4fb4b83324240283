use std::fmt;
use std::str::FromStr;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Platform {
    #[default]
    LinuxX86_64,
    LinuxAarch64,
    MacosArm64,
}

impl Platform {
    pub fn is_linux(self) -> bool {
        self != Self::MacosArm64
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
        write!(
            f,
            "{}-{}",
            if self.is_linux() { "linux" } else { "macos" },
            self.machine()
        )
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

/// The minor version of glibc 2.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Glibc(pub u16);

impl Glibc {
    /// What a declared target is taken to have: RHEL 8's.
    pub const DEFAULT: Self = Self(28);
    /// Newer than any real release, for listing wheel tags: the list has entries for each minor up
    /// to the target's, so it needs a small bound.
    pub const TAG_CEILING: Self = Self(60);
    /// The newest version that parses. It stands for the glibc of a machine that reports none.
    pub const NEWEST_VALID: Self = Self(199);
    /// Meets every need, so that a verdict rests on the GPU code alone.
    pub const UNLIMITED: Self = Self(u16::MAX);
}

impl fmt::Display for Glibc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "2.{}", self.0)
    }
}

impl FromStr for Glibc {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let minor = text
            .trim()
            .strip_prefix("2.")
            .and_then(|rest| rest.split('.').next()?.parse().ok());
        minor
            .filter(|&minor| minor < 200)
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a glibc version such as 2.28"))
    }
}

crate::text::serde_as_text!(Platform, Glibc);
