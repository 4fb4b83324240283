//! Format 1 of what gpuenv keeps about Pythons: their cached answers, and the folders of its own.
//!
//! This is frozen, so that what an earlier gpuenv cached or installed is still found.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::{Platform, PythonVersion, Sha256};
use crate::store::CacheLayout;

/// What `query.py` prints, and what the cache holds.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub executable: PathBuf,
    pub version: PythonVersion,
    /// Whether it is a 64-bit CPython with its GIL, which is what a lock's wheels are for.
    #[serde(rename = "usual")]
    pub is_supported: bool,
    pub pip: Option<PathBuf>,
}

/// One state of a program's file. When the program is replaced, this changes.
pub struct AnswerKey<'a> {
    /// A canonical path.
    program: &'a Path,
    size: u64,
    mtime: i64,
    ctime: i64,
}

impl<'a> AnswerKey<'a> {
    pub fn new(program: &'a Path, metadata: &Metadata) -> Self {
        Self {
            program,
            size: metadata.len(),
            mtime: metadata.mtime(),
            ctime: metadata.ctime(),
        }
    }

    /// Where the program's [`Answer`] is cached.
    pub fn path_in(&self, cache: &Path) -> PathBuf {
        let program = self.program.to_string_lossy();
        let key = format!("{program} {} {} {}", self.size, self.mtime, self.ctime);
        CacheLayout::new(cache)
            .interpreters()
            .join(Sha256::of(key).short())
    }
}

/// The name of the folder that a standalone build is unpacked to.
pub fn standalone_folder(version: PythonVersion, platform: Platform) -> String {
    format!("cpython-{version}-{platform}")
}

/// Did [`standalone_folder`] give this name? uv's names for the same builds end in `-gnu`.
pub fn is_standalone_folder(name: &str, platform: Platform) -> bool {
    name.starts_with("cpython-") && name.ends_with(&format!("-{platform}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_of_format_1_is_written_back_byte_for_byte() {
        let json = concat!(
            r#"{"executable":"/usr/bin/python3.11","version":"3.11.2","usual":true,"#,
            r#""pip":"/usr/share/python-wheels/pip-23.0.1-py3-none-any.whl"}"#,
        );
        let answer: Answer = serde_json::from_str(json).unwrap();
        assert_eq!(serde_json::to_string(&answer).unwrap(), json);
    }

    #[test]
    fn an_answer_is_filed_by_the_programs_path_size_and_times() {
        let key = AnswerKey {
            program: Path::new("/usr/bin/python3.11"),
            size: 1,
            mtime: 2,
            ctime: 3,
        };
        assert_eq!(
            key.path_in(Path::new("cache")),
            Path::new("cache/interpreters-v1/34a12574f099")
        );
    }

    #[test]
    fn a_standalone_build_is_filed_by_version_and_platform() {
        let folder = standalone_folder("3.11.9".parse().unwrap(), Platform::LinuxX86_64);
        assert_eq!(folder, "cpython-3.11.9-linux-x86_64");
    }
}
