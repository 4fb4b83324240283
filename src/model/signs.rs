//! What suggests, before a download, that a wheel holds or loads GPU code: `index/signs.toml`.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer};
use uv_normalize::PackageName;

/// The headers of `METADATA` in which a package says what it is for.
const DESCRIBING_HEADERS: [&str; 3] = ["summary", "keywords", "classifier"];

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct GpuSigns {
    /// Each counts anywhere in a package's name.
    name_parts: Vec<String>,
    /// Each counts as a whole word of a describing header, in any letter case.
    description_words: Vec<String>,
    /// Compiled packages whose public wheels have no GPU code.
    #[serde(deserialize_with = "deserialize_words")]
    plain: BTreeSet<String>,
}

impl GpuSigns {
    pub fn is_plain(&self, name: &PackageName) -> bool {
        self.plain.contains(name.as_str())
    }

    pub fn is_in_name(&self, name: &PackageName) -> bool {
        let mut parts = self.name_parts.iter();
        parts.any(|part| name.as_str().contains(part))
    }

    /// `headers` is a wheel's `METADATA` without its long description.
    pub fn is_in_description(&self, headers: &str) -> bool {
        headers
            .lines()
            .filter_map(|line| line.split_once(':'))
            .filter(|(header, _)| is_one_of(header, &DESCRIBING_HEADERS))
            .flat_map(|(_, value)| value.split(|c: char| !c.is_ascii_alphabetic()))
            .any(|word| is_one_of(word, &self.description_words))
    }
}

fn is_one_of(word: &str, known: &[impl AsRef<str>]) -> bool {
    let mut known = known.iter();
    known.any(|other| other.as_ref().eq_ignore_ascii_case(word))
}

fn deserialize_words<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeSet<String>, D::Error> {
    let words = String::deserialize(deserializer)?;
    Ok(words.split_whitespace().map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signs() -> GpuSigns {
        toml::from_str("name-parts = ['torch']\ndescription-words = ['gpu', 'cuda']").unwrap()
    }

    #[test]
    fn a_part_counts_anywhere_in_a_name() {
        assert!(signs().is_in_name(&"torchao".parse().unwrap()));
    }

    #[test]
    fn a_whole_word_of_a_describing_header_counts() {
        for (headers, expected) in [
            ("Classifier: Environment :: GPU :: NVIDIA CUDA :: 12", true),
            ("keywords: nmt,cuda12,mkl", true),
            ("Summary: A barracuda", false),
            ("Provides-Extra: gpu", false),
        ] {
            assert_eq!(signs().is_in_description(headers), expected, "{headers}");
        }
    }
}
