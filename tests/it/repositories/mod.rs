//! Other people's repositories: what `init` makes of their files, and what is locked for old code.

mod builds;
mod code_imports;
mod conda;
mod dates;
mod discovery;
mod extras;
mod other_locks;
mod pins;
mod poetry;
mod python;
mod relax;

use crate::support::*;

const V100: &str = "--gpu V100 --driver 535";
const H100: &str = "--gpu H100 --driver 570";

/// A release of a package, with the day on which it came out.
fn release(spec: &str, day: &str) -> Wheel {
    Wheel::new(spec).dated(day)
}

/// A repository without a manifest or a history, which holds these files.
fn repository(server: &Server, files: &[(&str, &str)]) -> Project {
    let project = Project::new(server, "");
    project.write("README.md", "");
    for (path, text) in files {
        project.write(path, text);
    }
    project
}

fn commit_on(project: &Project, day: &str) {
    let script = format!(
        "git init -q && git add . && GIT_COMMITTER_DATE={day}T12:00:00 GIT_AUTHOR_DATE={day}T12:00:00 \
         git -c user.name=a -c user.email=a@example.org commit -qm a"
    );
    project.shell(&script).ok();
}

/// One list of `gpuenv.toml`, like `numpy<2, torch`.
fn listed(project: &Project, key: &str) -> String {
    let manifest: toml::Table = project.read("gpuenv.toml").parse().unwrap();
    let entries = manifest.get(key).and_then(toml::Value::as_array);
    let texts: Vec<_> = entries
        .into_iter()
        .flatten()
        .filter_map(toml::Value::as_str)
        .collect();
    texts.join(", ")
}
