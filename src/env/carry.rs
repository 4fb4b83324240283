//! What the user added to an environment, taken over into its next generation.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::layout::{Layout, OURS, record_paths};
use super::{Generation, GenerationState, link, skeleton};
use crate::disk;
use crate::error::{Error, Result};
use crate::settings::LinkMode;

/// What becomes of the packages and files that the user added.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UserFiles {
    Keep,
    /// As `--exact` asks.
    Drop,
}

/// Links the files that gpuenv did not install from `old` into `next`, which is otherwise complete.
pub fn carry_over(
    old: &Generation,
    next: &GenerationState,
    user_files: UserFiles,
    mode: LinkMode,
) -> Result<()> {
    #[allow(deprecated)]
    old.carry_into(next, user_files == UserFiles::Drop, mode)
}

impl Generation {
    /// Links the files that gpuenv did not install into `next`, which is otherwise complete. With `exact`, that is
    /// only the bytecode of what is still there.
    #[deprecated(note = "use env::carry_over")]
    pub fn carry_into(
        &self,
        next: &GenerationState,
        exact: bool,
        mut mode: LinkMode,
    ) -> Result<()> {
        let relative = |path: PathBuf| Some(path.strip_prefix(&self.path).ok()?.to_owned());
        let (mut added, mut ours) = (HashSet::new(), HashSet::<PathBuf>::new());
        for foreign in self.user_packages() {
            let is_locked = next
                .packages
                .iter()
                .any(|package| package.identity.name == foreign.name);
            let files = record_paths(&foreign.dist_info)
                .into_iter()
                .flatten()
                .filter_map(relative);
            if is_locked || exact {
                ours.extend(files)
            } else {
                added.extend(files)
            }
        }
        for package in &self.state.packages {
            ours.extend(package.written.iter().map(PathBuf::from));
            // Without its list, a package's files could not be told from the user's. `RECORD` is the second best.
            match self.contents(&package.identity.name) {
                Some(contents) => {
                    let layout =
                        Layout::new(&package.identity.name, &contents, self.state.python.version)?;
                    ours.extend(
                        contents.members.iter().map(|member| {
                            layout.spot(&member.path).below_root(&layout.site).into()
                        }),
                    );
                }
                None => ours.extend(
                    record_paths(&self.site().join(&package.dist_info))
                        .into_iter()
                        .flatten()
                        .filter_map(relative),
                ),
            }
        }
        let site = relative(self.site()).unwrap_or_default();
        let top =
            |path: &Path| Some(site.join(path.strip_prefix(&site).ok()?.components().next()?));
        let our_folders: HashSet<_> = ours.iter().filter_map(|path| top(path)).collect();
        let (old, new) = (
            disk::open_folder(&self.path)?,
            disk::open_folder(&next.path)?,
        );
        let (bytecode, files): (Vec<_>, Vec<_>) = disk::files_below(&self.path)?
            .into_iter()
            .partition(|path| source_of(path).is_some());
        for path in files.iter().chain(&bytecode) {
            let wanted = match source_of(path) {
                Some(source) => is_unchanged(&self.path.join(&source), &next.path.join(source)),
                None if added.contains(path) => true,
                // A stray file in the folder of a package that has gone would leave that name importable.
                None => {
                    !exact
                        && !ours.contains(path)
                        && top(path).is_none_or(|top| {
                            !our_folders.contains(&top) || next.path.join(top).exists()
                        })
                }
            };
            let Some(name) = path.to_str().filter(|name| {
                wanted && !path.starts_with(OURS) && !skeleton::FILES.contains(name)
            }) else {
                continue;
            };
            let (from, to) = (self.path.join(path), next.path.join(path));
            if to.symlink_metadata().is_ok() {
                continue;
            }
            link::make_folder_for((&new, name))?;
            if let Ok(target) = std::fs::read_link(&from) {
                fs_err::os::unix::fs::symlink(target, &to)?;
            } else if let Some(script) = self
                .script_for(&from, &next.path)
                .filter(|_| path.starts_with("bin"))
            {
                fs_err::write(&to, script)?;
                fs_err::set_permissions(&to, from.metadata()?.permissions())?;
            } else if from.is_file() {
                link::link(&mut mode, (&old, name), (&new, name))
                    .map_err(|error| Error::from(error).about(to.display()))?;
            }
        }
        Ok(())
    }

    /// A script that names this generation, made to name the next.
    fn script_for(&self, script: &Path, next: &Path) -> Option<String> {
        let is_candidate =
            script.parent()?.ends_with("bin") && script.metadata().ok()?.len() < 1 << 20;
        let text = is_candidate.then(|| std::fs::read_to_string(script).ok())??;
        Some(text.replace(self.state.path.to_str()?, next.to_str()?))
            .filter(|changed| *changed != text)
    }

    /// Marks a new generation as whole.
    pub fn seal(state: GenerationState) -> Result<Self> {
        disk::save(
            &Self::state_file(&state.path),
            &serde_json::to_vec(&state).map_err(std::io::Error::from)?,
        )?;
        Ok(Self {
            path: state.path.clone(),
            state,
        })
    }
}

/// Python trusts bytecode if its source has the same size and time, which two releases that were fetched together can have.
fn is_unchanged(old: &Path, new: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let is_linked = old
        .metadata()
        .ok()
        .zip(new.metadata().ok())
        .is_some_and(|(old, new)| old.ino() == new.ino());
    is_linked || std::fs::read(new).is_ok_and(|new| std::fs::read(old).is_ok_and(|old| old == new))
}

/// `a/b.py` for `a/__pycache__/b.cpython-311.pyc`.
fn source_of(path: &Path) -> Option<PathBuf> {
    let folder = path
        .parent()
        .filter(|folder| folder.ends_with("__pycache__"))?;
    Some(folder.with_file_name(format!("{}.py", disk::file_name(path).split('.').next()?)))
}
