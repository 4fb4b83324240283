//! Versions of glibc, which decide the manylinux wheels that a machine can load.

use std::fmt;
use std::str::FromStr;

use crate::text::serde_as_text;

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

    /// Reads `2.28`, and ignores any third number, as in `2.2.5`.
    fn from_str(text: &str) -> Result<Self, String> {
        text.trim()
            .strip_prefix("2.")
            .and_then(|rest| rest.split('.').next()?.parse().ok())
            .map(Self)
            .filter(|glibc| *glibc <= Self::NEWEST_VALID)
            .ok_or_else(|| format!("`{text}` is not a glibc version such as 2.28"))
    }
}

serde_as_text!(Glibc);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_third_number_is_ignored() {
        assert_eq!("2.2.5".parse(), Ok(Glibc(2)));
    }

    #[test]
    fn another_major_or_an_absurd_minor_is_refused() {
        for text in ["3.1", "2.200"] {
            assert!(text.parse::<Glibc>().is_err(), "{text}");
        }
    }
}
