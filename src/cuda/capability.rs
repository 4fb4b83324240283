//! Compute capabilities: the generation of a GPU.

use std::fmt;
use std::str::FromStr;

use super::major_minor::parse_major_minor;
use crate::text::serde_as_text;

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
        match number {
            10..1000 => Some(Self::new((number / 10) as u8, (number % 10) as u8)),
            _ => None,
        }
    }

    /// Is it a Jetson's chip? Those are exempt from the rule that code runs on later minors.
    pub fn is_tegra(self) -> bool {
        matches!(
            (self.major, self.minor),
            (3, 2) | (5, 3) | (6, 2) | (7, 2) | (8, 7) | (10, 1) | (11, 0)
        )
    }

    /// Do the two name one chip? CUDA 13 renamed Jetson Thor from 10.1 to 11.0.
    pub fn same_chip(self, other: Self) -> bool {
        self == other || (self.is_thor() && other.is_thor())
    }

    fn is_thor(self) -> bool {
        matches!((self.major, self.minor), (10, 1) | (11, 0))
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
        let after_prefix = ["sm", "compute", "cc"]
            .iter()
            .find_map(|prefix| lower.strip_prefix(prefix));
        let capability = match after_prefix {
            Some(rest) => {
                let number = rest.trim_start_matches(['_', '-', ' ']);
                parse_dotted(number).or_else(|| parse_packed(number))
            }
            // Without a prefix, `100` or `860` may as well be a GPU's model.
            None => parse_dotted(&lower),
        };
        capability
            .ok_or_else(|| format!("`{text}` is not a compute capability such as 8.6 or sm_86"))
    }
}

serde_as_text!(Capability);

/// `8.6`.
fn parse_dotted(text: &str) -> Option<Capability> {
    match parse_major_minor(text)? {
        (major @ 1..100, minor @ 0..10) => Some(Capability::new(major, minor)),
        _ => None,
    }
}

/// `86` or `90a`.
fn parse_packed(text: &str) -> Option<Capability> {
    Capability::from_number(text.trim_end_matches(['a', 'f']).parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spellings_of_compilers_are_accepted() {
        for text in ["9.0", "sm_90", "SM90", "sm_90a", "compute_90", "cc 9.0"] {
            assert_eq!(text.parse(), Ok(Capability::new(9, 0)), "{text}");
        }
    }

    #[test]
    fn a_bare_number_or_a_minor_of_two_digits_is_refused() {
        for text in ["86", "8.10"] {
            assert!(text.parse::<Capability>().is_err(), "{text}");
        }
    }

    #[test]
    fn driver_support_has_ended_for_volta_and_not_for_turing() {
        assert_eq!(Capability::new(7, 0).last_driver_branch(), Some(580));
        assert_eq!(Capability::new(7, 5).last_driver_branch(), None);
    }
}
