//! Where things are in a cache folder. Versions of gpuenv share one, so these names are frozen.

use std::path::{Path, PathBuf};

use super::ownership::EntryKind;
use crate::disk;
use crate::model::{PackageName, Sha256};

const WHEELS: &str = "wheels-v1";
const ARCHIVES: &str = "files-v1";
const PARTIAL: &str = "partial-v1";
const BUSY: &str = "busy";
const PAGES: &str = "pages-v1";
const METADATA: &str = "metadata-v1";
const BUILDS: &str = "builds-v1";
const FACTS: &str = "facts-v1";
const INTERPRETERS: &str = "interpreters-v1";
const GIT: &str = "git-v1";
const LOGS: &str = "logs-v1";
const TOOLS: &str = "tools-v1";
const TRASH: &str = "trash-v1";
const ENVIRONMENTS: &str = "environments-v1";

#[derive(Clone)]
pub struct CacheLayout {
    root: PathBuf,
}

impl CacheLayout {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Index pages.
    pub fn pages(&self) -> PathBuf {
        self.root.join(PAGES)
    }

    /// What is known of files without a download.
    pub fn metadata(&self) -> PathBuf {
        self.root.join(METADATA)
    }

    /// Wheels that were built from source, and the folders of builds that are under way.
    pub fn builds(&self) -> PathBuf {
        self.root.join(BUILDS)
    }

    /// What scans on this machine have measured.
    pub fn facts(&self) -> PathBuf {
        self.root.join(FACTS)
    }

    /// What interpreters have said of themselves.
    pub fn interpreters(&self) -> PathBuf {
        self.root.join(INTERPRETERS)
    }

    /// Bare copies of git repositories.
    pub fn git(&self) -> PathBuf {
        self.root.join(GIT)
    }

    /// The output of a package's last failed build.
    pub fn build_log(&self, package: &PackageName) -> PathBuf {
        self.logs().join(format!("gpuenv-build-{package}.log"))
    }

    /// Retired generations that are being deleted.
    pub fn trash(&self) -> PathBuf {
        self.root.join(TRASH)
    }

    /// Unpacked conda packages, by hash.
    pub fn tools(&self) -> PathBuf {
        self.root.join(TOOLS)
    }

    /// The locks and environments of scripts and of `run --with`.
    pub fn environments(&self) -> PathBuf {
        self.root.join(ENVIRONMENTS)
    }

    /// Those that gpuenv has made there.
    pub fn each_environment(&self) -> std::io::Result<Vec<PathBuf>> {
        EntryKind::HashedFolder.list(&self.environments())
    }

    /// Each kind of content by name, with its folders.
    pub(super) fn parts(&self) -> [(&'static str, Vec<PathBuf>); 6] {
        let folders = |names: &[&str]| names.iter().map(|name| self.root.join(name)).collect();
        [
            ("wheels", folders(&[WHEELS])),
            ("tools", folders(&[TOOLS])),
            ("environments", folders(&[ENVIRONMENTS])),
            ("sources", folders(&[ARCHIVES, GIT, BUILDS, LOGS])),
            ("metadata", folders(&[PAGES, METADATA, FACTS, INTERPRETERS])),
            ("unfinished", folders(&[PARTIAL, TRASH])),
        ]
    }

    pub(super) fn logs(&self) -> PathBuf {
        self.root.join(LOGS)
    }

    pub(super) fn wheels(&self) -> PathBuf {
        self.root.join(WHEELS)
    }

    pub(super) fn wheel(&self, sha256: Sha256) -> PathBuf {
        self.wheels().join(sha256.to_string())
    }

    pub(super) fn archives(&self) -> PathBuf {
        self.root.join(ARCHIVES)
    }

    /// The folder that holds one archive, under its own name.
    pub(super) fn archive(&self, sha256: Sha256) -> PathBuf {
        self.archives().join(sha256.to_string())
    }

    /// Unfinished downloads, and the leases on them.
    pub(super) fn partial(&self) -> PathBuf {
        self.root.join(PARTIAL)
    }

    /// One marker for each running install.
    pub(super) fn busy(&self) -> PathBuf {
        self.root.join(BUSY)
    }

    /// Clears what killed processes left, apart from downloads that can be resumed.
    pub(super) fn remove_stale_temp_files(&self) {
        disk::remove_stale_temp_files(&self.root);
        for name in [BUSY, PARTIAL, WHEELS, BUILDS, TOOLS] {
            disk::remove_stale_temp_files(&self.root.join(name));
        }
    }
}
