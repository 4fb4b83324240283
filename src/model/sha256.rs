//! SHA-256 digests, written as 64 hex digits.

use std::fmt;
use std::str::FromStr;

use sha2::Digest;

use crate::text::serde_as_text;

const SHORT_BYTES: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sha256(pub [u8; 32]);

impl Sha256 {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(sha2::Sha256::digest(bytes).into())
    }

    /// The first 12 digits. Folders in the cache are named by them, so the length must not change.
    pub fn short(&self) -> String {
        hex::encode(&self.0[..SHORT_BYTES])
    }
}

impl fmt::Display for Sha256 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for Sha256 {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text, &mut bytes)
            .map_err(|_| format!("`{text}` is not a sha256 of 64 hex digits"))?;
        Ok(Self(bytes))
    }
}

serde_as_text!(Sha256);
