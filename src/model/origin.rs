//! Where a package comes from when no index serves it: a URL, a git repository or a path.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use percent_encoding::percent_decode_str;

use super::Location;
use crate::text::{self, Secret, serde_as_text};

/// What stands before an editable requirement.
const EDITABLE_FLAG: &str = "-e ";
const ARCHIVE_SUFFIXES: [&str; 4] = [".whl", ".tar.gz", ".tgz", ".zip"];

/// Whether a folder is installed so that changes to it take effect at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EditableMode {
    Editable,
    NonEditable,
}

impl EditableMode {
    /// Splits any `-e` off the start of `text`, and trims the rest.
    pub(super) fn split_flag(text: &str) -> (Self, &str) {
        match text.trim().strip_prefix(EDITABLE_FLAG) {
            Some(rest) => (Self::Editable, rest.trim()),
            None => (Self::NonEditable, text.trim()),
        }
    }

    /// What to write before a requirement: `-e `, or nothing.
    pub(super) fn flag(self) -> &'static str {
        match self {
            Self::Editable => EDITABLE_FLAG,
            Self::NonEditable => "",
        }
    }
}

/// Where a package comes from. Only [`Self::written_url`] gives its credentials.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Origin {
    pub location: Location,
    pub subdirectory: Option<String>,
    pub editable: bool,
    /// The location's URL as it was written, if that has credentials.
    with_credentials: Option<Secret>,
}

impl Origin {
    pub fn from_path(path: &str, mode: EditableMode) -> Self {
        Self {
            location: Location::Path(path.to_owned()),
            subdirectory: None,
            editable: mode == EditableMode::Editable,
            with_credentials: None,
        }
    }

    /// Does the text start with a URL or a path, and not with a package's name?
    pub fn is_location(text: &str) -> bool {
        let word = text.split(['@', ';', ' ']).next().unwrap_or_default();
        word.starts_with(['.', '/', '~'])
            || word.contains('/')
            || word.starts_with("git+")
            || ARCHIVE_SUFFIXES.iter().any(|suffix| word.ends_with(suffix))
    }

    /// The last segment of its path, percent-decoded.
    pub fn file_name(&self) -> String {
        let text = self.location.text();
        let path = text.split(['#', '?']).next().unwrap_or_default();
        let mut segments = path.trim_end_matches('/').rsplit('/');
        let name = segments.next().unwrap_or_default();
        percent_decode_str(name).decode_utf8_lossy().into_owned()
    }

    /// Puts `folder` before a relative path: `./lib`, written in `sub`, becomes `./sub/lib`.
    pub fn rebased(mut self, folder: &Path) -> Self {
        if let Location::Path(path) = &mut self.location
            && !path.starts_with(['/', '~'])
        {
            let joined = Path::new(".").join(folder).join(&*path);
            let normalized: PathBuf = joined.components().collect();
            *path = normalized.display().to_string();
        }
        self
    }

    /// Does it hold credentials, which `Display` leaves out?
    pub fn has_credentials(&self) -> bool {
        self.with_credentials.is_some()
    }

    /// Its URL, its repository or its path, with any credentials.
    pub fn written_url(&self) -> Secret {
        let written = self.with_credentials.clone();
        written.unwrap_or_else(|| Secret::new(self.location.text()))
    }

    /// `other` must have the same location.
    pub fn with_credentials_of(&self, other: &Self) -> Self {
        Self {
            with_credentials: other.with_credentials.clone(),
            ..self.clone()
        }
    }

    pub fn without_credentials(&self) -> Self {
        Self {
            with_credentials: None,
            ..self.clone()
        }
    }

    pub(super) fn mode(&self) -> EditableMode {
        if self.editable {
            EditableMode::Editable
        } else {
            EditableMode::NonEditable
        }
    }

    /// The URL or path with its subdirectory, as it stands after the `@` of a requirement.
    pub(super) fn url(&self) -> String {
        self.url_with(self.location.text())
    }

    /// The same as a manifest should have it: with a `${VARIABLE}` that stands for a secret.
    pub(super) fn url_for_manifest(&self) -> String {
        self.url_with(&text::strip_literal_credentials(
            self.written_url().expose(),
        ))
    }

    /// Does [`Self::url_for_manifest`] leave credentials out?
    pub(super) fn has_literal_credentials(&self) -> bool {
        let written = self.with_credentials.as_ref().map(Secret::expose);
        written.is_some_and(|url| text::strip_literal_credentials(url) != url)
    }

