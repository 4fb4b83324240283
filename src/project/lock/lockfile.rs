//! The lock as a whole: reading it, saving it, and finding a target in it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::target::LockedTarget;
use super::v1;
use crate::error::{Error, ErrorCode, Result};
use crate::model::ExtraOrGroup;
use crate::project::target_name::TargetName;
use crate::{disk, text};

const MAX_BYTES: u64 = 64 << 20;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lock {
    /// The format version that the file states.
    version: u32,
    /// The entries of one target stand next to each other.
    pub targets: Vec<LockedTarget>,
}

/// The one key that every format has.
#[derive(Deserialize)]
struct Header {
    version: u32,
}

impl Lock {
    pub fn new(targets: Vec<LockedTarget>) -> Self {
        Self {
            version: v1::VERSION,
            targets,
        }
    }

    pub fn path(root: &Path) -> PathBuf {
        root.join("gpuenv.lock")
    }

    /// The lock of the project at `root`, if it has one.
    pub fn read(root: &Path) -> Result<Option<Self>> {
        let path = Self::path(root);
        if !path.exists() {
            return Ok(None);
        }
        Self::parse(&text::read(&path, MAX_BYTES)?, &path).map(Some)
    }

    fn parse(source: &str, path: &Path) -> Result<Self> {
        let parsed = v1::Lock::parse(source, path);
        // A newer format is unlikely to parse, and its version explains more than the error does.
        let version = match &parsed {
            Ok(lock) => Some(lock.version),
            Err(_) => toml::from_str::<Header>(source)
                .ok()
                .map(|header| header.version),
        };
        if let Some(version) = version
            && version > v1::VERSION
        {
            return Err(newer_format(path, version));
        }
        let lock = parsed.map_err(with_repair_hint)?;
        lock.validate(source, path).map_err(with_repair_hint)?;
        Ok(Self {
            version: lock.version,
            targets: lock.into_targets(),
        })
    }

    pub fn save(&self, root: &Path) -> Result<()> {
        Ok(disk::save(&Self::path(root), self.to_toml()?.as_bytes())?)
    }

    fn to_toml(&self) -> Result<String> {
        v1::Lock::new(self.version, &self.targets).to_toml()
    }

    /// Each target's first entry.
    pub fn distinct_targets(&self) -> impl Iterator<Item = &LockedTarget> {
        self.targets
            .chunk_by(|a, b| a.name == b.name)
            .filter_map(<[_]>::first)
    }

    /// The first entry of the target with this name.
    pub fn get(&self, name: &str) -> Option<&LockedTarget> {
        self.targets
            .iter()
            .find(|target| target.name.as_str() == name)
    }

    /// Like [`Self::get`], with an error that lists the targets there are.
    pub fn named(&self, name: &str) -> Result<&LockedTarget> {
        self.get(name).ok_or_else(|| {
            let known = text::list(self.distinct_targets().map(|target| &target.name));
            Error::input(
                ErrorCode::UnknownTarget,
                format!("there is no target `{name}`"),
            )
            .hint(format!("the lock has {known}"))
        })
    }

    /// The entry of a target that has all of the `wanted` extras and groups.
    pub fn entry_with(
        &self,
        name: &TargetName,
        wanted: &BTreeSet<ExtraOrGroup>,
    ) -> Result<&LockedTarget> {
        let entries = || self.targets.iter().filter(|target| target.name == *name);
        let has_all = |entry: &&LockedTarget| {
            !entry
                .without
                .iter()
                .any(|left_out| wanted.contains(left_out))
        };
        entries().find(has_all).ok_or_else(|| {
            let conflicting = wanted
                .iter()
                .filter(|one| entries().any(|entry| entry.without.contains(one)));
            Error::usage(format!(
                "{} are declared to conflict, so only one can be installed at a time",
                text::list(conflicting)
            ))
        })
    }
}

fn newer_format(path: &Path, version: u32) -> Error {
    let message = format!(
        "{} has format version {version}, and this gpuenv reads up to {}",
        path.display(),
        v1::VERSION
    );
    Error::input(ErrorCode::NewerLock, message).hint("upgrade gpuenv")
}

