//! The user's `.netrc`.

use std::path::PathBuf;

use uv_netrc::Netrc;

use super::expand::expand;
use super::variables;
use crate::error::{Error, ErrorCode, Result};
use crate::text;

/// It is empty if there is no such file.
pub fn read_netrc() -> Result<Netrc> {
    let named = variables::variable("NETRC").and_then(|path| expand(&path).ok());
    let usual = variables::home().map(|home| home.join(".netrc"));
    let mut paths = named.map(PathBuf::from).into_iter().chain(usual);
    let Some(path) = paths.find(|path| path.exists()) else {
        return Ok(Netrc::default());
    };
    // The parser's own error quotes a word of the file, which may be a password.
    text::read(&path, text::LIMIT)?.parse().map_err(|_| {
        let message = format!(
            "{} has more than `machine`, `login` and `password` with one value each",
            path.display()
        );
        Error::input(ErrorCode::BadConfig, message)
    })
}
