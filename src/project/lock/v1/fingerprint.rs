//! The hash by which format 1 notices that a local folder's metadata may have changed.

use std::path::Path;

use crate::model::Sha256;
use crate::text;

const METADATA_FILES: [&str; 4] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
];

/// A hash of the files from which a source folder's metadata comes. One that is absent or
/// unreadable counts as empty.
pub fn fingerprint(folder: &Path) -> Sha256 {
    let contents = METADATA_FILES.map(|name| {
        let source = text::read(&folder.join(name), text::LIMIT).unwrap_or_default();
        normalized_toml(&source).unwrap_or(source)
    });
    Sha256::of(contents.join("\0"))
}

/// The document without its comments, its layout and `[tool.gpuenv]`, none of which changes any
/// metadata. This rests on how the `toml` crate writes a table, which the first test below pins.
fn normalized_toml(source: &str) -> Option<String> {
    let mut document: toml::Table = source.parse().ok()?;
    if let Some(tools) = document.get_mut("tool").and_then(toml::Value::as_table_mut) {
        tools.remove("gpuenv");
    }
    document.retain(|_, value| !value.as_table().is_some_and(toml::Table::is_empty));
    Some(document.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fingerprint_of(files: &[(&str, &str)]) -> Sha256 {
        let folder = tempfile::tempdir().unwrap();
        for (name, contents) in files {
            fs_err::write(folder.path().join(name), contents).unwrap();
        }
        fingerprint(folder.path())
    }

    #[test]
    fn the_hash_is_that_of_the_first_release() {
        let pyproject = "[project]\nversion = \"1.0\"  # c\nname = 'lib'\n\
                         dependencies = [\n  \"a\",\n]\n\n[tool.gpuenv]\npython = \"3.12\"\n";
        let hash = fingerprint_of(&[
            ("pyproject.toml", pyproject),
            ("setup.py", "from setuptools import setup\r\nsetup()\r\n"),
            ("setup.cfg", "[metadata]\nname = lib\n"),
        ]);
        assert_eq!(
            hash.to_string(),
            "c25452c290babfc8a504c961110e3a1b23260b75bdfe430965b443b6935af74c"
        );
    }

    #[test]
    fn a_new_requirement_changes_the_hash() {
        assert_ne!(
            fingerprint_of(&[("requirements.txt", "numpy\n")]),
            fingerprint_of(&[("requirements.txt", "numpy\nscipy\n")])
        );
    }

    #[test]
    fn code_does_not_change_the_hash() {
        assert_eq!(
            fingerprint_of(&[("lib.py", "x = 1\n")]),
            fingerprint_of(&[])
        );
    }
}
