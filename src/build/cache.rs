//! The wheels and the metadata that earlier builds have left in the cache.

use std::path::{Path, PathBuf};

use super::metadata::SourceMetadata;
use super::v1;
use crate::disk::{self, TempPath};
use crate::error::Result;
use crate::model::{Dependency, Sha256};
use crate::project::LockedTool;
use crate::store::CacheLayout;

/// Which environments a built wheel can go into, and its key for those.
#[derive(Debug, Clone, Copy)]
pub enum WheelSlot {
    /// Only those with the same framework build and the same GPUs.
    ForTarget(Sha256),
    /// All with the same Python and platform, since it uses neither the framework nor CUDA.
    Plain(Sha256),
}

const TOOLS_FILE: &str = "tools.json";

pub struct BuiltWheel {
    pub path: PathBuf,
    /// The compiler that its build fetched, if it did.
    pub fetched_tools: Vec<LockedTool>,
}

pub struct BuildCache {
    builds: PathBuf,
    metadata: PathBuf,
}

impl BuildCache {
    pub fn new(cache: &Path) -> Self {
        let layout = CacheLayout::new(cache);
        Self {
            builds: layout.builds(),
            metadata: layout.metadata(),
        }
    }

    /// A folder to build in. It is beside the cached wheels, so that the result can be renamed.
    pub fn work_folder(&self) -> Result<TempPath> {
        disk::remove_stale_temp_files(&self.builds);
        Ok(TempPath::folder(&self.builds)?)
    }

    pub fn wheel(&self, slot: WheelSlot) -> Option<BuiltWheel> {
        let folder = self.wheel_folder(slot);
        let mut files = disk::children(&folder).into_iter();
        let tools = std::fs::read(folder.join(TOOLS_FILE)).unwrap_or_default();
        Some(BuiltWheel {
            path: files.find(|path| disk::file_name(path).ends_with(".whl"))?,
            fetched_tools: serde_json::from_slice(&tools).unwrap_or_default(),
        })
    }

    /// Moves a wheel from a [`Self::work_folder`] into `slot`, in place of any that is there.
    pub fn insert_wheel(
        &self,
        slot: WheelSlot,
        wheel: &Path,
        fetched_tools: &[LockedTool],
    ) -> Result<()> {
        let folder = self.wheel_folder(slot);
        let staged = TempPath::folder(&self.builds)?;
        fs_err::rename(wheel, staged.path().join(disk::file_name(wheel)))?;
        if !fetched_tools.is_empty() {
            fs_err::write(
                staged.path().join(TOOLS_FILE),
                serde_json::json!(fetched_tools).to_string(),
            )?;
        }
        disk::discard(&folder)?;
        // This fails if another process has just built the same wheel, which serves as well.
        let _ = std::fs::rename(staged.path(), &folder);
        Ok(())
    }

    pub fn remove_wheel(&self, slot: WheelSlot) -> Result<()> {
        Ok(disk::discard(&self.wheel_folder(slot))?)
    }

    pub fn metadata(&self, key: Sha256) -> Option<SourceMetadata> {
        let metadata = v1::decode_metadata(&std::fs::read(self.metadata_file(key)).ok()?).ok()?;
        let extras = std::fs::read(self.extras_file(key)).unwrap_or_default();
        Some(SourceMetadata {
            extras: serde_json::from_slice(&extras).unwrap_or(None),
            ..metadata
        })
    }

    /// Keeps metadata, unless a dependency's URL holds credentials, which are never written down.
    /// A cache that cannot be written only costs time.
    pub fn insert_metadata(&self, key: Sha256, metadata: &SourceMetadata) {
        if metadata
            .dependencies
            .iter()
            .any(Dependency::has_credentials)
        {
            return;
        }
        if let Ok(json) = serde_json::to_vec(&metadata.extras) {
            let _ = disk::write(&self.extras_file(key), &json);
        }
        if let Ok(json) = v1::encode_metadata(metadata.clone()) {
            let _ = disk::write(&self.metadata_file(key), &json);
        }
    }

    fn wheel_folder(&self, slot: WheelSlot) -> PathBuf {
        match slot {
            WheelSlot::ForTarget(key) => self.builds.join(key.to_string()),
            WheelSlot::Plain(key) => self.builds.join(format!("{key}-plain")),
        }
    }

    /// Format 1 of the metadata's own file has no place for them.
    fn extras_file(&self, key: Sha256) -> PathBuf {
        self.metadata.join(format!("{key}.extras"))
    }

    fn metadata_file(&self, key: Sha256) -> PathBuf {
        self.metadata.join(format!("{key}.source"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: Sha256 = Sha256([1; 32]);

    fn cached_again(dependency: &str) -> Option<SourceMetadata> {
        let folder = tempfile::tempdir().unwrap();
        let cache = BuildCache::new(folder.path());
        let text = format!("Name: a\nVersion: 1\nRequires-Dist: {dependency}\n");
        cache.insert_metadata(KEY, &SourceMetadata::parse(text.as_bytes()).unwrap());
        cache.metadata(KEY)
    }

    #[test]
    fn metadata_is_found_again() {
        let metadata = cached_again("b @ https://example.org/b.zip").unwrap();
        assert_eq!(metadata.dependencies[0].name().as_str(), "b");
    }

    #[test]
    fn an_extra_that_adds_no_requirement_is_found_again() {
        let extras = cached_again("b\nProvides-Extra: empty").unwrap().extras;
        assert_eq!(extras, Some(vec!["empty".parse().unwrap()]));
    }

    #[test]
    fn metadata_with_credentials_is_not_kept() {
        assert_eq!(cached_again("b @ https://me:pw@example.org/b.zip"), None);
    }
}
