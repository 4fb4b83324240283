//! Well-known failures of source builds, each with its cure: `index/cures.toml`.

use serde::Deserialize;

use super::PackageName;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cures {
    cures: Vec<Cure>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Cure {
    /// Texts of which the log has any.
    signs: Vec<String>,
    cure: String,
}

impl Cures {
    /// What to do about the build of `name`, which has failed with this log.
    pub fn for_log(&self, name: &PackageName, log: &str) -> Option<String> {
        let mut cures = self.cures.iter();
        let found = cures.find(|cure| cure.signs.iter().any(|sign| log.contains(sign)))?;
        Some(found.cure.replace("{name}", name.as_str()))
    }
}
