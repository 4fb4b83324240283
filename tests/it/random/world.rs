//! The copies of a project, their index and their cache, and taking one step among them.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::checkout::{Checkout, UserFile, site_packages};
use super::model::{Model, STAPLES, name_in};
use super::steps::{Edit, Step};
use crate::support::*;

/// With more, the user deletes the one that has been out of use the longest.
const MOST_CHECKOUTS: usize = 3;

pub struct World {
    pub model: Model,
    pub server: Server,
    /// Its folder is that of the first checkout.
    pub project: Project,
    pub checkouts: VecDeque<Checkout>,
    /// The user's files in the cache's folder.
    pub cache_files: Vec<UserFile>,
    /// Whether the environments lie outside the project.
    pub has_env_root: bool,
    /// Each step, with the commands that it came to.
    pub log: Vec<String>,
    /// The steps that have been started. It makes names that no other step has.
    pub step_number: usize,
}

impl World {
    /// Four seeds in a row have each combination of the settings.
    pub fn new(seed: u64, model: Model) -> Self {
        let server = index(model.wheels());
        let mut project = Project::new(&server, "");
        let has_env_root = seed % 2 == 1;
        if has_env_root {
            project.set_path("GPUENV_ENV_ROOT", "../envs");
        }
        let link_mode = if seed % 4 < 2 { "hardlink" } else { "copy" };
        project
            .set("GPUENV_LINK_MODE", link_mode)
            .set_path("GPUENV_CACHE_DIR", "../scratch")
            .set("PIP_DISABLE_PIP_VERSION_CHECK", "1");
        let mut checkout = Checkout {
            folder: project.folder.clone(),
            dependencies: BTreeSet::new(),
            installed: None,
            added: BTreeSet::new(),
            user_files: Vec::new(),
        };
        let first = STAPLES.into_iter().chain(["alpha", "kilo"]);
        checkout.write_manifest(first.map(str::to_owned).collect());
        Self {
            model,
            server,
            project,
            checkouts: [checkout].into(),
            cache_files: Vec::new(),
            has_env_root,
            log: vec![format!(
                "(env root: {has_env_root}, link mode: {link_mode})"
            )],
            step_number: 0,
        }
    }

    /// The checkout that the user works in.
    pub fn here(&self) -> &Checkout {
        &self.checkouts[0]
    }

    pub fn here_mut(&mut self) -> &mut Checkout {
        &mut self.checkouts[0]
    }

    pub fn note(&mut self, text: &str) {
        self.log.push(format!("      {text}"));
    }

    pub fn shell(&mut self, script: &str) -> Ran {
        let ran = self.project.shell(script);
        self.note(&format!("{script}  # exit {}", ran.code.unwrap_or(-1)));
        ran
    }

    pub fn take(&mut self, step: &Step) {
        self.step_number += 1;
        self.log.push(format!("{}. {step:?}", self.step_number));
        // Only `resolve` mends conflict markers. Until one of these is due, they stay.
        let needs_lock = matches!(step, Step::Install | Step::Edit(_) | Step::Kill(..));
        if needs_lock && self.step_number > 1 && self.here().has_conflict_markers() {
            self.shell("gpuenv resolve").ok();
        }
        match step {
            Step::Install => {
                self.shell("gpuenv install").ok();
                self.expect_the_locks_packages("broken environment: installed from a wrong lock");
            }
            Step::InstallLocked => self.install_locked(),
            Step::Edit(edit) => self.edit(edit),
            Step::Kill(victim, trigger) => self.kill(victim, *trigger),
            Step::Copy(command) => self.copy(command),
            Step::Move => self.move_away(),
            Step::Switch => self.checkouts.rotate_left(1),
            Step::Prune(flags) => {
                self.shell(&format!("gpuenv cache prune {flags}")).ok();
            }
            Step::Merge(merge) => self.merge(merge),
            Step::PipInstall => self.pip_install(),
            Step::PipReplace { name, version } => self.pip_replace(name, *version),
            Step::WriteInVenv { folder, mode } => self.write_in_venv(folder, *mode),
            Step::WriteInCache { folder } => {
                let file = self.write_file(&self.project.path("../scratch"), folder, 0o644);
                self.cache_files.push(file);
            }
        }
        self.project.folder = self.here().folder.clone();
    }

    /// After an install that succeeded. `accusation` is for a lock that is wrong.
    fn expect_the_locks_packages(&mut self, accusation: &str) {
        let here = self.here();
        match self.model.judge_lock(&here.manifest(), &here.lock()) {
            Ok(pins) => self.here_mut().installed = Some(pins),
            Err(fault) => panic!("{accusation}: {fault}\n{}", here.lock()),
        }
    }

    pub fn install_locked(&mut self) {
        let lock = self.here().lock();
        if self.shell("gpuenv install --locked").code == Some(0) {
            self.expect_the_locks_packages("wrong lock passed by `install --locked`");
        }
        assert_eq!(self.here().lock(), lock, "`--locked` changed the lock");
    }

