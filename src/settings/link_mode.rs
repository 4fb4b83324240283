//! The `link-mode` setting.

use std::str::FromStr;

use crate::text;

/// How files get from the cache into an environment. Each falls back on the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LinkMode {
    Reflink,
    Hardlink,
    Copy,
}

impl FromStr for LinkMode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "reflink" => Ok(Self::Reflink),
            "hardlink" => Ok(Self::Hardlink),
            "copy" => Ok(Self::Copy),
            _ => Err(format!("`{text}` is not one of reflink, hardlink and copy")),
        }
    }
}

text::deserialize_as_text!(LinkMode);
