use std::fmt;
use std::str::FromStr;

use super::{Version, VersionSpecifiers};

/// A version of CPython 3. Without a patch number it is solved for as the first release, `.0`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PythonVersion {
    pub minor: u8,
    pub patch: Option<u8>,
}

impl PythonVersion {
    pub const OLDEST: u8 = 6;
    /// The newest minor that is tried unasked.
    pub const NEWEST: u8 = 14;

    pub fn minor(minor: u8) -> Self {
        Self { minor, patch: None }
    }

    pub fn without_patch(self) -> Self {
        Self::minor(self.minor)
    }

    pub fn full(self) -> Version {
        Version::new([3, self.minor.into(), self.patch.unwrap_or(0).into()])
    }

    /// Like uv, this ignores a package's upper bounds: they are guesses, and only lead to older releases.
    pub fn meets(self, requires: &VersionSpecifiers) -> bool {
        use uv_pep440::Operator::{LessThan, LessThanEqual};
        let full = self.full();
        requires
            .iter()
            .all(|part| matches!(part.operator(), LessThan | LessThanEqual) || part.contains(&full))
    }
}

impl fmt::Display for PythonVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "3.{}", self.minor)?;
        self.patch.map_or(Ok(()), |patch| write!(f, ".{patch}"))
    }
}

impl FromStr for PythonVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let parts: Result<Vec<u8>, _> = lower
            .trim_start_matches("python")
            .trim()
            .split('.')
            .map(str::parse)
            .collect();
        match parts.as_deref() {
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

/// The Python that a user asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PythonRequest {
    Version(PythonVersion),
    Range(VersionSpecifiers),
}

impl PythonRequest {
    pub fn accepts(&self, python: PythonVersion) -> bool {
        match self {
            Self::Version(wanted) => {
                wanted.minor == python.minor
                    && wanted.patch.is_none_or(|patch| Some(patch) == python.patch)
            }
            Self::Range(range) => range.contains(&python.full()),
        }
    }

    /// The first accepted release of each accepted minor, newest first.
    pub fn choices(&self) -> Vec<PythonVersion> {
        if let Self::Version(version) = self {
            return vec![*version];
        }
        let first = |minor| {
            let patches = std::iter::once(None).chain((1..40).map(Some));
            patches
                .map(|patch| PythonVersion { minor, patch })
                .find(|&python| self.accepts(python))
        };
        let known: Vec<_> = (PythonVersion::OLDEST..=PythonVersion::NEWEST)
            .rev()
            .filter_map(first)
            .collect();
        if known.is_empty() {
            (PythonVersion::NEWEST..40)
                .find_map(first)
                .into_iter()
                .collect()
        } else {
            known
        }
    }
}

impl fmt::Display for PythonRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version(version) => version.fmt(f),
            Self::Range(range) => range.fmt(f),
        }
    }
}

impl FromStr for PythonRequest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if !text.contains(['<', '>', '=']) {
            return text.parse().map(Self::Version);
        }
        let range = Self::Range(
            text.parse()
                .map_err(|_| format!("`{text}` is not a range such as >=3.10,<3.13"))?,
        );
        if range.choices().is_empty() {
            return Err(format!(
                "`{text}` leaves no Python that gpuenv serves (CPython 3.6 and later)"
            ));
        }
        Ok(range)
    }
}

crate::text::serde_as_text!(PythonVersion, PythonRequest);
