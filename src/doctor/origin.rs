//! Where an installed package came from, if not from an index.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;

use crate::text::{self, shell_quote};

const MAX_RECORD_BYTES: u64 = 1 << 16;

/// A package of the same name on an index may be a stranger's, so no fix may ask for that.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum InstalledFrom {
    Folder(PathBuf),
    EditableFolder(PathBuf),
    /// A repository or a source archive, as pip takes it.
    Source(String),
    /// The path or URL of a wheel.
    Wheel(String),
}

/// `direct_url.json` (PEP 610).
#[derive(Deserialize)]
struct DirectUrl {
    url: String,
    subdirectory: Option<String>,
    dir_info: Option<DirInfo>,
    vcs_info: Option<VcsInfo>,
    archive_info: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct DirInfo {
    #[serde(default)]
    editable: bool,
}

#[derive(Deserialize)]
struct VcsInfo {
    vcs: String,
    commit_id: String,
}

impl InstalledFrom {
    /// `folder` is a `.dist-info` or an `.egg-info`.
    pub fn read(folder: &Path) -> Option<Self> {
        if let Ok(record) = text::read(&folder.join("direct_url.json"), MAX_RECORD_BYTES) {
            return Self::parse(&record);
        }
        // `setup.py develop` leaves the metadata among the sources.
        let sources = folder.parent()?;
        let is_develop = folder.extension()? == "egg-info" && sources.join("setup.py").is_file();
        is_develop.then(|| Self::EditableFolder(sources.to_owned()))
    }

    fn parse(record: &str) -> Option<Self> {
        let record: DirectUrl = serde_json::from_str(record).ok()?;
        if let Some(info) = record.dir_info {
            let mut path = Url::parse(&record.url).ok()?.to_file_path().ok()?;
            path.extend(record.subdirectory);
            return Some(if info.editable {
                Self::EditableFolder(path)
            } else {
                Self::Folder(path)
            });
        }
        if record.archive_info.is_some() && record.url.ends_with(".whl") {
            return Some(Self::Wheel(record.url));
        }
        let mut source = match record.vcs_info {
            Some(info) => format!("{}+{}@{}", info.vcs, record.url, info.commit_id),
            None => record.url,
        };
        if let Some(subdirectory) = record.subdirectory {
            source.push_str(&format!("#subdirectory={subdirectory}"));
        }
        Some(Self::Source(source))
    }

    /// What to give `pip install`, quoted for the shell.
    pub fn pip_argument(&self) -> String {
        match self {
            Self::Folder(path) => shell_quote(&path.to_string_lossy()),
            Self::EditableFolder(path) => format!("-e {}", shell_quote(&path.to_string_lossy())),
            Self::Source(url) | Self::Wheel(url) => shell_quote(url),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn argument(record: &str) -> String {
        InstalledFrom::parse(record).unwrap().pip_argument()
    }

    #[test]
    fn an_editable_folder_stays_editable() {
        let record = r#"{"url": "file:///my%20ops", "dir_info": {"editable": true}}"#;
        assert_eq!(argument(record), "-e '/my ops'");
    }

    #[test]
    fn a_repository_is_named_with_its_commit_and_subdirectory() {
        let record = r#"{"url": "https://example.org/a", "subdirectory": "ops",
            "vcs_info": {"vcs": "git", "commit_id": "01ab"}}"#;
        assert_eq!(
            argument(record),
            "'git+https://example.org/a@01ab#subdirectory=ops'"
        );
    }
}
