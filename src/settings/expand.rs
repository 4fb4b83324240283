//! `~` and `${VARIABLE}` in paths and URLs.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::variables::{self, VariableReader};
use crate::error::{Error, Result};
use crate::model::{Location, Origin};
use crate::text;

/// The values that have been filled into URLs.
static EXPANDED: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Has this value been filled into a URL? Then it may be a secret, whatever its variable is called.
pub fn was_expanded(value: &str) -> bool {
    let values = EXPANDED.lock().unwrap_or_else(PoisonError::into_inner);
    values.iter().any(|other| other == value)
}

/// Fills in a leading `~`, and each `${VARIABLE}`.
pub fn expand(written: &str) -> Result<String> {
    expand_with(written, &|name| env::var(name).ok())
}

fn expand_with(written: &str, lookup: VariableReader) -> Result<String> {
    let mut pieces = written.split("${");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    if (expanded == "~" || expanded.starts_with("~/"))
        && let Some(home) = variables::home()
    {
        expanded.replace_range(..1, &home.to_string_lossy());
    }
    for piece in pieces {
        let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
        let Some(value) = lookup(name) else {
            let shown = text::redact_credentials(written);
            return Err(Error::usage(format!(
                "`{shown}` needs the variable {name}, which is not set"
            )));
        };
        expanded.push_str(&value);
        expanded.push_str(rest);
        if written.contains("://") {
            let mut values = EXPANDED.lock().unwrap_or_else(PoisonError::into_inner);
            values.push(value);
        }
    }
    Ok(expanded)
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
        expand_with(written, &|name| {
            (name != "UNSET").then(|| format!("<{name}>"))
        })
    }

    #[test]
    fn each_variable_is_filled_in() {
        assert_eq!(expand("${A}/x/${B}.whl").unwrap(), "<A>/x/<B>.whl");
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
    fn only_a_value_in_a_url_counts_as_a_possible_secret() {
        expand("https://${IN_URL}@example.org").unwrap();
        expand("/data/${IN_PATH}").unwrap();
        assert!(was_expanded("<IN_URL>"));
        assert!(!was_expanded("<IN_PATH>"));
    }
}
