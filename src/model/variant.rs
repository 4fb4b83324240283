//! The variants in which PyTorch is built: `cpu`, `cu126`.

use std::fmt;
use std::str::FromStr;

use crate::cuda::Toolkit;
use crate::text::serde_as_text;

/// A folder of the PyTorch index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variant {
    Cpu,
    Cuda(Toolkit),
}

impl Variant {
    pub fn toolkit(self) -> Option<Toolkit> {
        match self {
            Self::Cpu => None,
            Self::Cuda(toolkit) => Some(toolkit),
        }
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(toolkit) => f.write_str(&toolkit.variant()),
        }
    }
}

impl FromStr for Variant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "cpu" {
            return Ok(Self::Cpu);
        }
        text.strip_prefix("cu")
            .and_then(Toolkit::from_digits)
            .map(Self::Cuda)
            .ok_or_else(|| format!("`{text}` is not a variant such as cu126 or cpu"))
    }
}

serde_as_text!(Variant);
