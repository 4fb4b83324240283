//! The versions of packages in pasted text.

use std::collections::BTreeMap;

use ::regex::Regex;

use crate::model::{PackageName, Version};
use crate::text::regex;

/// The lines of `collect_env` such as `[pip3] numpy==1.26.4`.
pub fn listed_packages(text: &str) -> BTreeMap<PackageName, Version> {
    versions(regex!(r"(?i)\[pip3?\] ([\w.-]+)==([\w.+]+)"), text)
}

/// All that reads like a name and a version: the lines of `pip freeze` and `pip list`, and failing
/// those, words such as `jax 0.4.30` in a sentence. Many of the names are no package's.
pub fn mentioned_packages(text: &str) -> BTreeMap<PackageName, Version> {
    let in_prose =
        regex!(r"(?i)([a-z][\w-]*)(?:==| version ?:? |: | )v?(\d+\.\d+\.\d(?:[\w.+]*\w)?)");
    let own_line = regex!(r"(?im)^([a-z][\w.-]*)(?:==| )(\d+\.[\w.+]+)(?: pypi_0 pypi)?$");
    let mut mentioned = versions(in_prose, text);
    mentioned.extend(versions(own_line, text));
    mentioned
}

/// `pattern` has a group for the name and one for the version. The first of a name counts.
fn versions(pattern: &Regex, text: &str) -> BTreeMap<PackageName, Version> {
    let mut packages = BTreeMap::new();
    for entry in pattern.captures_iter(text) {
        if let (Ok(name), Ok(version)) = (entry[1].parse(), entry[2].parse()) {
            packages.entry(name).or_insert(version);
        }
    }
    packages
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version_of_jax(text: &str) -> String {
        mentioned_packages(text)[&"jax".parse().unwrap()].to_string()
    }

    #[test]
    fn a_version_is_read_from_a_sentence() {
        assert_eq!(version_of_jax("It fails with JAX 0.4.30."), "0.4.30");
    }

    #[test]
    fn a_list_overrules_a_sentence() {
        assert_eq!(
            version_of_jax("It ran with jax 0.4.1 once\njax 0.6.0"),
            "0.6.0"
        );
    }
}