    fn url_with(&self, location: &str) -> String {
        let url = self.location.spelled_with(location);
        let Some(subdirectory) = &self.subdirectory else {
            return url;
        };
        let separator = if url.contains('#') { '&' } else { '#' };
        format!("{url}{separator}subdirectory={subdirectory}")
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.mode().flag(), self.url())
    }
}

impl FromStr for Origin {
    type Err = String;

    /// Reads `[-e] URL-OR-PATH[#subdirectory=FOLDER][&sha256=HASH]`.
    fn from_str(text: &str) -> Result<Self, String> {
        let (mode, text) = EditableMode::split_flag(text);
        let escaped = text::escape_credentials(text);
        let (url, fragment) = escaped.split_once('#').unwrap_or((&escaped, ""));
        let subdirectory = fragment_value(fragment, "subdirectory");
        if subdirectory.is_some_and(leaves_folder) {
            let shown = text::redact_credentials(text);
            return Err(format!("the subdirectory in `{shown}` leaves its folder"));
        }
        let mut location = Location::parse(url, fragment_value(fragment, "sha256"))?;
        // Only a path can be editable: a checkout lives in the cache, where nobody would edit it.
        let editable = mode == EditableMode::Editable && matches!(location, Location::Path(_));
        Ok(Self {
            with_credentials: location.take_credentials(),
            location,
            subdirectory: subdirectory.map(str::to_owned),
            editable,
        })
    }
}

serde_as_text!(Origin);

/// The value of `key` in a fragment such as `egg=a&subdirectory=py`.
fn fragment_value<'a>(fragment: &'a str, key: &str) -> Option<&'a str> {
    fragment
        .split('&')
        .find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
}

fn leaves_folder(path: &str) -> bool {
    path.starts_with('/') || path.split('/').any(|segment| segment == "..")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(text: &str) -> Origin {
        text.parse().unwrap()
    }

    #[test]
    fn a_git_url_that_could_be_an_option_or_a_command_is_refused() {
        for text in [
            "git+--upload-pack=x",
            "git+ssh://-oProxyCommand=x/a",
            "git+https://h/a@--x",
            "git+ext::sh -c x",
        ] {
            assert!(text.parse::<Origin>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_subdirectory_that_leaves_its_folder_is_refused() {
        for text in ["./a#subdirectory=/b", "./a#subdirectory=b/../.."] {
            assert!(text.parse::<Origin>().is_err(), "{text}");
        }
    }

    #[test]
    fn only_a_path_is_editable() {
        assert!(origin("-e ./lib").editable);
        assert!(!origin("-e git+https://example.org/a").editable);
    }

    #[test]
    fn a_fragment_keeps_only_its_hash_and_subdirectory() {
        assert_eq!(
            origin("https://example.org/a.zip#egg=a&subdirectory=py&sha256=00").to_string(),
            "https://example.org/a.zip#sha256=00&subdirectory=py"
        );
    }

    #[test]
    fn an_ssh_user_is_not_credentials() {
        assert!(!origin("git+ssh://me@example.org/a").has_credentials());
        assert!(origin("git+https://me@example.org/a").has_credentials());
    }

    #[test]
    fn credentials_are_given_only_when_asked_for() {
        let text = "https://me:secret@example.org/a.zip?token=secret";
        assert_eq!(origin(text).to_string(), "https://example.org/a.zip");
        assert!(!format!("{:?}", origin(text)).contains("secret"));
        assert_eq!(origin(text).written_url().expose(), text);
    }

    #[test]
    fn a_password_is_taken_for_no_path_revision_or_fragment() {
        assert_eq!(
            origin("git+https://me:a/b#c@example.org/a@v1").to_string(),
            "git+https://example.org/a@v1"
        );
    }

    #[test]
    fn an_ssh_password_is_left_out() {
        assert_eq!(
            origin("git+ssh://me:secret@example.org/a").to_string(),
            "git+ssh://me@example.org/a"
        );
    }

    #[test]
    fn a_file_name_is_decoded_and_has_no_query() {
        let origin = origin("https://example.org/a-1%2Bcpu.zip?from=b/c");
        assert_eq!(origin.file_name(), "a-1+cpu.zip");
    }

    #[test]
    fn only_a_relative_path_is_rebased() {
        let rebased = |text| origin(text).rebased(Path::new("sub")).to_string();
        assert_eq!(rebased("./lib"), "./sub/lib");
        assert_eq!(rebased("~/lib"), "~/lib");
    }
}
