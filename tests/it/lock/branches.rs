//! A project under git, whose branches are really merged.

use crate::support::*;

/// They keep the branches' changes apart, in the manifest and in the lock, so that git merges them.
const PADDING: [&str; 4] = ["middle-a", "middle-b", "middle-c", "middle-d"];

const GIT: &str = "git -c user.name=a -c user.email=a@example.org";

/// An index with the padding, and wheels like `beta 2 alpha>=2`, which needs `alpha>=2`.
pub fn index_of(wheels: &[&str]) -> Server {
    let server = index(PADDING.map(|name| Wheel::new(&format!("{name} 1"))));
    for spec in wheels {
        let words: Vec<_> = spec.split(' ').collect();
        let wheel = Wheel::new(&words[..2].join(" "));
        server.add(
            &words[2..]
                .iter()
                .fold(wheel, |wheel, need| wheel.needs(need)),
        );
    }
    server
}

/// A manifest with a line for each dependency: `first`, the padding, and then `last`.
pub fn manifest(first: &[&str], last: &[&str]) -> String {
    let names = first.iter().chain(&PADDING).chain(last);
    let lines: String = names.map(|name| format!("    '{name}',\n")).collect();
    format!("dependencies = [\n{lines}]\n")
}

/// Locks `base`, and then `ours` and `theirs` on a branch each. `ours` is left checked out.
pub fn diverged(server: &Server, base: &str, ours: &str, theirs: &str) -> Project {
    let project = Project::new(server, base);
    project.shell("git init -qb base").ok();
    commit_resolved(&project, base);
    for (branch, manifest) in [("theirs", theirs), ("ours", ours)] {
        project
            .shell(&format!("git checkout -qb {branch} base"))
            .ok();
        commit_resolved(&project, manifest);
    }
    project
}

fn commit_resolved(project: &Project, manifest: &str) {
    project.write("gpuenv.toml", manifest).run("resolve").ok();
    commit_all(project);
}

pub fn commit_all(project: &Project) {
    let script = format!("git add gpuenv.toml gpuenv.lock && {GIT} commit -q --allow-empty -m a");
    project.shell(&script).ok();
}

/// Merges `theirs`. `style` is git's `merge.conflictStyle`.
pub fn merge(project: &Project, style: &str) -> Ran {
    project.shell(&format!(
        "{GIT} -c merge.conflictStyle={style} merge -m a theirs"
    ))
}

/// Later commands start from an empty cache, as on another machine.
pub fn forget_cache(project: &Project) {
    project.shell("rm -r ../home/.cache/gpuenv").ok();
}

/// The locked packages apart from the padding, like `alpha 1, zeta 1`. The lock must be right.
pub fn pins(project: &Project) -> String {
    let all = project.resolved("--locked");
    let own: Vec<_> = all
        .split(", ")
        .filter(|pin| !pin.starts_with("middle"))
        .collect();
    own.join(", ")
}
