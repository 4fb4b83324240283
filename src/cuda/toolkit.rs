//! CUDA versions, and the GPUs that each can compile for.

use std::fmt;
use std::str::FromStr;

use super::Capability;
use crate::text::serde_as_text;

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

    /// As the PyTorch index names its variants: `cu111`.
    pub fn variant(self) -> String {
        format!("cu{}", self.to_string().replace('.', ""))
    }

    /// Could the two be the same version?
    pub fn matches(self, other: Self) -> bool {
        match (self.minor, other.minor) {
            (Some(_), Some(_)) => self == other,
            _ => self.major == other.major,
        }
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

    /// Can this toolkit's compilers, NVRTC among them, compile for `gpu`? An unknown minor is
    /// taken to be the last of its major.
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
        let toolkit = match (parts.next(), parts.next()) {
            (Some(Ok(major @ 5..=30)), Some(Ok(minor))) => Some(Self::new(major, minor)),
            (Some(Ok(major @ 5..=9)), None) => Some(Self { major, minor: None }),
            _ => Self::from_digits(number),
        };
        toolkit.ok_or_else(|| format!("`{text}` is not a CUDA version such as 12.6 or cu126"))
    }
}

serde_as_text!(Toolkit);

#[cfg(test)]
mod tests {
    use super::*;

    fn toolkit(text: &str) -> Toolkit {
        text.parse().unwrap()
    }

    #[test]
    fn variants_and_full_versions_are_accepted() {
        for (text, expected) in [
            ("cu92", "9.2"),
            ("cu111", "11.1"),
            ("cu12", "12"),
            ("CUDA 10.1.243", "10.1"),
        ] {
            assert_eq!(toolkit(text).to_string(), expected);
        }
    }

    #[test]
    fn an_unknown_minor_matches_any_of_its_major() {
        assert!(toolkit("12").matches(toolkit("12.6")));
        assert!(!toolkit("12").matches(toolkit("11.8")));
        assert!(!toolkit("12.4").matches(toolkit("12.6")));
    }

    #[test]
    fn a_toolkit_knows_neither_dropped_gpus_nor_later_ones() {
        let knows = |gpu: &str| toolkit("12.6").knows(gpu.parse().unwrap());
        assert_eq!(["3.5", "9.0", "12.0"].map(knows), [false, true, false]);
    }

    #[test]
    fn an_unknown_minor_knows_every_gpu_of_its_major() {
        assert!(toolkit("12").knows(Capability::new(12, 1)));
    }
}
