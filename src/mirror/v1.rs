//! Format 1 of a mirror: its layout, its marker, the records of its files, and its pages.
//!
//! This is frozen. A mirror that an earlier gpuenv wrote must be added to in place, and an earlier
//! gpuenv must install from one that this one writes. Paths are relative to the mirror's root.

use std::path::{Path, PathBuf};

use html_escape::{encode_double_quoted_attribute, encode_text};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::disk;
use crate::model::mirror_folders::{
    DEFAULT_INDEX, FILES, GIT_ARCHIVES, NAMED_INDEXES, PREBUILT_INDEX, PYTHONS, PYTORCH_INDEX,
};
use crate::model::{IndexName, PackageName, Sha256};

/// Says that gpuenv made the folder, and may write pages into it.
pub const MARKER_FILE: &str = "gpuenv-mirror.toml";
pub const MARKER_TEXT: &str = concat!(
    "# Made by `gpuenv mirror`. Point GPUENV_MIRROR at this folder, or at a web server over it.\n",
    "version = 1\n",
);
pub const LEASE_FILE: &str = ".lease";
pub const PAGE_FILE: &str = "index.html";

/// The folders that have pages, at every level.
pub const INDEX_FOLDERS: [&str; 3] = [DEFAULT_INDEX, PYTORCH_INDEX, NAMED_INDEXES];

const PAGE_START: &str = "<!DOCTYPE html>\n<html><body>\n";
const PAGE_END: &str = "</body></html>\n";

const ESCAPED_IN_LINKS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The folder for a package's file. One that no index lists is found by its hash.
pub fn package_folder(index: &IndexName, package: &PackageName, sha256: Option<Sha256>) -> PathBuf {
    match index {
        IndexName::Default => format!("{DEFAULT_INDEX}/{package}").into(),
        IndexName::Named(name) => format!("{NAMED_INDEXES}/{name}/{package}").into(),
        IndexName::Prebuilt => format!("{NAMED_INDEXES}/{PREBUILT_INDEX}/{package}").into(),
        IndexName::Direct | IndexName::Installed => match sha256 {
            Some(sha256) => format!("{FILES}/{sha256}").into(),
            None => PathBuf::from(FILES),
        },
        IndexName::Pytorch { nightly, variant } => {
            let mut folder = PathBuf::from(PYTORCH_INDEX);
            if *nightly {
                folder.push("nightly");
            }
            if let Some(variant) = variant {
                folder.push(variant.to_string());
            }
            folder.join(package.as_str())
        }
    }
}

/// The archive of a repository's files at one commit.
pub fn git_archive(commit: &str) -> String {
    format!("{GIT_ARCHIVES}/{commit}.tar.gz")
}

/// `path` is the archive's path where its makers publish it.
pub fn python_archive(path: &str) -> String {
    format!("{PYTHONS}/{path}")
}

/// Where a file's [`Record`] is.
pub fn record_path(file: &Path) -> PathBuf {
    hidden_beside(file, "json")
}

/// Where a file is until it is complete.
pub fn partial_path(file: &Path) -> PathBuf {
    hidden_beside(file, "partial")
}

fn hidden_beside(file: &Path, extension: &str) -> PathBuf {
    file.with_file_name(format!(".{}.{extension}", disk::file_name(file)))
}

/// Where a wheel's `METADATA` is served on its own, as PEP 658 has it.
pub fn metadata_path(wheel: &Path) -> PathBuf {
    format!("{}.metadata", wheel.display()).into()
}

/// What a page says about one file.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub sha256: Sha256,
    pub size: u64,
    pub requires_python: Option<String>,
    pub uploaded: Option<String>,
    /// The hash of the file at [`metadata_path`].
    pub metadata: Option<Sha256>,
}

/// An `index.html` that is being written.
#[derive(Default)]
pub struct Page {
    links: String,
}

impl Page {
    pub fn add_folder(&mut self, name: &str) {
        self.add_link(name, "/", "");
    }

    pub fn add_file(&mut self, name: &str, record: &Record) {
        let mut attributes = attribute("size", &record.size.to_string());
        if let Some(range) = &record.requires_python {
            attributes += &attribute("requires-python", range);
        }
        if let Some(time) = &record.uploaded {
            attributes += &attribute("upload-time", time);
        }
        if let Some(sha256) = record.metadata {
            attributes += &attribute("core-metadata", &format!("sha256={sha256}"));
        }
        self.add_link(name, &format!("#sha256={}", record.sha256), &attributes);
    }

    fn add_link(&mut self, name: &str, url_suffix: &str, attributes: &str) {
        let url = utf8_percent_encode(name, ESCAPED_IN_LINKS);
        let text = encode_text(name);
        self.links += &format!("<a href=\"{url}{url_suffix}\"{attributes}>{text}</a><br>\n");
    }

    pub fn to_html(&self) -> String {
        format!("{PAGE_START}{}{PAGE_END}", self.links)
    }

    /// Did gpuenv write this text? A crash may have cut it off.
    pub fn is_page(html: &str) -> bool {
        let Some(body) = html.strip_prefix(PAGE_START) else {
            return PAGE_START.starts_with(html.trim_matches('\0'));
        };
        let is_link = |line: &str| line.starts_with("<a href=\"") && line.ends_with("</a><br>");
        let mut whole_lines = body
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'));
        whole_lines.all(|line| line == PAGE_END || is_link(line.trim_end()))
    }
}

fn attribute(key: &str, value: &str) -> String {
    format!(" data-{key}=\"{}\"", encode_double_quoted_attribute(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_index_has_its_folder() {
        for (index, folder) in [
            ("default", "simple/torch"),
            ("lab", "indexes/lab/torch"),
            ("pytorch", "whl/torch"),
            ("pytorch/cpu", "whl/cpu/torch"),
            ("pytorch/nightly", "whl/nightly/torch"),
            ("pytorch/nightly/cu128", "whl/nightly/cu128/torch"),
            ("direct", &format!("files/{}", "00".repeat(32))),
        ] {
            let index = index.parse().unwrap();
            let found = package_folder(&index, &"torch".parse().unwrap(), Some(Sha256([0; 32])));
            assert_eq!(found, Path::new(folder));
        }
    }

    #[test]
    fn the_marker_is_that_of_format_1() {
        let frozen = include_str!("../../fixtures/format-1/mirror/gpuenv-mirror.toml");
        assert_eq!(MARKER_TEXT, frozen);
    }

    #[test]
    fn a_record_of_format_1_is_written_back_byte_for_byte() {
        let frozen =
            include_str!("../../fixtures/format-1/mirror/simple/either/.either-1.0.tar.gz.json");
        let record: Record = serde_json::from_str(frozen).unwrap();
        assert_eq!(serde_json::to_string(&record).unwrap(), frozen);
    }
}
