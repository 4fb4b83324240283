//! The name of a target.

use std::fmt;
use std::str::FromStr;

use crate::model::Target;

use crate::text;

const MAX_BYTES: usize = 100;

/// A target's name, which is safe to use as the name of its environment's folder.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TargetName(String);

impl TargetName {
    pub fn local() -> Self {
        Self(Target::LOCAL.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for TargetName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_valid = text.starts_with(char::is_alphanumeric)
            && text
                .chars()
                .all(|c| c.is_alphanumeric() || "-_.".contains(c))
            && text.len() <= MAX_BYTES;
        if !is_valid {
            return Err(format!(
                "`{text}` cannot name a target: use letters, digits, `-`, `_` and `.`, a letter \
                 or digit first"
            ));
        }
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Display for TargetName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

text::serde_as_text!(TargetName);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_dots_dashes_and_underscores() {
        let name: TargetName = "a100-80g_v1.2".parse().unwrap();
        assert_eq!(name.as_str(), "a100-80g_v1.2");
    }

    #[test]
    fn a_name_that_is_unsafe_for_a_folder_is_refused() {
        for text in ["", "..", ".hidden", "-flag", "a/b", "a b", &"a".repeat(101)] {
            assert!(text.parse::<TargetName>().is_err(), "{text}");
        }
    }
}