    /// `add` or `remove`, which must also leave a lock that is right, and that `--locked` passes.
    pub fn edit(&mut self, edit: &Edit) {
        match edit {
            Edit::Add(requirement) => {
                let name = name_in(requirement).to_owned();
                // A merge can leave two bounds, and `add` asks the user which one it replaces.
                let listed = self.here().manifest();
                if listed.iter().filter(|other| name_in(other) == name).count() > 1 {
                    self.here_mut().require(requirement);
                }
                self.shell(&format!("gpuenv add '{requirement}'")).ok();
                self.here_mut().dependencies.insert(name);
            }
            Edit::Remove(position) => {
                let mut names = Vec::from_iter(self.here().dependencies.clone());
                names.retain(|name| !STAPLES.contains(&name.as_str()));
                let Some(name) = names.iter().cycle().nth(*position) else {
                    return;
                };
                self.shell(&format!("gpuenv remove {name}")).ok();
                self.here_mut().dependencies.remove(name);
            }
        }
        self.project.run("resolve --locked").ok();
    }

    fn copy(&mut self, command: &str) {
        let name = format!("copy{}", self.step_number);
        // `cp` complains of a link that leads nowhere, and copies all else.
        self.shell(&format!("{command} . ../{name}"));
        self.checkouts.push_front(Checkout {
            folder: self.project.root.join(name),
            installed: None,
            ..self.here().clone()
        });
        if self.checkouts.len() > MOST_CHECKOUTS {
            let oldest = self.checkouts.pop_back().unwrap();
            fs::remove_dir_all(oldest.folder).unwrap();
        }
        // This is the moment at which pip could reach the original.
        self.project.folder = self.here().folder.clone();
        self.pip_install();
    }

    fn move_away(&mut self) {
        let name = format!("moved{}", self.step_number);
        self.shell(&format!("mv \"$PWD\" ../{name}")).ok();
        self.here_mut().folder = self.project.root.join(name);
        self.here_mut().installed = None;
    }

    /// Whether pip ran. It may be refused only where an install is due, or git has mangled the lock.
    fn pip(&mut self, requirement: &str) -> bool {
        let ran = self.shell(&format!("gpuenv run pip install --no-deps {requirement}"));
        let here = self.here();
        let judgement = self.model.judge_lock(&here.manifest(), &here.lock());
        if ran.code == Some(2) && judgement.is_err() {
            return false;
        }
        if ran.code != Some(0) && here.installed.is_none() {
            ran.says("gpuenv install");
            return false;
        }
        ran.ok();
        true
    }

    fn pip_install(&mut self) {
        let name = format!("added{}", self.step_number);
        let module = format!("{name}/{name}.py");
        let text = format!("# {name}\n");
        let wheel = Wheel::new(&format!("{name} 1")).file(&module, text.as_str());
        self.server.add(&wheel);
        if self.pip(&name) {
            // Such a copy has no environment yet, and its first install starts from the original's.
            for other in &mut self.checkouts {
                if self.has_env_root && other.installed.is_none() {
                    other.added.insert(name.clone());
                }
            }
            let here = self.here_mut();
            here.added.insert(name);
            here.user_files.push(UserFile {
                path: Path::new(&site_packages()).join(module),
                text,
                mode: None,
            });
        }
    }

    fn pip_replace(&mut self, name: &str, version: usize) {
        if self.here().installed.is_some() && self.pip(&format!("{name}=={version}")) {
            let pins = self.here_mut().installed.as_mut().unwrap();
            pins.insert(name.to_owned(), version);
            // pip gives a script the mode that it has in the wheel, and these wheels record none.
            let script = self.here().venv().join("bin").join(name);
            if script.exists() {
                fs::set_permissions(script, PermissionsExt::from_mode(0o755)).unwrap();
            }
        }
    }

    fn write_in_venv(&mut self, folder: &str, mode: u32) {
        let venv = self.here().venv();
        // Until its install, such a copy's `.venv` is the original's.
        let is_borrowed = self.has_env_root && self.here().installed.is_none();
        if venv.exists() && !is_borrowed {
            let file = self.write_file(&venv, &folder.replace("SITE", &site_packages()), mode);
            self.here_mut().user_files.push(file);
        }
    }

    fn write_file(&mut self, root: &Path, folder: &str, mode: u32) -> UserFile {
        let name = format!("mine{}.txt", self.step_number);
        let path = Path::new(folder).join(&name);
        fs::create_dir_all(root.join(folder)).unwrap();
        fs::write(root.join(&path), &name).unwrap();
        fs::set_permissions(root.join(&path), PermissionsExt::from_mode(mode)).unwrap();
        self.note(&format!("wrote {}", root.join(&path).display()));
        UserFile {
            path,
            text: name,
            mode: Some(mode),
        }
    }
}
