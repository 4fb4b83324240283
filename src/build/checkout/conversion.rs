//! The ways in which git lets a checked-out file differ from the blob that was committed.

use std::path::Path;

use ignore::gitignore::GitignoreBuilder;

use crate::error::Result;
use crate::store;
use crate::text::regex;

/// git-lfs takes no larger file for a pointer.
const MAX_POINTER_BYTES: usize = 1024;

/// Is `file` the `blob` with other line ends, or the file for which that is a git-lfs pointer?
pub fn is_form_of(file: &Path, blob: &[u8]) -> Result<bool> {
    if blob.len() <= MAX_POINTER_BYTES
        && let Some(pointer) =
            regex!(r"\Aversion \S+\noid sha256:(\w+)\n").captures(&String::from_utf8_lossy(blob))
    {
        return Ok(store::hash_file(file)?.to_string() == pointer[1]);
    }
    let with_crlf = with_crlf(blob);
    Ok(fs_err::metadata(file)?.len() == with_crlf.len() as u64 && fs_err::read(file)? == with_crlf)
}

fn with_crlf(text: &[u8]) -> Vec<u8> {
    let mut converted = Vec::new();
    for &byte in text {
        if byte == b'\n' && converted.last() != Some(&b'\r') {
            converted.push(b'\r');
        }
        converted.push(byte);
    }
    converted
}

/// Does the `.gitattributes` of `folder` have `file` rewritten in a way that cannot be retraced?
pub fn is_filtered(attributes: &str, folder: &Path, file: &Path) -> bool {
    let rewrites = |attribute: &str| {
        attribute == "ident"
            || attribute.starts_with("working-tree-encoding=")
            || (attribute.starts_with("filter=") && attribute != "filter=lfs")
    };
    let mut patterns = GitignoreBuilder::new(folder);
    for line in attributes.lines() {
        let mut words = line.split_whitespace();
        if let Some(pattern) = words.next()
            && words.any(rewrites)
        {
            let _ = patterns.add_line(None, pattern);
        }
    }
    patterns
        .build()
        .is_ok_and(|patterns| patterns.matched(file, false).is_ignore())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Sha256;
    use crate::testing::folder_with;

    fn is_form(contents: &str, blob: &str) -> bool {
        let folder = folder_with(&[("file", contents)]);
        is_form_of(&folder.path().join("file"), blob.as_bytes()).unwrap()
    }

    #[test]
    fn a_file_may_have_other_line_ends_and_nothing_else() {
        assert!(is_form("a\r\nb\r\n", "a\nb\n"));
        assert!(!is_form("a\r\nc\r\n", "a\nb\n"));
    }

    #[test]
    fn a_large_file_must_have_the_hash_in_its_pointer() {
        let pointer = format!("version v1\noid sha256:{}\nsize 1\n", Sha256::of("a"));
        assert!(is_form("a", &pointer));
        assert!(!is_form("b", &pointer));
    }

    #[test]
    fn only_the_files_that_a_rewriting_attribute_names_are_filtered() {
        let attributes = "*.py text\n*.rc working-tree-encoding=UTF-16\n*.pt filter=lfs\n";
        let is_filtered = |file| is_filtered(attributes, Path::new("/a"), Path::new(file));
        assert!(is_filtered("/a/b/c.rc"));
        assert!(!is_filtered("/a/b/c.py"));
        assert!(!is_filtered("/a/b/c.pt"));
    }
}
