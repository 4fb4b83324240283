//! An index's URL, and the credentials that go with it.

use std::path::Path;

use url::Url;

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
        let username = lookup(&self.username);
        let password = lookup(&self.password);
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
    written: &str,
    base: &Path,
    credentials: &Credentials,
    lookup: VariableReader,
) -> Result<Url> {
    let url = parse_url(written, base).map_err(|error| error.about(format!("index `{name}`")))?;
    let mut login = CredentialVariables::for_index(name).read(lookup);
    if login.is_none() && url.password().is_none() {
        login = CredentialVariables::of_tool("UV", name).read(lookup);
    }
    Ok(credentials.add_index(&url, login.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_name_becomes_a_valid_variable_name() {
        let variables = CredentialVariables::for_index("my-corp.eu");
        assert_eq!(variables.password, "GPUENV_INDEX_MY_CORP_EU_PASSWORD");
    }
}
