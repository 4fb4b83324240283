//! An index's URL, and the credentials that go with it.

use std::path::Path;

use url::Url;

use super::index_entry::IndexEntry;
use super::urls::parse_url;
use super::variables::VariableReader;
use crate::error::Result;
use crate::net::{Credentials, Login};
use crate::text::Secret;

/// The user name that indexes expect beside a token.
const TOKEN_USER: &str = "__token__";

/// The names of the variables that hold an index's credentials.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CredentialVariables {
    pub username: String,
    pub password: String,
}

impl CredentialVariables {
    pub fn for_index(name: &str) -> Self {
        Self::of_tool("GPUENV", name)
    }

    fn of_tool(tool: &str, name: &str) -> Self {
        let name = name.to_uppercase().replace(['-', '.'], "_");
        Self {
            username: format!("{tool}_INDEX_{name}_USERNAME"),
            password: format!("{tool}_INDEX_{name}_PASSWORD"),
        }
    }

    /// `None` if neither is set.
    fn read(&self, lookup: VariableReader) -> Option<Login> {
        // A value that was read from a file often ends in a line break.
        let read = |name| Some(lookup(name)?.trim_end_matches(['\r', '\n']).to_owned());
        let username = read(&self.username);
        let password = read(&self.password);
        if username.is_none() && password.is_none() {
            return None;
        }
        Some(Login {
            username: Secret::new(username.unwrap_or_else(|| TOKEN_USER.to_owned())),
            password: password.map(Secret::new),
        })
    }
}

/// Parses an index's URL, and moves its credentials, or those in its variables, to `credentials`.
pub(super) fn index_url(
    name: &str,
    entry: &IndexEntry,
    base: &Path,
    credentials: &Credentials,
    lookup: VariableReader,
) -> Result<Url> {
    let url = parse_url(entry.location(), base)
        .map_err(|error| error.about(format!("index `{name}`")))?;
    let mut login = CredentialVariables::for_index(name).read(lookup);
    if login.is_none() && url.password().is_none() {
        let mut names = entry.uv_name.as_deref().into_iter().chain([name]);
        login = names.find_map(|name| CredentialVariables::of_tool("UV", name).read(lookup));
    }
    Ok(credentials.add_index(&url, login.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_break_is_no_part_of_a_password() {
        let login = CredentialVariables::for_index("a").read(&|_| Some("pw\r\n".to_owned()));
        assert_eq!(login.unwrap().token().expose(), "pw");
    }

    #[test]
    fn an_index_name_becomes_a_valid_variable_name() {
        let variables = CredentialVariables::for_index("my-corp.eu");
        assert_eq!(variables.password, "GPUENV_INDEX_MY_CORP_EU_PASSWORD");
    }
}
