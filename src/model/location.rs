//! The URLs and paths that a requirement may name, and which of them are valid.

use percent_encoding::percent_decode_str;
use url::Url;

use crate::text::{self, Secret};

const GIT_SCHEMES: [&str; 5] = ["https", "http", "ssh", "git", "file"];

/// A URL or a path as it was written, with any `${VARIABLE}`s. That of an `Origin` has no secret.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Location {
    /// A wheel or a source archive.
    Url(String),
    Git {
        repository: String,
        revision: Option<String>,
    },
    /// A wheel, a source archive or a folder. A relative one starts at the project.
    Path(String),
}

impl Location {
    /// Reads a URL or a path without its fragment. An HTTP URL keeps `sha256` as its fragment.
    pub(super) fn parse(text: &str, sha256: Option<&str>) -> Result<Self, String> {
        if let Some(url) = text.strip_prefix("git+") {
            return parse_git_url(url);
        }
        match text.split_once("://") {
            Some(("git", _)) => parse_git_url(text),
            Some(("http" | "https", _)) => Ok(Self::Url(match sha256 {
                Some(hash) => format!("{text}#sha256={hash}"),
                None => text.to_owned(),
            })),
            Some(("file", path)) => Ok(Self::Path(file_url_path(path))),
            Some((scheme, _)) => Err(format!(
                "`{scheme}://` is not one of https://, git+https://, git+ssh:// and file://"
            )),
            None if text.is_empty() => Err("a URL or a path is missing".into()),
            None => Ok(Self::Path(text.trim_start_matches("file:").to_owned())),
        }
    }

    /// Its URL, its repository or its path.
    pub(super) fn text(&self) -> &str {
        match self {
            Self::Url(text) | Self::Path(text) => text,
            Self::Git { repository, .. } => repository,
        }
    }

    /// Takes the credentials out of its URL. Returns the URL as it was, if that had any.
    pub(super) fn take_credentials(&mut self) -> Option<Secret> {
        let url = match self {
            Self::Url(url) => url,
            Self::Git { repository, .. } => repository,
            Self::Path(_) => return None,
        };
        // The user of an ssh URL is no secret, and the URL does not work without it.
        let stripped = if url.starts_with("ssh") {
            text::strip_literal_credentials(url)
        } else {
            text::strip_credentials(url)
        };
        (stripped != *url).then(|| Secret::new(std::mem::replace(url, stripped)))
    }

    /// As a requirement writes it, with `text` for its own [`Self::text`].
    pub(super) fn spelled_with(&self, text: &str) -> String {
        match self {
            Self::Url(_) | Self::Path(_) => text.to_owned(),
            Self::Git { revision: None, .. } => format!("git+{text}"),
            Self::Git {
                revision: Some(revision),
                ..
            } => format!("git+{text}@{revision}"),
        }
    }
}

/// A `file://` URL cannot be relative, so some tools write `file:///${PROJECT_ROOT}/lib`.
fn file_url_path(encoded: &str) -> String {
    percent_decode_str(encoded)
        .decode_utf8_lossy()
        .replace("/${PROJECT_ROOT}", ".")
        .replace("${PROJECT_ROOT}", ".")
}

/// Reads `URL[@REVISION]`. Both go on git's command line, so neither may look like an option.
fn parse_git_url(written: &str) -> Result<Location, String> {
    let written = expand_scp_form(written);
    let shown = || text::redact_credentials(&written);
    let (repository, revision) = match revision_separator(&written) {
        Some(at) => (&written[..at], Some(&written[at + 1..])),
        None => (written.as_str(), None),
    };
    let url = Url::parse(repository)
        .ok()
        .filter(|url| GIT_SCHEMES.contains(&url.scheme()));
    let host = url.as_ref().and_then(Url::host_str);
    let user = url.as_ref().map(Url::username);
    let arguments = [Some(repository), host, user, revision];
    if arguments.iter().flatten().any(|word| word.starts_with('-')) {
        return Err(format!("the git URL `{}` looks like an option", shown()));
    }
    if url.is_none() || !revision.is_none_or(is_valid_revision) {
        return Err(format!(
            "`{}` is not a git URL such as git+https://host/repo@tag",
            shown()
        ));
    }
    Ok(Location::Git {
        repository: repository.to_owned(),
        revision: revision.map(str::to_owned),
    })
}

/// Turns `git@host:path`, as old requirement files have it, into `ssh://git@host/path`.
fn expand_scp_form(url: &str) -> String {
    match url.split_once(':') {
        Some((host, path)) if !url.contains("://") && host.contains('@') => {
            format!("ssh://{host}/{path}")
        }
        _ => url.to_owned(),
    }
}

/// The position of the last `@` in the URL's path. One before the path ends the credentials.
fn revision_separator(url: &str) -> Option<usize> {
    let authority = url.find("://")? + "://".len();
    let path = authority + url[authority..].find('/')?;
    Some(path + url[path..].rfind('@')?)
}

/// Git would read `:` and `*` as the syntax of a refspec.
fn is_valid_revision(revision: &str) -> bool {
    !revision.is_empty() && !revision.contains([':', '*', ' '])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn git(repository: &str, revision: Option<&str>) -> Result<Location, String> {
        Ok(Location::Git {
            repository: repository.to_owned(),
            revision: revision.map(str::to_owned),
        })
    }

    #[test]
    fn the_scp_form_becomes_an_ssh_url() {
        assert_eq!(
            Location::parse("git+git@example.org:a/b.git@v1", None),
            git("ssh://git@example.org/a/b.git", Some("v1"))
        );
    }

    #[test]
    fn credentials_are_not_taken_for_a_revision() {
        assert_eq!(
            Location::parse("git+https://me@example.org/a", None),
            git("https://me@example.org/a", None)
        );
    }

    #[test]
    fn a_file_url_in_the_project_becomes_a_relative_path() {
        assert_eq!(
            Location::parse("file:///${PROJECT_ROOT}/my%20lib", None),
            Ok(Location::Path("./my lib".to_owned()))
        );
    }

    #[test]
    fn an_error_does_not_repeat_credentials() {
        assert_eq!(
            Location::parse("git+https://me:secret@example.org/a@", None).unwrap_err(),
            "`https://***@example.org/a@` is not a git URL such as git+https://host/repo@tag"
        );
    }
}
