//! The relocatable CPython builds of `index/pythons.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::interpreter::Interpreter;
use super::{sysconfig, v1};
use crate::disk::{self, TempPath};
use crate::error::Result;
use crate::model::{Platform, PythonVersion, Sha256};
use crate::{archive, machine};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Standalones {
    /// The URL below which their makers publish them.
    pub root: String,
    pub pythons: Vec<Standalone>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Standalone {
    pub version: PythonVersion,
    /// The tag of the release that holds it, which is a date.
    release: String,
    /// The hash of its archive for each platform that has one.
    pub sha256: BTreeMap<Platform, Sha256>,
}

impl Standalones {
    /// The newest that `accepts` takes.
    pub fn find(
        &self,
        platform: Platform,
        accepts: impl Fn(PythonVersion) -> bool,
    ) -> Option<&Standalone> {
        self.pythons
            .iter()
            .filter(|python| python.sha256.contains_key(&platform) && accepts(python.version))
            .max_by_key(|python| python.version)
    }
}

impl Standalone {
    /// The path of its archive below [`Standalones::root`], or below a mirror's `python/`.
    pub fn path(&self, platform: Platform) -> String {
        format!(
            "{release}/cpython-{version}+{release}-{machine}-unknown-linux-gnu-\
             install_only_stripped.tar.gz",
            release = self.release,
            version = self.version,
            machine = platform.machine(),
        )
    }

    /// Unpacks its archive below `parent`, whole or not at all, and returns the interpreter's path.
    pub fn unpack(&self, archive: &Path, parent: &Path, platform: Platform) -> Result<PathBuf> {
        let folder = parent.join(v1::standalone_folder(self.version, platform));
        let program = folder.join(format!("bin/python3.{}", self.version.minor));
        disk::remove_stale_temp_files(parent);
        let temp = TempPath::folder(parent)?;
        let unpacked = archive::unpack(archive, temp.path())?;
        let prefix = fs_err::canonicalize(parent)?.join(disk::file_name(&folder));
        sysconfig::adapt(&unpacked, &prefix, self.version)?;
        // The folder may exist. With an interpreter in it, another process was quicker. Without
        // one, it is what a cluster's purge of old files left behind.
        if fs_err::rename(&unpacked, &folder).is_err() && !program.try_exists()? {
            disk::discard(&folder)?;
            fs_err::rename(&unpacked, &folder)?;
        }
        Ok(program)
    }
}

/// If this is a standalone build that 0.1.0 unpacked, or one whose folder has moved, lets it build
/// C extensions here. Any other Python is left alone.
pub fn adapt_standalone(python: &Interpreter) {
    if let Some(folder) = python.executable.ancestors().nth(2)
        && v1::is_standalone_folder(disk::file_name(folder), machine::platform())
    {
        // A folder that cannot be written to still has a Python that serves for all else.
        let _ = sysconfig::adapt(folder, folder, python.version);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINUX: Platform = Platform::LinuxX86_64;

    fn standalone(version: &str, platform: Platform) -> Standalone {
        Standalone {
            version: version.parse().unwrap(),
            release: "20250101".to_owned(),
            sha256: BTreeMap::from([(platform, Sha256::of(version))]),
        }
    }

    #[test]
    fn the_newest_accepted_build_for_the_platform_is_found() {
        let standalones = Standalones {
            root: String::new(),
            pythons: vec![
                standalone("3.11.9", LINUX),
                standalone("3.11.2", LINUX),
                standalone("3.11.10", Platform::LinuxAarch64),
                standalone("3.12.1", LINUX),
            ],
        };
        let found = standalones.find(LINUX, |version| version.minor == 11);
        assert_eq!(found.unwrap().version.to_string(), "3.11.9");
    }

    #[test]
    fn an_archive_has_the_name_that_its_makers_give_it() {
        assert_eq!(
            standalone("3.11.9", LINUX).path(LINUX),
            "20250101/cpython-3.11.9+20250101-x86_64-unknown-linux-gnu-install_only_stripped.tar.gz"
        );
    }
}
