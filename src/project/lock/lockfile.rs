//! The lock as a whole: reading it, saving it, and finding a target in it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::damage::Damage;
use super::target::LockedTarget;
use super::{conflict, v1, v2};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{ExtraOrGroup, IndexName, PackageName, Role, Rules, Sha256, WarningCode};
use crate::project::target_name::TargetName;
use crate::{disk, text};

/// A package takes about 300 bytes, so this holds 400 targets of 500 packages each.
const MAX_BYTES: u64 = 64 << 20;

#[derive(Debug, Clone)]
pub struct Lock {
    /// In order of name.
    pub targets: Vec<LockedTarget>,
    /// `None` for a lock that was not read from a file.
    file: Option<FileState>,
}

/// What the text showed, beside the targets.
#[derive(Debug, Clone, Copy)]
struct FileState {
    digest: Sha256,
    damage: Option<Damage>,
    ends_in_size: bool,
}

impl Lock {
    pub fn new(mut targets: Vec<LockedTarget>) -> Self {
        targets.sort_by(|a, b| a.name.cmp(&b.name));
        Self {
            targets,
            file: None,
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
        Self::read_file(&path).map(Some)
    }

    /// A lock under any name.
    pub fn read_file(path: &Path) -> Result<Self> {
        let lock = Self::parse(&text::read(path, MAX_BYTES)?, path)?;
        match lock.damage() {
            Some(damage) => Err(damage.error(path)),
            None => Ok(lock),
        }
    }

    /// Like [`Self::read`], but a lock with [`Self::damage`] gives what is left of it. That is
    /// good only for its pins, and after a conflict it has the entries of both sides.
    pub fn salvage(root: &Path) -> Result<Option<Self>> {
        let path = Self::path(root);
        if !path.exists() {
            return Ok(None);
        }
        Self::parse(&text::read(&path, MAX_BYTES)?, &path).map(Some)
    }

    fn parse(source: &str, path: &Path) -> Result<Self> {
        // A newer format is unlikely to parse, and its version explains more than the error does.
        check_version(source, path)?;
        v1::check_sizes(source, path).map_err(with_repair_hint)?;
        let mut damage = None;
        let targets = match v1::parse(source, path) {
            Ok(lock) if lock.version > v2::VERSION => return Err(newer_format(path, lock.version)),
            Ok(lock) => lock.into_targets(),
            Err(error) => {
                let found = find_damage(source).ok_or_else(|| with_repair_hint(error))?;
                damage = Some(found);
                salvage_targets(source, found, path)?
            }
        };
        let file = FileState {
            digest: Sha256::of(source),
            damage,
            ends_in_size: v1::salvage::ends_in_size(source),
        };
        Ok(Self {
            file: Some(file),
            ..Self::new(targets)
        })
    }

    /// Returns the [`Self::digest`] that it has when it is read again.
    pub fn save(&self, root: &Path) -> Result<Sha256> {
        let path = Self::path(root);
        let source = self.to_toml()?;
        if source.len() as u64 > MAX_BYTES {
            let limit = text::size(MAX_BYTES);
            let message = format!(
                "{} would be larger than the limit of {limit}",
                path.display()
            );
            return Err(Error::input(ErrorCode::TooLarge, message));
        }
        v1::check_sizes(&source, &path)?;
        disk::save(&path, source.as_bytes())?;
        Ok(Sha256::of(source))
    }

    fn to_toml(&self) -> Result<String> {
        let needs_format_2 = |target: &LockedTarget| {
            let mut packages = target.packages.iter();
            !target.tools.is_empty()
                || !target.build_tools.is_empty()
                || packages.any(|package| package.index == IndexName::Prebuilt)
        };
        let version = if self.targets.iter().any(needs_format_2) {
            v2::VERSION
        } else {
            v1::VERSION
        };
        v1::Lock::new(version, &self.targets).to_toml()
    }

    /// A hash of the text that it was read from.
    pub fn digest(&self) -> Option<Sha256> {
        Some(self.file?.digest)
    }

    pub fn damage(&self) -> Option<Damage> {
        self.file?.damage
    }

    /// Does its file end with a package's size and no line end, so that digits may be lost?
    pub fn ends_in_size(&self) -> bool {
        self.file.is_some_and(|file| file.ends_in_size)
    }

    /// The entries of the target with this name.
    pub fn entries_of(&self, name: &TargetName) -> &[LockedTarget] {
        let start = self.targets.partition_point(|entry| entry.name < *name);
        let end = self.targets.partition_point(|entry| entry.name <= *name);
        &self.targets[start..end]
    }

    /// Each target's first entry.
    pub fn distinct_targets(&self) -> impl Iterator<Item = &LockedTarget> {
        self.targets
            .chunk_by(|a, b| a.name == b.name)
            .filter_map(<[_]>::first)
    }

    pub fn frameworks(&self, rules: &Rules) -> BTreeSet<PackageName> {
        let packages = self.targets.iter().flat_map(|entry| &entry.packages);
        let names = packages.map(|package| &package.name);
        let is_framework = |name: &&PackageName| rules.for_package(name).is(Role::Framework);
        names.filter(is_framework).cloned().collect()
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
        let entries = || self.entries_of(name).iter();
        let has_all = |entry: &&LockedTarget| {
            !entry
                .without
                .iter()
                .any(|left_out| wanted.contains(left_out))
        };
        if let Some(entry) = entries().find(has_all) {
            return Ok(entry);
        }
        if let Some(absent) = wanted.iter().find(|one| !self.has(name, one)) {
            let warnings = entries().flat_map(|entry| &entry.warnings);
            let reasons = warnings.filter(|warning| warning.code == WarningCode::ExtraLeftOut);
            let message = format!(
                "{absent} has no solution for target {name}\n\n{}",
                text::join(reasons.map(|warning| &warning.message), "\n")
            );
            return Err(Error::refusal(ErrorCode::NoSolution, message));
        }
        let conflicting = wanted
            .iter()
            .filter(|one| entries().any(|entry| entry.without.contains(one)));
        Err(Error::usage(format!(
            "{} conflict, so only one can be installed at a time",
            text::list(conflicting)
        )))
    }

    /// Does any of the target's entries have this extra or group?
    pub fn has(&self, name: &TargetName, one: &ExtraOrGroup) -> bool {
        self.entries_of(name)
            .iter()
            .any(|entry| !entry.without.contains(one))
    }
}

fn find_damage(source: &str) -> Option<Damage> {
    match conflict::first_marker(source) {
        Some(line) => Some(Damage::ConflictMarkers(line)),
        None => v1::salvage::is_cut_off(source).then_some(Damage::CutOff),
    }
}

fn salvage_targets(source: &str, damage: Damage, path: &Path) -> Result<Vec<LockedTarget>> {
    if damage == Damage::CutOff {
        return Ok(v1::salvage::targets(source));
    }
    let sides = conflict::sides(source);
    let mut targets = Vec::new();
    for side in [sides.ours, sides.theirs] {
        check_version(&side, path)?;
        v1::check_sizes(&side, path)?;
        targets.extend(v1::salvage::targets(&side));
    }
    Ok(targets)
}

fn check_version(source: &str, path: &Path) -> Result<()> {
    match v1::stated_version(source) {
        Some(version) if version > v2::VERSION => Err(newer_format(path, version)),
        _ => Ok(()),
    }
}

fn newer_format(path: &Path, version: u32) -> Error {
    let message = format!(
        "{} has format version {version}, and this gpuenv reads up to {}",
        path.display(),
        v2::VERSION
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
    fn a_large_lock_reads_like_a_small_one() {
        let (head, targets) = EVERY_KEY.split_once("\n[[targets]]").unwrap();
        let source = head.to_owned() + &format!("\n[[targets]]{targets}").repeat(400);
        assert_eq!(parse(&source).unwrap().to_toml().unwrap(), source);
    }

    #[test]
    fn a_lock_that_is_cut_off_at_any_byte_parses_or_is_known_to_be_cut_off() {
        for length in 0..EVERY_KEY.len() {
            let source = &EVERY_KEY[..length];
            let lock = parse(source).unwrap_or_else(|error| panic!("{error}\n{source}"));
            assert!(matches!(lock.damage(), None | Some(Damage::CutOff)));
        }
    }

    #[test]
    fn a_package_that_is_cut_off_keeps_its_pin() {
        let (start, _) = EVERY_KEY.split_once("linux_x86_64.whl").unwrap();
        let lock = parse(start).unwrap();
        assert_eq!(lock.targets[0].packages[0].label(), "2.4.0+cu121");
    }

    #[test]
    fn a_conflict_gives_the_pins_of_both_sides() {
        let conflict = "<<<<<<< a\nversion = \"1.0\"\n=======\nversion = \"2.0\"\n>>>>>>> b\n";
        let lock = parse(&EVERY_KEY.replace("version = \"1.0\"\n", conflict)).unwrap();
        let clips = lock
            .targets
            .iter()
            .filter_map(|entry| entry.packages.get(1));
        let versions = text::list(clips.map(|clip| &clip.version));
        assert_eq!(versions, "1.0 and 2.0");
    }

    #[test]
    fn a_newer_format_on_one_side_of_a_conflict_is_named() {
        let conflict = "<<<<<<< a\nversion = 1\n=======\nversion = 3\n>>>>>>> b\n";
        let error = error_after("version = 1\n", conflict);
        assert_eq!(error.code, ErrorCode::NewerLock);
    }

    #[test]
    fn credentials_in_a_source_are_not_written() {
        let lock = parse(&EVERY_KEY.replace("https://", "https://me:secret@")).unwrap();
        assert_eq!(lock.to_toml().unwrap(), EVERY_KEY);
    }

    #[test]
    fn a_newer_format_is_named_whether_or_not_it_parses() {
        for header in ["version = 3\n", "version = 3\nnew-key = true\n"] {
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
            error
                .message
                .starts_with("extra cpu and extra gpu conflict"),
            "{error}"
        );
    }
}
