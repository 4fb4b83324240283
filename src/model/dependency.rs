//! One line of a project's dependencies: a requirement, which may name a URL or a path.

use std::fmt;
use std::str::FromStr;

use uv_normalize::PackageName;
use uv_pep508::{MarkerTree, VersionOrUrl};

use super::requirement_limits::check_requirement;
use super::{EditableMode, Origin, Requirement};
use crate::text::{self, serde_as_text};

/// How much of a line an error quotes.
const MAX_SHOWN_CHARS: usize = 200;

/// A requirement, with its origin unless an index serves it. `Display` and serde leave out any
/// credentials.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dependency {
    /// This never holds a URL, which is in `origin`.
    pub requirement: Requirement,
    pub origin: Option<Origin>,
}

impl Dependency {
    /// Any version of `name`, from an index.
    pub fn bare(name: &PackageName) -> Self {
        Self::from_index(Requirement {
            name: name.clone(),
            extras: Box::default(),
            version_or_url: None,
            marker: MarkerTree::TRUE,
            origin: None,
        })
    }

    /// From a requirement in a package's metadata. It fails on a URL that gpuenv cannot fetch.
    pub fn of(requirement: &Requirement) -> Result<Self, String> {
        let Some(VersionOrUrl::Url(url)) = &requirement.version_or_url else {
            return Ok(Self::from_index(requirement.clone()));
        };
        let origin = match url.verbatim.given() {
            Some(given) => text::decode_variables(given).parse()?,
            None => url.verbatim.to_string().parse()?,
        };
        Ok(Self {
            requirement: Requirement {
                version_or_url: None,
                ..requirement.clone()
            },
            origin: Some(origin),
        })
    }

    fn from_index(requirement: Requirement) -> Self {
        Self {
            requirement,
            origin: None,
        }
    }

    pub fn name(&self) -> &PackageName {
        &self.requirement.name
    }

    /// Adds `marker` to the conditions under which the dependency applies.
    pub fn only_if(mut self, marker: MarkerTree) -> Self {
        self.requirement.marker = self.requirement.marker.and(marker);
        self
    }

    /// Does it hold credentials, which `Display` leaves out?
    pub fn has_credentials(&self) -> bool {
        self.origin.as_ref().is_some_and(Origin::has_credentials)
    }

    /// As a manifest should have it: without secrets, but with a `${VARIABLE}` that stands for one.
    pub fn written(&self) -> String {
        match &self.origin {
            Some(origin) => self.with_url(origin.mode(), &origin.url_for_manifest()),
            None => self.requirement.to_string(),
        }
    }

    /// What to tell the user if [`Self::written`] leaves credentials out.
    pub fn credentials_note(&self) -> Option<String> {
        if !self.origin.as_ref()?.has_literal_credentials() {
            return None;
        }
        Some(format!(
            "Left the credentials out of {self}: put them in ~/.netrc, \
             or write ${{VARIABLE}} in their place"
        ))
    }

    /// `[-e] NAME[EXTRAS] @ URL [; MARKER]`.
    fn with_url(&self, mode: EditableMode, url: &str) -> String {
        let flag = mode.flag();
        let name = Requirement {
            marker: MarkerTree::TRUE,
            ..self.requirement.clone()
        };
        match self.requirement.marker.contents() {
            Some(marker) => format!("{flag}{name} @ {url} ; {marker}"),
            None => format!("{flag}{name} @ {url}"),
        }
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Some(origin) => f.write_str(&self.with_url(origin.mode(), &origin.url())),
            None => self.requirement.fmt(f),
        }
    }
}

impl FromStr for Dependency {
    type Err = String;

