//! The syntax of `pip.conf`, which is that of Python's `configparser`.
//!
//! INI libraries differ from it where it matters here: on lists over several lines, and on what
//! counts as malformed.

use std::collections::BTreeMap;
use std::path::Path;

use crate::error::{Error, ErrorCode, Result};

/// The sections that `pip install` reads. An earlier one beats a later one.
const SECTIONS: [&str; 3] = ["install", "global", "default"];

struct Assignment {
    section: String,
    key: String,
    value: String,
    /// A line that is indented further continues the value.
    indent: usize,
}

/// The options of `pip install` by their long names, such as `index-url`.
pub fn parse(path: &Path, source: &str) -> Result<BTreeMap<String, String>> {
    let assignments = assignments(source).map_err(|line| {
        let message = format!(
            "{}:{line}: this is neither a [section] nor a `key = value` in one",
            path.display()
        );
        Error::input(ErrorCode::BadConfig, message)
    })?;
    let mut options = BTreeMap::new();
    for section in SECTIONS.iter().rev() {
        for assignment in assignments.iter().filter(|one| one.section == *section) {
            let value = assignment.value.trim().trim_matches(['"', '\'']);
            options.insert(assignment.key.clone(), value.to_owned());
        }
    }
    Ok(options)
}

/// The error is the number of the first malformed line.
fn assignments(source: &str) -> Result<Vec<Assignment>, usize> {
    let mut finished = Vec::new();
    let mut open: Option<Assignment> = None;
    let mut section = None;
    for (number, line) in (1_usize..).zip(source.lines()) {
        let content = line.trim();
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        let indent = line.len() - line.trim_start().len();
        if let Some(assignment) = &mut open
            && indent > assignment.indent
        {
            assignment.value += &format!("\n{content}");
            continue;
        }
        finished.extend(open.take());
        if let Some((name, _)) = content
            .strip_prefix('[')
            .and_then(|rest| rest.rsplit_once(']'))
        {
            section = Some(name.trim().to_lowercase());
            continue;
        }
        let (key, value) = content.split_once(['=', ':']).ok_or(number)?;
        open = Some(Assignment {
            section: section.clone().ok_or(number)?,
            key: key
                .trim()
                .trim_start_matches("--")
                .to_lowercase()
                .replace('_', "-"),
            value: value.to_owned(),
            indent,
        });
    }
    finished.extend(open);
    Ok(finished)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn option(source: &str, key: &str) -> String {
        parse(Path::new("pip.conf"), source)
            .unwrap()
            .remove(key)
            .unwrap()
    }

    #[test]
    fn install_beats_global() {
        let source = "[install]\nindex_url = b\n[global]\nindex-url = a\n[list]\nindex-url = c";
        assert_eq!(option(source, "index-url"), "b");
    }

    #[test]
    fn a_list_may_run_over_several_lines() {
        let source = "[global]\nfind-links =\n    http://a\n\n  # no\n\tb\nindex-url = c\n";
        assert_eq!(option(source, "find-links"), "http://a\nb");
        assert_eq!(option(source, "index-url"), "c");
    }

    #[test]
    fn keys_may_be_indented_in_any_case_and_end_in_a_colon() {
        let source = "[Global]\r\n  timeout = 5\r\n  Index-URL: http://a\r\n";
        assert_eq!(option(source, "index-url"), "http://a");
    }

    #[test]
    fn a_malformed_line_is_reported_by_its_number() {
        for (source, line) in [
            ("index-url = a", 1),
            ("[global\nx = 1", 1),
            ("[global]\n\njunk", 3),
        ] {
            let error = parse(Path::new("pip.conf"), source).unwrap_err();
            assert!(
                error.message.starts_with(&format!("pip.conf:{line}:")),
                "{error}"
            );
        }
    }
}
