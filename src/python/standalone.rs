//! The relocatable CPython builds of `index/pythons.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::archive;
use crate::disk::{self, TempPath};
use crate::error::Result;
use crate::model::{Platform, PythonVersion, Sha256};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Standalones {
    pub root: String,
    pub pythons: Vec<Standalone>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Standalone {
    pub version: PythonVersion,
    release: String,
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
    /// Its path below the root, or below a mirror's `python/`.
    pub fn path(&self, platform: Platform) -> String {
        let (version, release, machine) = (self.version, &self.release, platform.machine());
        format!(
            "{release}/cpython-{version}+{release}-{machine}-unknown-linux-gnu-install_only_stripped.tar.gz"
        )
    }

    /// Unpacks its archive below `parent`, whole or not at all, and returns the interpreter's path.
    pub fn unpack(&self, archive: &Path, parent: &Path, platform: Platform) -> Result<PathBuf> {
        let folder = parent.join(format!("cpython-{}-{platform}", self.version));
        let program = folder.join(format!("bin/python3.{}", self.version.minor));
        disk::remove_stale_temp_files(parent);
        let scratch = TempPath::folder(parent)?;
        let unpacked = archive::unpack(archive, scratch.path())?;
        // Another process may have been quicker. What a purge of scratch left behind goes.
        if fs_err::rename(&unpacked, &folder).is_err() && !program.exists() {
            disk::discard(&folder)?;
            fs_err::rename(&unpacked, &folder)?;
        }
        Ok(program)
    }
}