fn with_repair_hint(error: Error) -> Error {
    error.hint("restore it from version control, or delete it and run `gpuenv resolve`")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every key of the format, and `asked` lines that are unknown and out of order.
    const EVERY_KEY: &str = concat!(
        "# Written by `gpuenv resolve`. Commit it, and edit the manifest instead.",
        r#"
version = 1

[[targets]]
name = "lab"
without = ["extra cpu"]
python = "3.11.4"
platform = "linux-x86_64"
glibc = "2.28"
driver = "550.54"
asked = ["python: 3.11", "from the future", "cuda: 12"]
gpus = [{ name = "A100", capability = "8.0" }]
warnings = [{ code = "from-the-future", message = "Mind this" }]

[[targets.packages]]
name = "torch"
version = "2.4.0+cu121"
index = "pytorch/nightly/cu121"
file = "torch-2.4.0+cu121-cp311-cp311-linux_x86_64.whl"
sha256 = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
size = 7
direct = true
framework-pin = true
only = ["extra gpu", "group dev"]
dependencies = ["clip"]
gpu = { cuda = "12.1", driver = "525.60", sass = "8.0 9.0", ptx = "9.0" }

[[targets.packages]]
name = "clip"
version = "1.0"
index = "direct"
source = "git+https://example.org/clip.git@v1#subdirectory=py"
commit = "0123456789abcdef0123456789abcdef01234567"

[[targets]]
name = "lab"
without = ["extra gpu"]
python = "3.11"
platform = "macos-arm64"
glibc = "2.28"
gpus = []
asked = []

[[targets.packages]]
name = "lib"
version = "0"
index = "direct"
source = "-e ./lib"
"#
    );

    fn parse(source: &str) -> Result<Lock> {
        Lock::parse(source, Path::new("gpuenv.lock"))
    }

    fn error_after(old: &str, new: &str) -> Error {
        parse(&EVERY_KEY.replace(old, new)).unwrap_err()
    }

    fn extras(names: &[&str]) -> BTreeSet<ExtraOrGroup> {
        names
            .iter()
            .map(|name| ExtraOrGroup::Extra(name.parse().unwrap()))
            .collect()
    }

    #[test]
    fn every_key_is_written_as_it_was_read() {
        assert_eq!(parse(EVERY_KEY).unwrap().to_toml().unwrap(), EVERY_KEY);
    }

    #[test]
    fn the_locks_of_the_first_release_are_written_as_they_were_read() {
        for source in [
            include_str!("../../../fixtures/format-1/gpuenv.lock"),
            include_str!("../../../fixtures/format-1/project/gpuenv.lock"),
        ] {
            assert_eq!(parse(source).unwrap().to_toml().unwrap(), source);
        }
    }

    #[test]
    fn credentials_in_a_source_are_not_written() {
        let lock = parse(&EVERY_KEY.replace("https://", "https://me:secret@")).unwrap();
        assert_eq!(lock.to_toml().unwrap(), EVERY_KEY);
    }

    #[test]
    fn a_newer_format_is_named_whether_or_not_it_parses() {
        for header in ["version = 2\n", "version = 2\nnew-key = true\n"] {
            assert_eq!(
                error_after("version = 1\n", header).code,
                ErrorCode::NewerLock
            );
        }
    }

    #[test]
    fn an_unknown_key_is_reported_with_its_line() {
        let error = error_after("size = 7", "sise = 7");
        assert_eq!(error.headline(), "gpuenv.lock:21: unknown key `sise`");
    }

    #[test]
    fn a_file_name_with_a_folder_is_refused() {
        let error = error_after("file = \"", "file = \"../");
        assert_eq!(
            error.headline(),
            "gpuenv.lock:16: torch has a file name that is no plain name"
        );
    }

    #[test]
    fn a_file_without_its_hash_is_refused() {
        let error = error_after("sha256 = ", "# sha256 = ");
        assert_eq!(
            error.headline(),
            "gpuenv.lock:16: torch needs both `file` and `sha256`"
        );
    }

    #[test]
    fn a_shortened_commit_is_refused() {
        let error = error_after("commit = \"0123", "commit = \"");
        assert!(
            error.headline().contains("clip needs a whole `commit`"),
            "{error}"
        );
    }

    #[test]
    fn a_source_beside_an_index_is_refused() {
        let error = error_after("\"direct\"", "\"default\"");
        assert!(
            error.headline().contains("either an index or a `source`"),
            "{error}"
        );
    }

    #[test]
    fn the_entry_that_has_the_wanted_extra_is_chosen() {
        let lock = parse(EVERY_KEY).unwrap();
        let entry = lock
            .entry_with(&lock.targets[0].name, &extras(&["cpu"]))
            .unwrap();
        assert_eq!(entry, &lock.targets[1]);
    }

    #[test]
    fn conflicting_extras_have_no_entry() {
        let lock = parse(EVERY_KEY).unwrap();
        let wanted = extras(&["cpu", "docs", "gpu"]);
        let error = lock.entry_with(&lock.targets[0].name, &wanted).unwrap_err();
        assert!(
            error.message.starts_with("extra cpu and extra gpu are"),
            "{error}"
        );
    }
}
