//! The name by which a lock refers to an index, so that it holds no URL and works with any mirror.

use std::fmt;
use std::str::FromStr;

use uv_normalize::PackageName;

use super::Variant;
use crate::text::serde_as_text;

/// The index that lists a file: `default`, `lab`, `pytorch/nightly/cu126`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum IndexName {
    /// From the manifest's `[indexes]`.
    Named(String),
    Default,
    /// No index: the manifest names a URL or a path.
    Direct,
    Pytorch {
        nightly: bool,
        variant: Option<Variant>,
    },
    /// Wherever the package's makers keep their own wheels, by `index/prebuilt.toml`.
    Prebuilt,
    /// No index: the environment has it already. A lock never holds this.
    Installed,
}

impl IndexName {
    pub fn variant(&self) -> Option<Variant> {
        match self {
            Self::Pytorch { variant, .. } => *variant,
            Self::Named(_) | Self::Default | Self::Direct | Self::Prebuilt | Self::Installed => {
                None
            }
        }
    }

    pub fn is_pytorch(&self) -> bool {
        matches!(self, Self::Pytorch { .. })
    }
}

impl fmt::Display for IndexName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => f.write_str(name),
            Self::Default => f.write_str("default"),
            Self::Direct => f.write_str("direct"),
            Self::Installed => f.write_str("installed"),
            Self::Prebuilt => f.write_str("upstream/prebuilt"),
            Self::Pytorch { nightly, variant } => {
                f.write_str("pytorch")?;
                if *nightly {
                    f.write_str("/nightly")?;
                }
                if let Some(variant) = variant {
                    write!(f, "/{variant}")?;
                }
                Ok(())
            }
        }
    }
}

impl FromStr for IndexName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let segments: Vec<_> = text.split('/').collect();
        let (nightly, variant) = match segments[..] {
            ["default"] => return Ok(Self::Default),
            ["direct"] => return Ok(Self::Direct),
            ["upstream", "prebuilt"] => return Ok(Self::Prebuilt),
            ["pytorch"] => (false, None),
            ["pytorch", "nightly"] => (true, None),
            ["pytorch", "nightly", variant] => (true, Some(variant.parse()?)),
            ["pytorch", variant] => (false, Some(variant.parse()?)),
            [name] if name.parse::<PackageName>().is_ok() => {
                return Ok(Self::Named(name.to_owned()));
            }
            _ => return Err(format!("`{text}` is not the name of an index")),
        };
        Ok(Self::Pytorch { nightly, variant })
    }
}

serde_as_text!(IndexName);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nightly_is_not_taken_for_a_variant() {
        let nightly = IndexName::Pytorch {
            nightly: true,
            variant: None,
        };
        assert_eq!("pytorch/nightly".parse(), Ok(nightly));
    }

    #[test]
    fn only_the_pytorch_index_has_folders_and_only_for_its_variants() {
        for text in ["lab/cu126", "pytorch/rocm6", "pytorch/cu126/cpu"] {
            assert!(text.parse::<IndexName>().is_err(), "{text}");
        }
    }
}
