//! The frozen formats of the store: an entry's `contents.json`, of which each generation holds a
//! copy, and the names of unfinished downloads.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::cuda::{ArchSet, PtxVersion, Toolkit};
use crate::model::{Glibc, Sha256};

pub const CONTENTS_FILE: &str = "contents.json";
/// The folder of an entry that holds the wheel's members.
pub const FILES_FOLDER: &str = "files";

// The extensions of the files in `partial-v1`.
/// The start of a file that comes over one connection.
pub const WHOLE_EXTENSION: &str = "whole";
/// Pieces of a file, behind a journal of their ranges.
pub const PIECES_EXTENSION: &str = "pieces";
pub const LEASE_EXTENSION: &str = "lease";

/// A download is named after its hash, or after its URL if the hash is not known yet.
pub fn partial_file_name(sha256: Option<Sha256>, url: &Url, extension: &str) -> String {
    let key = sha256.unwrap_or_else(|| Sha256::of(url.as_str()));
    format!("{}.{extension}", hex::encode(key.0))
}

#[derive(Serialize, Deserialize)]
pub struct Contents<'a> {
    pub file: String,
    pub sha256: Sha256,
    pub size: u64,
    pub stamp: u64,
    pub members: Vec<Member<'a>>,
    pub binaries: Vec<Binary>,
}

/// A path, a size and a CRC. It is an array, since a wheel can have tens of thousands of them.
#[derive(Serialize, Deserialize)]
pub struct Member<'a>(pub Cow<'a, str>, pub u64, pub u32);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Binary {
    pub path: String,
    pub needed: Vec<String>,
    /// 0.1.0 does not write this, and ignores it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub named: Option<Vec<String>>,
    pub glibc: Option<Glibc>,
    pub main: Option<MainCode>,
    pub entries: BTreeMap<String, u32>,
    pub unreadable: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct MainCode {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cuda: Option<Toolkit>,
    #[serde(skip_serializing_if = "ArchSet::is_empty")]
    pub sass: ArchSet,
    #[serde(skip_serializing_if = "ArchSet::is_empty")]
    pub ptx: ArchSet,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ptx_version: Option<PtxVersion>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url() -> Url {
        "http://127.0.0.1:18431/big-1.0-py3-none-any.whl"
            .parse()
            .unwrap()
    }

    #[test]
    fn a_download_without_a_hash_is_named_as_0_1_0_named_it() {
        assert_eq!(
            partial_file_name(None, &url(), PIECES_EXTENSION),
            "40bb85bc2699e0115ff653f64ba108882a3f0620685821ace89eb9eb3373d69e.pieces"
        );
    }

    #[test]
    fn a_download_with_a_hash_is_named_after_it() {
        let name = partial_file_name(Some(Sha256([0xab; 32])), &url(), WHOLE_EXTENSION);
        assert_eq!(name, "ab".repeat(32) + ".whole");
    }
}
