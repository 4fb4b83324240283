//! The frozen format of what the cache's `metadata-v1` holds about files on an index.
//!
//! Each fact is a JSON file named `<key>.<extension>`. The key is the file's hash. If the index
//! gives none, it is a hash of the URL and of the server's validator.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::model::Sha256;

/// Under the [`url_key`]: the [`version_key`] that the URL had when it was last seen.
pub const LAST_SEEN_EXTENSION: &str = "last";
pub const DIGEST_EXTENSION: &str = "digest";

#[derive(Serialize, Deserialize)]
pub struct LastSeen {
    pub key: Sha256,
    pub size: Option<u64>,
}

/// A file's hash and size.
#[derive(Serialize, Deserialize)]
pub struct Digest(pub Sha256, pub u64);

#[derive(Serialize, Deserialize)]
pub struct Metadata {
    pub metadata: String,
    pub records: BTreeMap<String, String>,
}

pub fn file_name(key: Sha256, extension: &str) -> String {
    format!("{}.{extension}", hex::encode(key.0))
}

/// The extension of a [`Metadata`] for which these paths of a build's record were looked for.
pub fn metadata_extension(record_paths: &[String]) -> String {
    if record_paths.is_empty() {
        return "metadata".to_owned();
    }
    let hash = Sha256::of(record_paths.join(" "));
    format!("probe-{}", hex::encode(&hash.0[..6]))
}

pub fn url_key(url: &Url) -> Sha256 {
    Sha256::of(url.as_str())
}

/// The key of one version of the file at `url`. A validator holds only printable ASCII and tabs.
pub fn version_key(url: &Url, size: Option<u64>, validator: Option<&str>) -> Sha256 {
    let size = match size {
        Some(size) => format!("Some({size})"),
        None => "None".to_owned(),
    };
    let validator = match validator {
        Some(validator) => format!("Some(\"{}\")", escape(validator)),
        None => "None".to_owned(),
    };
    let url = url.as_str();
    Sha256::of(format!(
        "{url} Stamp {{ size: {size}, validator: {validator} }}"
    ))
}

fn escape(text: &str) -> String {
    text.replace('\\', r"\\")
        .replace('"', r#"\""#)
        .replace('\t', r"\t")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_of_a_version_is_that_of_0_1_0() {
        let url = "http://127.0.0.1:18431/a-1.0-py3-none-any.whl"
            .parse()
            .unwrap();
        assert_eq!(
            version_key(&url, Some(23275), Some(r#"W/"it's\1""#)).to_string(),
            "a9857c229c6d58b0a604869c5b8dd82e421bd841128cb7a0b7d7c1cea9977c03"
        );
    }

    #[test]
    fn what_the_server_does_not_tell_has_a_frozen_spelling() {
        let key = version_key(&"https://a.test/".parse().unwrap(), None, None);
        let text = "https://a.test/ Stamp { size: None, validator: None }";
        assert_eq!(key, Sha256::of(text));
    }

    #[test]
    fn the_extension_of_a_probe_is_that_of_0_1_0() {
        let paths = [
            "torch/include/ATen/cuda/CUDAConfig.h",
            "torch/version.py",
            "torch/share/cmake/Torch/TorchConfig.cmake",
        ];
        assert_eq!(
            metadata_extension(&paths.map(String::from)),
            "probe-ba3fefba9bf8"
        );
    }
}
