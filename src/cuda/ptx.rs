//! Versions of the PTX language, and the CUDA release that introduced each.

use std::fmt;
use std::str::FromStr;

use super::Toolkit;
use super::major_minor::parse_major_minor;
use crate::text::serde_as_text;

/// The major and minor version of the PTX that a compiler wrote.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PtxVersion(pub u8, pub u8);

impl PtxVersion {
    /// The first toolkit that writes this version. A driver needs that CUDA level to compile it.
    pub fn toolkit(self) -> Toolkit {
        match self {
            Self(..=4, _) => Toolkit::new(7, 0),
            Self(5, _) => Toolkit::new(8, 0),
            Self(6, minor @ ..=2) => Toolkit::new(9, minor),
            Self(6, minor) => Toolkit::new(10, minor - 3),
            // CUDA 12.5 and 12.6 both write PTX 8.5, so the later minors are one apart.
            Self(8, minor @ 6..) => Toolkit::new(12, minor.saturating_add(1)),
            // From PTX 7.0 and CUDA 11.0, the two advance together.
            Self(major, minor) => Toolkit::new(major.saturating_add(4), minor),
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
            parse_major_minor(text).ok_or_else(|| format!("`{text}` is not a PTX version"))?;
        Ok(Self(major, minor))
    }
}

serde_as_text!(PtxVersion);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_names_the_first_toolkit_that_writes_it() {
        for (ptx, toolkit) in [
            ("6.2", "9.2"),
            ("6.5", "10.2"),
            ("7.8", "11.8"),
            ("8.5", "12.5"),
            ("8.7", "12.8"),
            ("9.0", "13.0"),
        ] {
            let ptx: PtxVersion = ptx.parse().unwrap();
            assert_eq!(ptx.toolkit().to_string(), toolkit);
        }
    }
}
