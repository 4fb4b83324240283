//! An index's URL, and the credentials that go with it.

use std::path::Path;

use url::Url;

use super::urls::parse_url;
use super::variables::VariableReader;
use crate::error::Result;
use crate::net::Credentials;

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
        let name = name.to_uppercase().replace(['-', '.'], "_");
        Self {
            username: format!("GPUENV_INDEX_{name}_USERNAME"),
            password: format!("GPUENV_INDEX_{name}_PASSWORD"),
        }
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
    let url = credentials.take_from(&url);
    let variables = CredentialVariables::for_index(name);
    let username = lookup(&variables.username);
    let password = lookup(&variables.password);
    if username.is_some() || password.is_some() {
        let username = username.unwrap_or_else(|| TOKEN_USER.to_owned());
        credentials.add(&url, username, password);
    }
    Ok(url)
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
