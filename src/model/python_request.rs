//! The Python that a user asks for: one version, or a range.

use std::fmt;
use std::str::FromStr;

use uv_pep440::VersionSpecifiers;

use super::PythonVersion;
use crate::text::serde_as_text;

/// A range is searched by trying versions in turn, up to these numbers.
const MAX_MINOR: u8 = 39;
const MAX_PATCH: u8 = 39;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PythonRequest {
    /// Without a patch number, any release of that minor.
    Version(PythonVersion),
    Range(VersionSpecifiers),
}

impl PythonRequest {
    pub fn accepts(&self, python: PythonVersion) -> bool {
        match self {
            Self::Version(wanted) => *wanted == python || *wanted == python.without_patch(),
            Self::Range(range) => range.contains(&python.full()),
        }
    }

    /// The first accepted release of each accepted minor, newest first.
    ///
    /// A minor after [`PythonVersion::NEWEST`] is offered only if the range leaves nothing else.
    pub fn choices(&self) -> Vec<PythonVersion> {
        if let Self::Version(version) = self {
            return vec![*version];
        }
        let known: Vec<_> = (PythonVersion::OLDEST..=PythonVersion::NEWEST)
            .rev()
            .filter_map(|minor| self.first_release(minor))
            .collect();
        if !known.is_empty() {
            return known;
        }
        (PythonVersion::NEWEST..=MAX_MINOR)
            .filter_map(|minor| self.first_release(minor))
            .take(1)
            .collect()
    }

    fn first_release(&self, minor: u8) -> Option<PythonVersion> {
        std::iter::once(None)
            .chain((1..=MAX_PATCH).map(Some))
            .map(|patch| PythonVersion { minor, patch })
            .find(|&python| self.accepts(python))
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
        let request = text
            .parse()
            .map(Self::Range)
            .map_err(|_| format!("`{text}` is not a range such as >=3.10,<3.13"))?;
        if request.choices().is_empty() {
            return Err(format!(
                "`{text}` leaves no Python that gpuenv serves (CPython 3.6 and later)"
            ));
        }
        Ok(request)
    }
}

serde_as_text!(PythonRequest);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text;

    fn request(text: &str) -> PythonRequest {
        text.parse().unwrap()
    }

    fn choices(range: &str) -> String {
        text::join(request(range).choices(), " ")
    }

    #[test]
    fn only_a_request_without_a_patch_accepts_any_patch() {
        let python = "3.12.4".parse().unwrap();
        assert!(request("3.12").accepts(python));
        assert!(!request("3.12.3").accepts(python));
    }

    #[test]
    fn a_range_offers_the_first_release_of_each_minor_newest_first() {
        assert_eq!(choices(">=3.9.2,<3.12"), "3.11 3.10 3.9.2");
    }

    #[test]
    fn a_range_beyond_the_known_minors_offers_only_its_first() {
        assert_eq!(choices(">=3.30"), "3.30");
    }

    #[test]
    fn a_range_that_leaves_no_python_is_refused() {
        assert!("<3.6".parse::<PythonRequest>().is_err());
    }
}
