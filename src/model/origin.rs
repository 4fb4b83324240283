//! Requirements that name a place in place of an index.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use url::Url;
use uv_pep508::VersionOrUrl;

use super::{PackageName, Requirement};
use crate::text;

/// Where a package comes from, as it was written. `Display` leaves out any login.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    pub location: Location,
    pub subdirectory: Option<String>,
    pub editable: bool,
}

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

impl Origin {
    pub fn folder(path: &str, editable: bool) -> Self {
        Self {
            location: Location::Path(path.to_owned()),
            subdirectory: None,
            editable,
        }
    }

    /// Does the text name a place, and not a package?
    pub fn is_location(text: &str) -> bool {
        let word = text.split(['@', ';', ' ']).next().unwrap_or_default();
        word.starts_with(['.', '/', '~'])
            || word.contains('/')
            || word.starts_with("git+")
            || [".whl", ".tar.gz", ".tgz", ".zip"]
                .iter()
                .any(|end| word.ends_with(end))
    }

    /// The last part of its path.
    pub fn file_name(&self) -> String {
        let (Location::Url(text)
        | Location::Git {
            repository: text, ..
        }
        | Location::Path(text)) = &self.location;
        let path = text
            .split(['#', '?'])
            .next()
            .unwrap_or_default()
            .trim_end_matches('/');
        percent_encoding::percent_decode_str(path.rsplit('/').next().unwrap_or_default())
            .decode_utf8_lossy()
            .into_owned()
    }

    /// The same origin, for a reader who stands where `folder` starts.
    pub fn rebased(mut self, folder: &Path) -> Self {
        if let Location::Path(path) = &mut self.location
            && !path.starts_with(['/', '~'])
        {
            let joined: std::path::PathBuf = Path::new(".")
                .join(folder)
                .join(&*path)
                .components()
                .collect();
            *path = joined.display().to_string();
        }
        self
    }
}

fn git(address: &str) -> Result<Location, String> {
    // scp's form, `git@host:path`, as old requirement files have it.
    let address = match address.split_once(':') {
        Some((host, path)) if !address.contains("://") && host.contains('@') => {
            format!("ssh://{host}/{path}")
        }
        _ => address.to_owned(),
    };
    let path_start = address
        .find("://")
        .and_then(|at| Some(at + 3 + address[at + 3..].find('/')?));
    let (repository, revision) =
        match path_start.and_then(|start| Some(start + address[start..].rfind('@')?)) {
            Some(at) => (&address[..at], Some(&address[at + 1..])),
            None => (address.as_str(), None),
        };
    let url = Url::parse(repository)
        .ok()
        .filter(|url| matches!(url.scheme(), "https" | "http" | "ssh" | "git" | "file"));
    let option_like = |url: &Url| {
        url.host_str().unwrap_or_default().starts_with('-') || url.username().starts_with('-')
    };
    if repository.starts_with('-')
        || url.as_ref().is_some_and(option_like)
        || revision.is_some_and(|it| it.starts_with('-'))
    {
        return Err(format!(
            "the git address `{}` looks like an option",
            text::without_credentials(&address)
        ));
    }
    if url.is_none() || revision.is_some_and(|it| it.is_empty() || it.contains([':', '*', ' '])) {
        return Err(format!(
            "`{}` is not a git address such as git+https://host/repo@tag",
            text::without_credentials(&address)
        ));
    }
    Ok(Location::Git {
        repository: repository.to_owned(),
        revision: revision.map(str::to_owned),
    })
}

impl FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (editable, text) = text
            .trim()
            .strip_prefix("-e ")
            .map_or((false, text.trim()), |rest| (true, rest.trim()));
        let (address, fragment) = text.split_once('#').unwrap_or((text, ""));
        let value = |key: &str| {
            fragment
                .split('&')
                .find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
        };
        let subdirectory = value("subdirectory").map(str::to_owned);
        if subdirectory
            .as_ref()
            .is_some_and(|path| path.starts_with('/') || path.split('/').any(|part| part == ".."))
        {
            return Err(format!(
                "the subdirectory in `{}` leaves its folder",
                text::without_credentials(text)
            ));
        }
        let place = match address.split_once("://") {
            _ if address.starts_with("git+") => git(&address[4..])?,
            Some(("git", _)) => git(address)?,
            Some(("http" | "https", _)) => {
                Location::Url(value("sha256").map_or(address.to_owned(), |hash| {
                    format!("{address}#sha256={hash}")
                }))
            }
            Some(("file", path)) => {
                let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
                Location::Path(
                    path.replace("/${PROJECT_ROOT}", ".")
                        .replace("${PROJECT_ROOT}", "."),
                )
            }
            Some((scheme, _)) => {
                return Err(format!(
                    "`{scheme}://` is not one of https://, git+https://, git+ssh:// and file://"
                ));
            }
            None if address.is_empty() => return Err("an address or a path is missing".into()),
            None => Location::Path(address.trim_start_matches("file:").to_owned()),
        };
        // A checkout lives in the cache, where nobody would edit it.
        Ok(Self {
            editable: editable && matches!(place, Location::Path(_)),
            location: place,
            subdirectory,
        })
    }
}

