use std::fmt;
use std::str::FromStr;

use super::Capability;

/// A CUDA version. The minor is unknown when all that a wheel shows is `libcudart.so.12`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Toolkit {
    pub major: u8,
    pub minor: Option<u8>,
}

impl Toolkit {
    pub const fn new(major: u8, minor: u8) -> Self {
        Self {
            major,
            minor: Some(minor),
        }
    }

    /// Reads the digits of a variant: `92` is 9.2, `111` is 11.1, and `12` is some 12.x.
    pub fn from_digits(digits: &str) -> Option<Self> {
        match digits.parse::<u16>().ok()? {
            major @ 10..=30 => Some(Self {
                major: major as u8,
                minor: None,
            }),
            number @ 70..=309 => Some(Self::new((number / 10) as u8, (number % 10) as u8)),
            _ => None,
        }
    }

    /// `cu111`.
    pub fn variant(self) -> String {
        format!("cu{}", self.to_string().replace('.', ""))
    }

    /// Could the two be the same version?
    pub fn matches(self, other: Self) -> bool {
        self.major == other.major && self.minor.zip(other.minor).is_none_or(|(a, b)| a == b)
    }

    /// The oldest capability that this toolkit compiles for.
    pub fn oldest_gpu(self) -> Capability {
        match self.major {
            ..=8 => Capability::new(2, 0),
            9 | 10 => Capability::new(3, 0),
            11 => Capability::new(3, 5),
            12 => Capability::new(5, 0),
            _ => Capability::new(7, 5),
        }
    }

    /// The first toolkit that compiles for `gpu`, if it is known here.
    pub fn first_for(gpu: Capability) -> Option<Self> {
        let (major, minor) = match (gpu.major, gpu.minor) {
            (..=5, _) => (7, 0),
            (6, _) => (8, 0),
            (7, ..5) => (9, 0),
            (7, _) => (10, 0),
            (8, 0) => (11, 0),
            (8, 6) => (11, 1),
            (8, 7) => (11, 4),
            (8, 9) | (9, 0) => (11, 8),
            (10, 0 | 1) | (12, 0) => (12, 8),
            (10, 3) | (12, 1) => (12, 9),
            (11, 0) => (13, 0),
            (10, 7) => (13, 4),
            _ => return None,
        };
        Some(Self::new(major, minor))
    }

    /// Can this toolkit's compilers, NVRTC among them, name `gpu`?
    pub fn knows(self, gpu: Capability) -> bool {
        let latest = Self::new(self.major, self.minor.unwrap_or(u8::MAX));
        self.oldest_gpu() <= gpu && Self::first_for(gpu).is_none_or(|first| first <= latest)
    }
}

impl fmt::Display for Toolkit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.minor {
            Some(minor) => write!(f, "{}.{minor}", self.major),
            None => write!(f, "{}", self.major),
        }
    }
}

impl FromStr for Toolkit {
    type Err = String;

    /// Reads `11.1`, `cu111`, `12` and `10.1.243`.
    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let number = lower
            .trim_start_matches("cuda")
            .trim_start_matches("cu")
            .trim_start();
        let mut parts = number.split('.').map(str::parse::<u8>);
        match (parts.next(), parts.next()) {
            (Some(Ok(major @ 5..=30)), Some(Ok(minor))) => Some(Self::new(major, minor)),
            (Some(Ok(major @ 5..=9)), None) => Some(Self { major, minor: None }),
            _ => Self::from_digits(number),
        }
        .ok_or_else(|| format!("`{text}` is not a CUDA version such as 12.6 or cu126"))
    }
}

/// The version of the PTX language that a compiler wrote.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PtxVersion(pub u8, pub u8);

impl PtxVersion {
    /// The first toolkit that writes this version, which is the CUDA level that a driver needs to read it.
    pub fn toolkit(self) -> Toolkit {
        match (self.0, self.1) {
            (..=4, _) => Toolkit::new(7, 0),
            (5, _) => Toolkit::new(8, 0),
            (6, minor @ ..=2) => Toolkit::new(9, minor),
            (6, minor) => Toolkit::new(10, minor - 3),
            (8, minor @ 6..) => Toolkit::new(12, minor.saturating_add(1)),
            (major, minor) => Toolkit::new(major.saturating_add(4), minor),
        }
    }
}

impl fmt::Display for PtxVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl FromStr for PtxVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (major, minor) =
            super::major_minor(text).ok_or_else(|| format!("`{text}` is not a PTX version"))?;
        Ok(Self(major, minor))
    }
}

crate::text::serde_as_text!(Toolkit, PtxVersion);
