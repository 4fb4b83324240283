use std::fmt;
use std::str::FromStr;

/// A GPU's compute capability, such as 8.6.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Capability {
    pub major: u8,
    pub minor: u8,
}

impl Capability {
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// From the form that compilers use: 86, 120.
    pub fn from_number(number: u32) -> Option<Self> {
        (10..1000)
            .contains(&number)
            .then(|| Self::new((number / 10) as u8, (number % 10) as u8))
    }

    /// Jetson chips stand outside the rule that code runs on later minors.
    pub fn is_tegra(self) -> bool {
        matches!(
            (self.major, self.minor),
            (3, 2) | (5, 3) | (6, 2) | (7, 2) | (8, 7) | (10, 1) | (11, 0)
        )
    }

    /// CUDA 13 renamed Thor from 10.1 to 11.0.
    pub fn same_chip(self, other: Self) -> bool {
        let is_thor =
            |capability: Self| matches!((capability.major, capability.minor), (10, 1) | (11, 0));
        self == other || (is_thor(self) && is_thor(other))
    }

    /// The last driver branch that drives this GPU, where support has ended.
    pub fn last_driver_branch(self) -> Option<u32> {
        match (self.major, self.minor) {
            (..=2, _) => Some(390),
            (3, _) => Some(470),
            (5 | 6, _) | (7, ..5) => Some(580),
            _ => None,
        }
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl FromStr for Capability {
    type Err = String;

    /// Reads `8.6`, `sm_86`, `sm86` and `compute_86`.
    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let digits = ["sm", "compute", "cc"]
            .iter()
            .find_map(|prefix| lower.strip_prefix(prefix));
        let digits = digits.map(|digits| digits.trim_start_matches(['_', '-', ' ']));
        super::major_minor(digits.unwrap_or(&lower))
            .filter(|&(major, minor)| (1..100).contains(&major) && minor < 10)
            .map(|(major, minor)| Self::new(major, minor))
            .or_else(|| Self::from_number(digits?.trim_end_matches(['a', 'f']).parse().ok()?))
            .ok_or_else(|| format!("`{text}` is not a compute capability such as 8.6 or sm_86"))
    }
}

crate::text::serde_as_text!(Capability);
