//! `~` and `${VARIABLE}` in the paths and URLs that the user wrote.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::variables::{self, VariableReader};
use crate::error::{Error, Result};
use crate::model::{Location, Origin};
use crate::text::{self, Secret};

/// The names of the variables that the user's URLs hold.
static IN_URLS: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Notes the variables of one of the user's URLs, which may be secrets whatever they are called.
pub fn note_url_variables(url: &str) {
    let mut names = IN_URLS.lock().unwrap_or_else(PoisonError::into_inner);
    names.extend(text::variables_in(url).map(|variable| variable.name.to_owned()));
}

/// Is this what a request would fill into one of the user's URLs?
pub fn was_expanded(value: &str) -> bool {
    let names = IN_URLS.lock().unwrap_or_else(PoisonError::into_inner);
    let mut values = names.iter().filter_map(|name| read_variable(name));
    values.any(|other| other == value)
}

/// Unlike a setting, a variable in a URL or a path may be empty.
pub(super) fn read_variable(name: &str) -> Option<String> {
    env::var(name).ok()
}

/// Fills in a path's leading `~`, and each `${VARIABLE}`.
pub fn expand(written: &str) -> Result<String> {
    let expanded = fill_in(written, written, &read_variable)?;
    if (written == "~" || written.starts_with("~/"))
        && let Some(home) = variables::home()
    {
        return Ok(format!("{}{}", home.to_string_lossy(), &expanded[1..]));
    }
    Ok(expanded)
}

/// Fills in the variables of some part of a URL, for a request. An error names `url`.
pub fn expand_secret(part: &str, url: &str) -> Result<Secret> {
    let expanded = fill_in(part, url, &read_variable)?;
    // A token that was read from a file often ends in a line break.
    Ok(Secret::new(expanded.replace(['\t', '\r', '\n'], "")))
}

/// `part` is some or all of `whole`, which an error names.
pub(super) fn fill_in(part: &str, whole: &str, lookup: VariableReader) -> Result<String> {
    text::replace_variables(part, |name| match value_of(name, lookup) {
        Some(value) => Ok(Some(value)),
        None => Err(Error::usage(format!(
            "`{}` needs the variable {name}, which is not set",
            text::redact_credentials(whole)
        ))),
    })
}

/// `NAME.2` and `NAME.last` are what stands between the slashes of `NAME`'s value.
fn value_of(name: &str, lookup: VariableReader) -> Option<String> {
    if let Some(value) = lookup(name) {
        return Some(value);
    }
    let (name, position) = name.split_once('.')?;
    let value = lookup(name)?;
    let mut parts = value.trim().split(['?', '#']).next()?.split('/');
    let part = match position {
        "last" => parts.rfind(|part| !part.is_empty()),
        number => parts.nth(number.parse::<usize>().ok()?.checked_sub(1)?),
    };
    part.map(str::to_owned)
}

/// Where a path dependency lies on this machine, for a project at `root`.
pub fn local_path(origin: &Origin, root: &Path) -> Option<PathBuf> {
    let Location::Path(path) = &origin.location else {
        return None;
    };
    Some(root.join(expand(path).ok()?).components().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(written: &str) -> Result<String> {
        fill_in(written, written, &|name| match name {
            "A" => Some("a".to_owned()),
            "DEEP" => Some("x/y/z/".to_owned()),
            _ => None,
        })
    }

    #[test]
    fn each_variable_is_filled_in() {
        assert_eq!(expand("${A}/x/${A}.whl").unwrap(), "a/x/a.whl");
    }

    #[test]
    fn a_suffix_picks_a_part_of_the_value() {
        assert_eq!(expand("${DEEP.2} ${DEEP.last}").unwrap(), "y z");
    }

    #[test]
    fn a_variable_that_is_not_set_is_named() {
        let error = expand("/a/${UNSET}").unwrap_err();
        assert!(
            error.message.contains("needs the variable UNSET"),
            "{error}"
        );
    }

    #[test]
    fn a_variable_in_a_url_counts_as_a_secret_before_any_request() {
        note_url_variables("https://example.org/${CARGO_MANIFEST_DIR}");
        assert!(was_expanded(env!("CARGO_MANIFEST_DIR")));
        assert!(!was_expanded("another value"));
    }
}