    /// Reads PEP 508, with relative paths, and `-e` before an editable one: `-e mylib @ ./mylib`.
    fn from_str(line: &str) -> Result<Self, String> {
        check_requirement(line)?;
        let (mode, rest) = EditableMode::split_flag(line);
        let flag = mode.flag();
        if Origin::is_location(rest) {
            return Err(format!(
                "`{}` needs its package's name first: write `{flag}NAME @ {}`",
                shown(line),
                shown(rest)
            ));
        }
        // An `@` after a `;` is part of a marker.
        match rest.split_once('@') {
            Some((name, url_and_marker)) if !name.contains(';') => {
                let (url, marker) = split_marker(url_and_marker);
                let requirement = if marker.is_empty() {
                    parse_requirement(name, line)?
                } else {
                    parse_requirement(&format!("{name}; {marker}"), line)?
                };
                let origin = format!("{flag}{}", url.trim()).parse()?;
                Ok(Self {
                    requirement,
                    origin: Some(origin),
                })
            }
            _ if mode == EditableMode::Editable => Err(format!(
                "`{}` needs a path: write `-e {} @ ./PATH`",
                shown(line),
                shown(rest)
            )),
            _ => parse_requirement(rest, line).map(Self::from_index),
        }
    }
}

serde_as_text!(Dependency);

/// Splits `URL ; MARKER`. A `;` with no space beside it is part of the URL.
fn split_marker(text: &str) -> (&str, &str) {
    text.split_once(" ;")
        .or_else(|| text.split_once("; "))
        .unwrap_or((text, ""))
}

/// Parses the PEP 508 `requirement` that was taken from `line`. An error quotes the whole line.
fn parse_requirement(requirement: &str, line: &str) -> Result<Requirement, String> {
    check_requirement(requirement)?;
    requirement.parse::<Requirement>().map_err(|error| {
        // The parser's further lines repeat the input.
        let error = error.to_string();
        let cause = error.lines().next().unwrap_or_default();
        format!("`{}` is not a requirement: {cause}", shown(line))
    })
}

fn shown(line: &str) -> String {
    // Redact before cutting: a cut could drop the `@` by which credentials are found.
    let line = text::redact_credentials(line.trim());
    match line.char_indices().nth(MAX_SHOWN_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WITH_PASSWORD: &str = "a @ git+https://me:secret@example.org/a@main";

    fn dependency(text: &str) -> Dependency {
        text.parse().unwrap()
    }

    #[test]
    fn a_dependency_is_shown_as_written() {
        for text in [
            "clip @ git+https://example.org/a/CLIP.git@v1#subdirectory=py",
            "a @ git+ssh://git@example.org/a.git",
            "-e lib[x] @ ./lib ; sys_platform == 'linux'",
            "a @ https://example.org/a-1-py3-none-any.whl",
        ] {
            assert_eq!(dependency(text).to_string(), text);
        }
    }

    #[test]
    fn a_dependency_is_shown_without_its_credentials() {
        assert_eq!(
            dependency(WITH_PASSWORD).to_string(),
            "a @ git+https://example.org/a@main"
        );
    }

    #[test]
    fn a_manifest_gets_a_variable_and_no_password() {
        let with_variable = "a @ git+https://me:${TOKEN}@example.org/a@main";
        assert_eq!(dependency(with_variable).written(), with_variable);
        assert!(!dependency(WITH_PASSWORD).written().contains("secret"));
    }

    #[test]
    fn no_error_repeats_a_password() {
        for line in [
            "-e a; https://me:secret@example.org/a",
            "https://me:secret/1@example.org/a",
            "a b @ https://example.org/a?token=secret",
        ] {
            let error = line.parse::<Dependency>().unwrap_err();
            assert!(!error.contains("secret"), "{error}");
        }
    }

    #[test]
    fn only_a_literal_secret_earns_a_note() {
        let with_variable = dependency("a @ https://me:${TOKEN}@example.org/a.zip");
        assert!(with_variable.credentials_note().is_none());
        assert!(dependency(WITH_PASSWORD).credentials_note().is_some());
    }

    #[test]
    fn a_path_needs_its_packages_name() {
        assert_eq!(
            "-e ./lib".parse::<Dependency>().unwrap_err(),
            "`-e ./lib` needs its package's name first: write `-e NAME @ ./lib`"
        );
    }

    #[test]
    fn an_editable_name_needs_a_path() {
        assert_eq!(
            "-e lib".parse::<Dependency>().unwrap_err(),
            "`-e lib` needs a path: write `-e lib @ ./PATH`"
        );
    }
}
