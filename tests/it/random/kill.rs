//! Killing a command at a chosen point of its progress.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::checkout::names_in;
use super::model::{NEWEST, STAPLES, name_in};
use super::steps::{Trigger, Victim};
use super::world::World;
use crate::support::Fault;

const POLL_INTERVAL: Duration = Duration::from_micros(200);

impl World {
    pub fn kill(&mut self, victim: &Victim, trigger: Trigger) {
        let arguments = match victim {
            Victim::Install => {
                self.make_work_for_an_install();
                "install".to_owned()
            }
            Victim::Add(requirement) => format!("add '{requirement}'"),
            Victim::Prune => "cache prune --all".to_owned(),
        };
        let is_due = self.watch(trigger);
        let mut command = self
            .project
            .command(&format!("exec \"$GPUENV\" {arguments}"));
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let outcome = kill_when(command.spawn().unwrap(), is_due);
        self.server.inject(|_| None);
        self.note(&format!("gpuenv {arguments}  # {outcome}"));
        self.accept_either_outcome(victim);
    }

    /// Asks for another release of a package than the installed one.
    fn make_work_for_an_install(&mut self) {
        let name = STAPLES[0];
        let installed = self.here().pins_on_disk().get(name).copied();
        let wanted = installed.unwrap_or(NEWEST) % NEWEST + 1;
        let mut requirements = self.here().manifest();
        requirements.retain(|requirement| name_in(requirement) != name);
        requirements.extend([
            format!("{name}>={wanted}"),
            format!("{name}<{}", wanted + 1),
        ]);
        self.here_mut().write_manifest(requirements);
        self.note(&format!("asked for {name} {wanted}"));
    }

    /// A function that tells whether the moment has come.
    fn watch(&self, trigger: Trigger) -> Box<dyn Fn() -> bool> {
        let root = match self.has_env_root {
            true => self.project.path("../envs"),
            false => self.here().folder.clone(),
        };
        match trigger {
            Trigger::Request(number) => {
                let count = Arc::new(AtomicUsize::new(0));
                let counter = count.clone();
                // That request is never answered in full, so the command gets no further.
                self.server.inject(move |_| {
                    let is_last = counter.fetch_add(1, Ordering::SeqCst) + 1 >= number;
                    is_last.then_some(Fault::StallAfter(0))
                });
                Box::new(move || count.load(Ordering::SeqCst) >= number)
            }
            Trigger::Appears(path) => {
                let before = target_entries(&root);
                Box::new(move || {
                    let entries = target_entries(&root);
                    let mut new = entries.difference(&before);
                    new.any(|entry| entry.join(path).exists())
                })
            }
            Trigger::Swap => {
                let before = live_generations(&root);
                Box::new(move || live_generations(&root) != before)
            }
            Trigger::Milliseconds(count) => {
                let started = Instant::now();
                Box::new(move || started.elapsed().as_millis() >= count as u128)
            }
        }
    }

    /// The command's work may be done or not, and nothing in between. The swap comes before the
    /// lock is written, so a new environment is judged by the manifest.
    fn accept_either_outcome(&mut self, victim: &Victim) {
        let manifest = self.here().manifest();
        match victim {
            Victim::Install if self.here().installed.is_some() => {
                let pins = self.here().pins_on_disk();
                if self.model.judge_pins(&manifest, &pins).is_ok() {
                    self.here_mut().installed = Some(pins);
                }
            }
            Victim::Add(requirement) if names_in(&manifest).contains(name_in(requirement)) => {
                let name = name_in(requirement).to_owned();
                self.here_mut().dependencies.insert(name);
            }
            _ => {}
        }
    }
}

/// Returns how it ended.
fn kill_when(mut child: Child, is_due: impl Fn() -> bool) -> String {
    while child.try_wait().unwrap().is_none() && !is_due() {
        std::thread::sleep(POLL_INTERVAL);
    }
    child.kill().unwrap();
    let status = child.wait().unwrap();
    assert!(
        matches!(status.code(), None | Some(0)),
        "it failed: {status}"
    );
    status.to_string()
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// All that is in the folder of the target `local`, for each folder of environments in `root`.
fn target_entries(root: &Path) -> BTreeSet<PathBuf> {
    let entries = children(root).flat_map(|folder| children(&folder.join("local")));
    entries.collect()
}

fn live_generations(root: &Path) -> BTreeSet<PathBuf> {
    let links = children(root).map(|folder| folder.join("local/current"));
    links.filter_map(|link| link.read_link().ok()).collect()
}
