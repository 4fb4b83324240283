//! Taking what the user added to an environment over into its next generation.

use std::io;
use std::path::Path;

use super::activation;
use super::handover::Handover;
use super::inventory::{Bytecode, FileOrigin, Inventory, UserFile};
use super::layout::site_packages;
use super::old::{OldGeneration, Owner};
use super::relocation::Relocation;
use super::state::GenerationState;
use super::transfer::{Method, Transfer, has_same_bytes};
use super::walk::EntryKind;
use crate::error::{Error, Result};
use crate::settings::LinkMode;

/// What becomes of the packages and files that the user added.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UserFiles {
    Keep,
    /// As `--exact` asks.
    Drop,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fate {
    Carry,
    /// Its package is removed or replaced, as pip would do it.
    Uninstall,
    SetAside,
}

/// Puts the user's files from `old` into `next`, which is otherwise complete. Those that cannot go
/// there are left to the [`Handover`].
///
/// Bytecode comes along if its source is unchanged, whatever `user_files` says.
pub fn carry_over<'a>(
    old: &'a OldGeneration,
    next: &GenerationState,
    user_files: UserFiles,
    mode: LinkMode,
) -> Result<Handover<'a>> {
    let inventory = Inventory::take(old)?;
    // Through a hard link, an edit in a copied project would change the original.
    let method = if mode == LinkMode::Hardlink && old.owner == Owner::ThisProject {
        Method::Link
    } else {
        Method::Copy
    };
    let mut carrier = Carrier {
        old,
        next,
        user_files,
        relocation: Relocation::new(&old.path, &old.built_at, &next.path),
        transfer: Transfer::new(&old.path, &next.path, method),
        merged_scripts: match user_files {
            UserFiles::Keep => activation::carry_activation(&old.path, &next.path)?,
            UserFiles::Drop => Vec::new(),
        },
    };
    for folder in &inventory.changed_folders {
        if next.path.join(folder).is_dir() {
            carrier.transfer.folder(folder)?;
        }
    }

    // The user's packages come first, since a stray file stays if one of them keeps its folder.
    let (strays, others): (Vec<_>, Vec<_>) = (inventory.files.into_iter())
        .partition(|file| matches!(file.origin, FileOrigin::Stray { .. }));
    let mut handover = Handover::new(old);
    for file in others.into_iter().chain(strays) {
        if carrier.settle(&file)? {
            handover.mark_settled(&file);
        } else {
            handover.set_aside(file);
        }
    }
    // This comes last, since the source may be one of the user's files.
    for bytecode in &inventory.bytecode {
        carrier.carry_bytecode(bytecode);
    }
    carrier.transfer.finish();
    Ok(handover)
}

/// Prepares for `old`'s target to share the generation `other`, to which nothing may be added.
/// `None` if a file of the user's would then be missing.
pub fn carry_nothing<'a>(
    old: &'a OldGeneration,
    other: &GenerationState,
    user_files: UserFiles,
) -> Result<Option<Handover<'a>>> {
    let relocation = Relocation::new(&old.path, &old.built_at, &other.path);
    let mut handover = Handover::new(old);
    for file in Inventory::take(old)?.files {
        let is_uninstalled = user_files == UserFiles::Drop && file.is_as_installed();
        if is_uninstalled || relocation.is_in(&file, &other.path) {
            handover.mark_settled(&file);
        } else if user_files == UserFiles::Drop {
            handover.set_aside(file);
        } else {
            return Ok(None);
        }
    }
    Ok(Some(handover))
}

struct Carrier<'a> {
    old: &'a OldGeneration,
    next: &'a GenerationState,
    user_files: UserFiles,
    relocation: Relocation<'a>,
    transfer: Transfer<'a>,
    /// The activation scripts whose added lines the next generation has.
    merged_scripts: Vec<&'static str>,
}

impl Carrier<'_> {
    /// Returns whether the old generation's copy of the file may be deleted.
    fn settle(&mut self, file: &UserFile) -> Result<bool> {
        let is_settled = match self.fate(file) {
            Fate::Carry => self.carry(file)?,
            Fate::Uninstall => file.is_as_installed(),
            Fate::SetAside => false,
        };
        let is_merged = |script: &&str| file.path == Path::new(script);
        Ok(is_settled
            || self.merged_scripts.iter().any(is_merged)
            || self.relocation.is_in(file, &self.next.path))
    }

    fn fate(&self, file: &UserFile) -> Fate {
        let is_exact = self.user_files == UserFiles::Drop;
        let has_same_python = self.old.python.minor == self.next.python.version.minor;
        let mut installed = self.next.packages.iter().map(|next| &next.identity.name);
        let can_stay = match &file.origin {
            FileOrigin::Package(file)
                if is_exact || installed.any(|name| *name == file.package) =>
            {
                return Fate::Uninstall;
            }
            FileOrigin::Package(_) => has_same_python,
            // In the folder of a package that has gone, it would keep the name importable.
            FileOrigin::Stray { top_level } => self.next.path.join(top_level).exists(),
            FileOrigin::Loose => has_same_python || !self.is_for_old_python(&file.path),
            FileOrigin::Edited => false,
        };
        if can_stay && !is_exact {
            Fate::Carry
        } else {
            Fate::SetAside
        }
    }

    fn is_for_old_python(&self, path: &Path) -> bool {
        let site = site_packages(self.old.python);
        (Path::new(&site).parent()).is_some_and(|folder| path.starts_with(folder))
    }

    /// Returns false if the file cannot be read, or the next generation has another in its way.
    fn carry(&mut self, file: &UserFile) -> Result<bool> {
        let path = &file.path;
        let outcome = match file.kind {
            EntryKind::ClosedFolder => return Ok(false),
            EntryKind::EmptyFolder => self.transfer.folder(path),
            EntryKind::File => self.carry_file(file),
        };
        match outcome {
            Ok(()) => Ok(true),
            // A running job has just removed it.
            Err(_) if self.is_gone(path) => Ok(true),
            Err(error) if is_obstacle(&error) => Ok(false),
            Err(error) => Err(Error::from(error).about(self.next.path.join(path).display())),
        }
    }

    fn carry_file(&mut self, file: &UserFile) -> io::Result<()> {
        if let Some(target) = self.relocation.link(file) {
            self.transfer.symlink(&file.path, &target)
        } else if let Some(text) = self.relocation.rewritten(file) {
            self.transfer.rewritten(&file.path, &file.metadata, &text)
        } else {
            self.transfer.file(&file.path, &file.metadata)
        }
    }

    fn is_gone(&self, path: &Path) -> bool {
        let found = self.old.path.join(path).symlink_metadata();
        found.is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    }

    /// Compares the sources' bytes, because Python's own check is too weak. It trusts bytecode if
    /// the source has the same size and time, as two releases can that were unpacked in one second.
    fn carry_bytecode(&self, Bytecode { path, source }: &Bytecode) {
        if has_same_bytes(&self.old.path.join(source), &self.next.path.join(source)) {
            // Python makes it again if need be.
            let _ = self.transfer.cache_file(path);
        }
    }
}

/// Is the trouble with this one file, so that no later install would do better?
fn is_obstacle(error: &io::Error) -> bool {
    use io::ErrorKind::*;
    matches!(
        error.kind(),
        AlreadyExists
            | NotADirectory
            | PermissionDenied
            | CrossesDevices
            | Unsupported
            | InvalidFilename
    )
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::env::Generation;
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
            let old = OldGeneration::from(&self.old);
            carry_over(&old, &self.next.state, user_files, LinkMode::Hardlink).unwrap();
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
