//! Versions of CPython 3.

use std::fmt;
use std::str::FromStr;

use uv_pep440::{Operator, Version, VersionSpecifiers};

use crate::text::serde_as_text;

/// A version of CPython 3. Without a patch number it is solved for as the first release, `.0`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PythonVersion {
    pub minor: u8,
    pub patch: Option<u8>,
}

impl PythonVersion {
    /// The oldest minor that gpuenv supports.
    pub const OLDEST: u8 = 6;
    /// The newest minor that is tried without being asked for.
    pub const NEWEST: u8 = 14;

    pub fn minor(minor: u8) -> Self {
        Self { minor, patch: None }
    }

    pub fn without_patch(self) -> Self {
        Self::minor(self.minor)
    }

    /// The other minors, the nearest first, and of two the newer.
    pub fn nearest_minors(self) -> Vec<Self> {
        let mut minors: Vec<_> = (Self::OLDEST..=Self::NEWEST).collect();
        minors.retain(|&minor| minor != self.minor);
        minors.sort_by_key(|&minor| (minor.abs_diff(self.minor), minor < self.minor));
        minors.into_iter().map(Self::minor).collect()
    }

    /// A patch release that no package finds too early, for comparing one minor with another.
    pub fn latest_patch(self) -> Self {
        Self {
            patch: Some(30),
            ..self
        }
    }

    /// All three numbers: `3.12.0` for `3.12`.
    pub fn full(self) -> Version {
        Version::new([3, self.minor.into(), self.patch.unwrap_or(0).into()])
    }

    /// Does it meet a package's `Requires-Python`?
    ///
    /// Like uv, this ignores upper bounds: they are guesses, and only lead to older releases.
    pub fn meets(self, requires: &VersionSpecifiers) -> bool {
        let full = self.full();
        requires.iter().all(|specifier| match specifier.operator() {
            Operator::LessThan | Operator::LessThanEqual => true,
            _ => specifier.contains(&full),
        })
    }
}

impl fmt::Display for PythonVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.patch {
            Some(patch) => write!(f, "3.{}.{patch}", self.minor),
            None => write!(f, "3.{}", self.minor),
        }
    }
}

impl FromStr for PythonVersion {
    type Err = String;

    /// Reads `3.12`, `3.12.4`, `python3.12` and `Python 3.12.4`.
    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let digits = lower.trim_start_matches("python").trim();
        let numbers: Result<Vec<u8>, _> = digits.split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok([3, minor @ Self::OLDEST..=99, patch @ ..]) if patch.len() <= 1 => Ok(Self {
                minor: *minor,
                patch: patch.first().copied(),
            }),
            Ok([2 | 3, _, ..]) => Err(format!(
                "Python {text} is not supported: gpuenv serves CPython 3.6 and later"
            )),
            _ => Err(format!(
                "`{text}` is not a Python version such as 3.12, or a range such as >=3.10"
            )),
        }
    }
}

serde_as_text!(PythonVersion);

#[cfg(test)]
mod tests {
    use super::*;

    fn meets(python: &str, requires: &str) -> bool {
        let python: PythonVersion = python.parse().unwrap();
        python.meets(&requires.parse().unwrap())
    }

    #[test]
    fn a_packages_upper_bound_is_ignored() {
        assert!(meets("3.13", ">=3.8,<3.12"));
    }

    #[test]
    fn a_version_without_a_patch_counts_as_its_first_release() {
        assert!(!meets("3.8", ">=3.8.1"));
        assert!(meets("3.8.1", ">=3.8.1"));
    }

    #[test]
    fn a_python_that_is_too_old_is_said_to_be_unsupported() {
        assert_eq!(
            "3.5".parse::<PythonVersion>().unwrap_err(),
            "Python 3.5 is not supported: gpuenv serves CPython 3.6 and later"
        );
    }

    #[test]
    fn of_two_pythons_that_are_equally_near_the_newer_is_tried_first() {
        let nearest = PythonVersion::minor(8).nearest_minors();
        assert_eq!(nearest[..4], [9, 7, 10, 6].map(PythonVersion::minor));
    }
}
