//! Taking what the user added to an environment over into its next generation.

use std::collections::HashSet;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::generation::Generation;
use super::layout::{Layout, site_packages};
use super::link::{self, FileAt};
use super::record::record_paths;
use super::state::{GenerationState, PackageRecord};
use super::{v1, venv};
use crate::disk;
use crate::error::{Error, Result};
use crate::settings::LinkMode;

/// A file of this size in `bin/` is taken for a compiled program, and is not searched for paths.
const SCRIPT_SIZE_LIMIT: u64 = 1 << 20;

/// What becomes of the packages and files that the user added.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UserFiles {
    Keep,
    /// As `--exact` asks.
    Drop,
}

/// Links the files that gpuenv did not install from `old` into `next`, which is otherwise complete.
///
/// Bytecode comes along if its source is unchanged, whatever `user_files` says.
pub fn carry_over(
    old: &Generation,
    next: &GenerationState,
    user_files: UserFiles,
    mode: LinkMode,
) -> Result<()> {
    let ownership = Ownership::of(old, next)?;
    let mut carrier = Carrier::open(old, &next.path, mode)?;
    let mut bytecode = Vec::new();
    for path in disk::files_below(&old.path)? {
        if let Some(source) = source_of(&path) {
            bytecode.push(Bytecode { path, source });
        } else if user_files == UserFiles::Keep && ownership.is_to_keep(&path, &next.path) {
            carrier.carry(&path)?;
        }
    }
    // This comes second, since the source may be one of the user's files.
    for Bytecode { path, source } in bytecode {
        if is_unchanged(&old.path.join(&source), &next.path.join(&source)) {
            carrier.carry(&path)?;
        }
    }
    Ok(())
}

/// Whose the files of a generation are. All paths are relative to it.
struct Ownership {
    site: PathBuf,
    /// The files of the packages that the user installed, and that the lock does not have.
    users: HashSet<PathBuf>,
    /// The files of the packages that gpuenv installed, or is about to replace.
    managed: HashSet<PathBuf>,
    /// The entries of `site-packages` that hold a managed file.
    managed_top_levels: HashSet<PathBuf>,
}

impl Ownership {
    fn of(old: &Generation, next: &GenerationState) -> Result<Self> {
        let mut users = HashSet::new();
        let mut managed = HashSet::new();
        for package in old.user_packages() {
            let files = recorded_files(old, &package.dist_info);
            let mut locked = next.packages.iter();
            if locked.any(|locked| locked.identity.name == package.name) {
                managed.extend(files);
            } else {
                users.extend(files);
            }
        }
        for package in &old.state.packages {
            managed.extend(package.written.iter().map(PathBuf::from));
            managed.extend(installed_members(old, package)?);
        }
        let site = PathBuf::from(site_packages(old.state.python.version));
        let managed_top_levels = managed
            .iter()
            .filter_map(|path| top_level(&site, path))
            .collect();
        Ok(Self {
            site,
            users,
            managed,
            managed_top_levels,
        })
    }

    fn is_to_keep(&self, path: &Path, next: &Path) -> bool {
        if self.users.contains(path) {
            return true;
        }
        if self.managed.contains(path) {
            return false;
        }
        match top_level(&self.site, path) {
            // A stray file in the folder of a package that has gone would keep its name importable.
            Some(folder) if self.managed_top_levels.contains(&folder) => next.join(folder).exists(),
            _ => true,
        }
    }
}

fn installed_members(generation: &Generation, package: &PackageRecord) -> Result<Vec<PathBuf>> {
    let name = &package.identity.name;
    let Some(contents) = generation.contents(name) else {
        // gpuenv's own list is lost. With no list, the package's files would pass for the user's.
        let dist_info = generation.site().join(&package.dist_info);
        return Ok(recorded_files(generation, &dist_info));
    };
    let layout = Layout::new(name, &contents, generation.state.python.version)?;
    let members = contents.members.iter();
    Ok(members
        .map(|member| layout.path_from_root(&member.path).into())
        .collect())
}

/// What a package's `RECORD` lists inside the generation, relative to it.
fn recorded_files(generation: &Generation, dist_info: &Path) -> Vec<PathBuf> {
    record_paths(dist_info)
        .unwrap_or_default()
        .iter()
        .filter_map(|path| path.strip_prefix(&generation.path).ok())
        .map(Path::to_owned)
        .collect()
}

/// `<site>/torch` for `<site>/torch/nn/init.py`.
fn top_level(site: &Path, path: &Path) -> Option<PathBuf> {
    let first = path.strip_prefix(site).ok()?.components().next()?;
    Some(site.join(first))
}

/// Puts single files of one generation into the next.
struct Carrier<'a> {
    old: &'a Generation,
    old_root: OwnedFd,
    next: &'a Path,
    next_root: OwnedFd,
    mode: LinkMode,
}

impl<'a> Carrier<'a> {
    fn open(old: &'a Generation, next: &'a Path, mode: LinkMode) -> io::Result<Self> {
        Ok(Self {
            old,
            old_root: disk::open_folder(&old.path)?,
            next,
            next_root: disk::open_folder(next)?,
            mode,
        })
    }

