//! Two branches that each change the dependencies, and git's merge of them.

use super::checkout::names_in;
use super::model::{library_of, name_in};
use super::steps::{Edit, Merge};
use super::world::World;

const GIT: &str = "git -c user.name=a -c user.email=a@example.org -c gc.auto=0";

impl World {
    /// The lock is left as git made it, with any conflict markers.
    pub fn merge(&mut self, merge: &Merge) {
        let [ours, theirs] = self.prepare(merge);
        self.git("init -qb main");
        self.commit();
        let base = self.here().manifest();

        self.git("checkout -qB theirs");
        self.edit(&theirs);
        self.commit();
        let theirs = self.here().manifest();

        self.git("checkout -q main");
        self.here_mut().dependencies = names_in(&base);
        self.edit(&ours);
        self.commit();
        let ours = self.here().manifest();

        let style = ["merge", "diff3"][self.step_number % 2];
        let command = format!("{GIT} -c merge.conflictStyle={style} merge -qm merge theirs");
        let merged = self.project.shell(&command);
        if merged.stdout.contains("conflict in gpuenv.toml") {
            self.here_mut()
                .write_manifest(both_changes(&base, &ours, &theirs));
        }
        self.here_mut().dependencies = names_in(&self.here().manifest());
        self.commit();
        self.note_the_kind_of_merge();
        self.install_locked();
    }

    /// Makes a sound lock to branch from, and returns the edit of each branch.
    fn prepare(&mut self, merge: &Merge) -> [Edit; 2] {
        let edits = match merge {
            Merge::Any(ours, theirs) => {
                self.shell("gpuenv resolve").ok();
                return [ours.clone(), theirs.clone()];
            }
            Merge::Crossing(application) => {
                let library = library_of(application);
                let mut requirements = self.here().manifest();
                requirements.retain(|requirement| name_in(requirement) != *application);
                self.here_mut().write_manifest(requirements);
                self.here_mut().require(library);
                [format!("{library}<2"), (*application).to_owned()]
            }
            Merge::Colliding(library) => {
                self.here_mut().require(library);
                [format!("{library}<2"), format!("{library}<3")]
            }
        };
        self.shell("gpuenv resolve --upgrade").ok();
        edits.map(Edit::Add)
    }

    fn git(&self, arguments: &str) {
        self.project.shell(&format!("{GIT} {arguments}")).ok();
    }

    fn commit(&self) {
        self.git("add gpuenv.toml gpuenv.lock");
        self.git("commit -qm change --allow-empty");
    }

    fn note_the_kind_of_merge(&mut self) {
        let lock = self.here().lock();
        let kind = match self.model.judge_lock(&self.here().manifest(), &lock) {
            Ok(_) => "clean".to_owned(),
            Err(_) if self.here().has_conflict_markers() => "conflicted".to_owned(),
            Err(fault) => format!("wrongly clean: {fault}"),
        };
        self.note(&format!("git merge  # the lock is {kind}"));
    }
}

/// How a user settles a conflict in the manifest: with what each side added, and without what it
/// removed.
fn both_changes(base: &[String], ours: &[String], theirs: &[String]) -> Vec<String> {
    let mut merged = [ours, theirs].concat();
    merged.retain(|line| !base.contains(line) || (ours.contains(line) && theirs.contains(line)));
    merged
}
