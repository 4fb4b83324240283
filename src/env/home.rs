//! A project's environments: `<home>/<target>/gen-…`, with the links `current` and `previous` beside them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Generation;
use crate::disk::{self, Lease, ProcessId};
use crate::error::Result;
use crate::model::{Sha256, Warning, WarningCode};

/// A job on another host cannot be asked whether it lives, and few queues let one run longer than this.
const LONGEST_JOB: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct Environments {
    pub folder: PathBuf,
    project: PathBuf,
}

impl Environments {
    pub fn new(project: &Path, env_root: Option<&Path>) -> Self {
        let project = project
            .canonicalize()
            .unwrap_or_else(|_| project.to_owned());
        let name = || {
            format!(
                "{}-{}",
                disk::file_name(&project),
                Sha256::of(project.as_os_str().as_encoded_bytes()).short()
            )
        };
        Self {
            folder: env_root.map_or_else(|| project.join(".gpuenv"), |root| root.join(name())),
            project,
        }
    }

    pub fn project_name(&self) -> &str {
        disk::file_name(&self.project)
    }

    /// The path by which a target's environment is known, whichever generation is live.
    pub fn link(&self, target: &str) -> PathBuf {
        self.folder.join(target).join("current")
    }

    /// The live generation, which is then kept for as long as this process lives.
    pub fn hold(&self, target: &str) -> Option<Generation> {
        // An install may clear it between the look and the hold.
        (0..3).find_map(|_| {
            let generation = self.current(target)?;
            generation.hold();
            Generation::state_file(&generation.path)
                .exists()
                .then_some(generation)
        })
    }

    pub fn current(&self, target: &str) -> Option<Generation> {
        Generation::open(&self.link(target))
    }

    pub fn targets(&self) -> Vec<String> {
        disk::children(&self.folder)
            .iter()
            .filter(|path| path.is_dir() && !disk::file_name(path).starts_with('.'))
            .map(|path| disk::file_name(path).to_owned())
            .collect()
    }

    /// Waits for any other install in this project, which would only do the same work.
    pub fn lease(&self, waiting: impl FnOnce()) -> Result<Lease> {
        let lease = Lease::take(&self.folder.join(".lease"), waiting)?;
        if !self.folder.join(".gitignore").exists() {
            fs_err::write(self.folder.join(".gitignore"), "*\n")?;
        }
        Ok(lease)
    }

    /// A path for a new generation. Its name says who is building it.
    pub fn new_generation_path(&self, target: &str) -> Result<PathBuf> {
        let folder = self.folder.join(target);
        fs_err::create_dir_all(&folder)?;
        let last = disk::children(&folder)
            .iter()
            .filter_map(|path| parse(path))
            .map(|(number, _)| number)
            .max();
        Ok(folder.canonicalize()?.join(format!(
            "gen-{}-{}",
            last.unwrap_or(0) + 1,
            ProcessId::current()
        )))
    }

    /// Makes `generation` live. It may be another target's, if the two have one solution.
    pub fn make_current(&self, target: &str, generation: &Path) -> Result<()> {
        let link = self.link(target);
        fs_err::create_dir_all(self.folder.join(target))?;
        let owner = generation.parent().map_or("", disk::file_name);
        let relative = if owner == target {
            PathBuf::new()
        } else {
            Path::new("..").join(owner)
        }
        .join(disk::file_name(generation));
        match std::fs::read_link(&link) {
            Ok(old) if old == relative => return Ok(()),
            Ok(old) => disk::swap_link(&link.with_file_name("previous"), &old)?,
            Err(_) => {}
        }
        Ok(disk::swap_link(&link, &relative)?)
    }

    /// Points `.venv` at a target, unless someone else made it.
    pub fn link_venv(&self, target: &str) -> Option<Warning> {
        let (venv, link) = (self.project.join(".venv"), self.link(target));
        let wanted = link.strip_prefix(&self.project).unwrap_or(&link);
        let cause = match std::fs::read_link(&venv) {
            Ok(old) if old == wanted => return None,
            old if old.as_ref().is_ok_and(|old| old.ends_with("current"))
                || venv.symlink_metadata().is_err() =>
            {
                disk::swap_link(&venv, wanted).err()?.to_string()
            }
            _ => "gpuenv did not make it, and leaves it alone".to_owned(),
        };
        Some(Warning::new(
            WarningCode::Venv,
            format!(
                ".venv is not this environment: {cause}. The environment is {}",
                link.display()
            ),
        ))
    }

    pub fn remove_target(&self, target: &str) -> Result<()> {
        disk::remove(&self.link(target))?;
        disk::remove(&self.link(target).with_file_name("previous"))?;
        self.remove_unused_generations();
        Ok(())
    }

    /// Clears all generations but the live ones, those before them, and those in use or being built.
    pub fn remove_unused_generations(&self) {
        [&self.project, &self.folder]
            .into_iter()
            .for_each(|folder| disk::remove_stale_temp_files(folder));
        let folders: Vec<_> = self
            .targets()
            .iter()
            .filter_map(|target| self.folder.join(target).canonicalize().ok())
            .collect();
        let linked = || {
            folders
                .iter()
                .flat_map(|folder| {
                    ["current", "previous"].map(|link| folder.join(link).canonicalize().ok())
                })
                .flatten()
                .collect::<Vec<_>>()
        };
        for folder in &folders {
            disk::remove_stale_temp_files(folder);
            for (path, (_, builder)) in disk::children(folder)
                .into_iter()
                .filter_map(|path| Some((path.clone(), parse(&path)?)))
            {
                let is_gone = |marker: &PathBuf| {
                    disk::file_name(marker)
                        .parse::<ProcessId>()
                        .is_ok_and(|user| {
                            user == *ProcessId::current() || user.is_gone(marker, LONGEST_JOB)
                        })
                };
                let (gone, users): (Vec<_>, Vec<_>) = disk::children(&Generation::users(&path))
                    .into_iter()
                    .partition(is_gone);
                gone.iter().for_each(|marker| drop(disk::remove(marker)));
                let patience = Duration::from_secs(if Generation::state_file(&path).exists() {
                    60
                } else {
                    24 * 3600
                });
                // The links are read last: a builder that has ended may just have set one.
                if users.is_empty()
                    && (builder == *ProcessId::current() || builder.is_gone(&path, patience))
                    && !linked().contains(&path)
                {
                    let _ = disk::discard(&path);
                }
            }
        }
    }
}

/// A generation's number and builder. Any other name is not gpuenv's.
fn parse(path: &Path) -> Option<(u64, ProcessId)> {
    let (number, builder) = disk::file_name(path)
        .strip_prefix("gen-")?
        .split_once('-')?;
    Some((number.parse::<u32>().ok()?.into(), builder.parse().ok()?))
}