/// `{:#}` keeps the login.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = match &self.location {
            Location::Url(text) | Location::Path(text) => text.clone(),
            Location::Git {
                repository,
                revision: None,
            } => format!("git+{repository}"),
            Location::Git {
                repository,
                revision: Some(revision),
            } => format!("git+{repository}@{revision}"),
        };
        if let Some(subdirectory) = &self.subdirectory {
            text += &format!(
                "{}subdirectory={subdirectory}",
                if text.contains('#') { '&' } else { '#' }
            );
        }
        // For ssh, the user's name is part of the address and no secret.
        if !f.alternate() && !text.starts_with("git+ssh") {
            text = text::without_credentials(&text).replace("://***@", "://");
        }
        write!(f, "{}{text}", if self.editable { "-e " } else { "" })
    }
}

/// A line of `dependencies`: a requirement, and its origin unless an index serves it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dependency {
    /// Never with an address.
    pub requirement: Requirement,
    pub origin: Option<Origin>,
}

impl Dependency {
    pub fn bare(name: &PackageName) -> Self {
        let (extras, marker) = (Box::default(), Default::default());
        Self {
            requirement: Requirement {
                name: name.clone(),
                extras,
                version_or_url: None,
                marker,
                origin: None,
            },
            origin: None,
        }
    }

    pub fn name(&self) -> &PackageName {
        &self.requirement.name
    }

    /// As a manifest should have it.
    pub fn written(&self) -> String {
        text::fit_to_write(&format!("{self:#}"))
    }

    /// What to tell a user whose login will not be written down.
    pub fn credentials_note(&self) -> Option<String> {
        (self.written() != format!("{self:#}"))
            .then(|| format!("Left the login out of {self}: put it in ~/.netrc, or write ${{VARIABLE}} in its place"))
    }

    pub fn only_if(mut self, marker: uv_pep508::MarkerTree) -> Self {
        self.requirement.marker = self.requirement.marker.and(marker);
        self
    }

    /// From a package's metadata.
    pub fn of(requirement: &Requirement) -> Result<Self, String> {
        let Some(VersionOrUrl::Url(url)) = &requirement.version_or_url else {
            return Ok(Self {
                requirement: requirement.clone(),
                origin: None,
            });
        };
        let origin = url
            .verbatim
            .given()
            .map_or_else(|| url.verbatim.to_string(), str::to_owned)
            .parse()?;
        Ok(Self {
            requirement: Requirement {
                version_or_url: None,
                ..requirement.clone()
            },
            origin: Some(origin),
        })
    }
}

impl FromStr for Dependency {
    type Err = String;

    /// Reads PEP 508, with relative paths, and `-e` before an editable one: `-e mylib @ ./mylib`.
    fn from_str(text: &str) -> Result<Self, String> {
        let shown = || text::without_credentials(text.trim());
        let parse = |text: &str| {
            text.parse::<Requirement>().map_err(|error| {
                format!(
                    "`{}` is not a requirement: {}",
                    shown(),
                    error.to_string().lines().next().unwrap_or_default()
                )
            })
        };
        let (flag, rest) = text
            .trim()
            .strip_prefix("-e ")
            .map_or(("", text.trim()), |rest| ("-e ", rest.trim()));
        if Origin::is_location(rest) {
            return Err(format!(
                "`{}` needs its package's name first: write `{flag}NAME @ {}`",
                shown(),
                text::without_credentials(rest)
            ));
        }
        let Some((name, place)) = rest.split_once('@').filter(|(name, _)| !name.contains(';'))
        else {
            return match flag {
                "" => Ok(Self {
                    requirement: parse(rest)?,
                    origin: None,
                }),
                _ => Err(format!(
                    "`{}` needs a path: write `-e {rest} @ ./PATH`",
                    shown()
                )),
            };
        };
        let (place, marker) = place
            .split_once(" ;")
            .or_else(|| place.split_once("; "))
            .unwrap_or((place, ""));
        let requirement = parse(&if marker.is_empty() {
            name.to_owned()
        } else {
            format!("{name}; {marker}")
        })?;
        Ok(Self {
            requirement,
            origin: Some(format!("{flag}{}", place.trim()).parse()?),
        })
    }
}

/// `{:#}` keeps the login.
impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(origin) = &self.origin else {
            return self.requirement.fmt(f);
        };
        let name = Requirement {
            marker: Default::default(),
            ..self.requirement.clone()
        };
        write!(f, "{}{name} @ ", if origin.editable { "-e " } else { "" })?;
        Origin {
            editable: false,
            ..origin.clone()
        }
        .fmt(f)?;
        self.requirement
            .marker
            .contents()
            .map_or(Ok(()), |marker| write!(f, " ; {marker}"))
    }
}

crate::text::serde_as_text!(Origin, Dependency);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_need_is_shown_as_written_but_without_its_login() {
        for text in [
            "clip @ git+https://example.org/a/CLIP.git@v1#subdirectory=py",
            "a @ git+ssh://git@example.org/a.git",
            "-e lib[x] @ ./lib ; sys_platform == 'linux'",
            "a @ https://example.org/a-1-py3-none-any.whl",
        ] {
            assert_eq!(text.parse::<Dependency>().unwrap().to_string(), text);
        }
        let need: Dependency = "a @ git+https://me:secret@example.org/a@main"
            .parse()
            .unwrap();
        assert_eq!(need.to_string(), "a @ git+https://example.org/a@main");
        assert!(format!("{need:#}").contains("me:secret@"));
    }

    #[test]
    fn a_git_address_that_could_be_an_option_or_a_command_is_refused() {
        for text in [
            "git+--upload-pack=x",
            "git+ssh://-oProxyCommand=x/a",
            "git+https://h/a@--x",
            "git+ext::sh -c x",
        ] {
            assert!(text.parse::<Origin>().is_err(), "{text}");
        }
    }
}