    /// Leaves alone what each generation writes for itself, and what the next one already has.
    fn carry(&mut self, path: &Path) -> Result<()> {
        let Some(name) = path.to_str() else {
            return Ok(());
        };
        if path.starts_with(v1::PRIVATE_FOLDER) || venv::ESSENTIAL_FILES.contains(&name) {
            return Ok(());
        }
        let from = self.old.path.join(path);
        let to = self.next.join(path);
        if to.symlink_metadata().is_ok() {
            return Ok(());
        }
        let destination = FileAt::new(&self.next_root, name);
        link::create_parent(destination)?;
        if let Ok(target) = std::fs::read_link(&from) {
            fs_err::os::unix::fs::symlink(target, &to)?;
        } else if let Some(script) = self.relocated_script(path) {
            fs_err::write(&to, script)?;
            fs_err::set_permissions(&to, from.metadata()?.permissions())?;
        } else if from.is_file() {
            let source = FileAt::new(&self.old_root, name);
            link::link(&mut self.mode, source, destination)
                .map_err(|error| Error::from(error).about(to.display()))?;
        }
        Ok(())
    }

    /// If this is a script that names the old generation: its text, naming the next one.
    fn relocated_script(&self, path: &Path) -> Option<String> {
        if !path.starts_with("bin") {
            return None;
        }
        let script = self.old.path.join(path);
        if !script.parent()?.ends_with("bin") || script.metadata().ok()?.len() >= SCRIPT_SIZE_LIMIT
        {
            return None;
        }
        let text = std::fs::read_to_string(script).ok()?;
        let relocated = text.replace(self.old.state.path.to_str()?, self.next.to_str()?);
        (relocated != text).then_some(relocated)
    }
}

struct Bytecode {
    path: PathBuf,
    source: PathBuf,
}

/// `a/b.py` for `a/__pycache__/b.cpython-311.pyc`. `None` for a file that is not bytecode.
fn source_of(path: &Path) -> Option<PathBuf> {
    let folder = path.parent()?;
    if !folder.ends_with("__pycache__") {
        return None;
    }
    let module = disk::file_name(path).split('.').next()?;
    Some(folder.with_file_name(format!("{module}.py")))
}

/// Compares the bytes, because Python's own check is too weak. It trusts bytecode if the source has
/// the same size and time, as two releases can have that were unpacked in the same second.
fn is_unchanged(old: &Path, new: &Path) -> bool {
    if let Ok(old_file) = old.metadata()
        && let Ok(new_file) = new.metadata()
        && old_file.ino() == new_file.ino()
    {
        return true;
    }
    let Ok(new_bytes) = std::fs::read(new) else {
        return false;
    };
    std::fs::read(old).is_ok_and(|old_bytes| old_bytes == new_bytes)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::env::testing::{SITE, Sandbox};

    /// An upgrade that keeps `same`, changes `changed` and removes `gone`.
    struct Upgrade {
        sandbox: Sandbox,
        old: Generation,
        next: Generation,
    }

    impl Upgrade {
        fn new() -> Self {
            let sandbox = Sandbox::new();
            let package =
                |name: &str, text| sandbox.package(name, &[(&format!("{name}/m.py"), text)]);
            let before = [
                package("changed", "1"),
                package("gone", ""),
                package("same", ""),
            ];
            let old = sandbox.generation("old", &before);
            let next = sandbox.generation("next", &[package("changed", "2"), package("same", "")]);
            Self { sandbox, old, next }
        }

        fn add(&self, file: &str, text: &str) {
            self.sandbox.write(&format!("old/{SITE}/{file}"), text);
        }

        fn run(&self, user_files: UserFiles) {
            carry_over(&self.old, &self.next.state, user_files, LinkMode::Hardlink).unwrap();
        }

        fn has(&self, file: &str) -> bool {
            self.next.site().join(file).exists()
        }
    }

    fn is_carried(file: &str, user_files: UserFiles) -> bool {
        let upgrade = Upgrade::new();
        upgrade.add(file, "");
        upgrade.run(user_files);
        upgrade.has(file)
    }

    #[test]
    fn a_users_file_is_kept_unless_the_install_is_exact() {
        assert!(is_carried("mine.pth", UserFiles::Keep));
        assert!(!is_carried("mine.pth", UserFiles::Drop));
    }

    #[test]
    fn a_stray_file_stays_only_while_its_package_does() {
        assert!(is_carried("same/notes.txt", UserFiles::Keep));
        assert!(!is_carried("gone/notes.txt", UserFiles::Keep));
    }

    #[test]
    fn bytecode_is_kept_only_if_its_source_is_unchanged() {
        assert!(is_carried("same/__pycache__/m.pyc", UserFiles::Drop));
        assert!(!is_carried("changed/__pycache__/m.pyc", UserFiles::Keep));
    }

    #[test]
    fn the_users_copy_of_a_locked_package_is_dropped() {
        let upgrade = Upgrade::new();
        upgrade.add("same-9.dist-info/RECORD", "same/nine.py,,\n");
        upgrade.add("same/nine.py", "");
        upgrade.run(UserFiles::Keep);
        assert!(!upgrade.has("same/nine.py"));
    }

    #[test]
    fn a_users_script_is_made_to_name_the_next_generation() {
        let upgrade = Upgrade::new();
        let shebang =
            |generation: &Generation| format!("#!{}/bin/python", generation.path.display());
        upgrade
            .sandbox
            .write("old/bin/tool", &shebang(&upgrade.old));
        upgrade.run(UserFiles::Keep);
        let script = fs::read_to_string(upgrade.next.path.join("bin/tool")).unwrap();
        assert_eq!(script, shebang(&upgrade.next));
    }
}
