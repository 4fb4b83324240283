//! Edits on two branches, which git must be able to merge.

use super::alphabet;
use crate::support::*;

/// Runs `base`, then each branch's command on a branch of its own, and merges the manifests.
fn merge(project: &Project, base: &str, branches: [&str; 2]) {
    let [ours, theirs] = branches;
    let script = format!(
        "set -e
        git init -qb main; git config user.name a; git config user.email a@example.org
        commit() {{ git add ./*.toml; git commit -qm a; }}
        {base}; commit
        git checkout -qb theirs; gpuenv {theirs}; commit
        git checkout -q main; gpuenv {ours}; commit
        git merge -q --no-edit theirs"
    );
    project.shell(&script).ok();
}

#[test]
fn additions_to_a_sorted_list_merge() {
    let server = alphabet();
    let project = Project::new(&server, "dependencies = [\n  'b',\n  # why\n  'M>=1',\n]\n");
    merge(&project, "true", ["add z a", "add c"]);
    assert_eq!(
        project.read("gpuenv.toml"),
        "dependencies = [\n  'a',\n  'b',\n  'c',\n  # why\n  'M>=1',\n  'z',\n]\n"
    );
}

#[test]
fn a_list_that_add_has_begun_or_unfolded_merges() {
    let server = alphabet();
    for base in [
        "gpuenv init; gpuenv add m; gpuenv add b",
        "echo 'dependencies = [\"m\"]' > gpuenv.toml; gpuenv add b",
        "echo '[project]' > pyproject.toml; gpuenv add m b",
    ] {
        let project = Project::new(&server, "");
        merge(&project, base, ["add z", "add c"]);
        assert_eq!(project.resolved(""), "b 1, c 1, m 1, z 1");
    }
}

#[test]
fn new_groups_merge() {
    let server = alphabet();
    let project = Project::needing(&server, "a");
    let branches = ["add --group test z", "add --group docs c"];
    merge(&project, "gpuenv add --group lint m", branches);
    assert_eq!(project.resolved(""), "a 1, c 1, m 1, z 1");
}

#[test]
fn new_extras_merge() {
    let server = alphabet();
    let project = Project::new(&server, "");
    project.write(
        "pyproject.toml",
        "[project]\nname = 'app'\n\n[tool.other]\n",
    );
    let branches = ["add --extra plot z", "add --extra cli c"];
    merge(&project, "gpuenv add --extra io m", branches);
    assert_eq!(project.resolved(""), "c 1, m 1, z 1");
}

#[test]
fn new_targets_merge() {
    let server = alphabet();
    let project = Project::needing(&server, "a");
    let branches = [
        "detect --gpu T4 --driver 550 --save server",
        "detect --cpu --save ci",
    ];
    merge(&project, "gpuenv detect --cpu --save laptop", branches);
    let resolved = project.run("resolve --json").ok();
    assert_eq!(resolved.each("targets", "name"), "ci laptop server");
}

#[test]
fn a_list_in_no_order_is_appended_to() {
    let server = alphabet();
    let project = Project::new(&server, "dependencies = [\n  'z',\n  'b',\n]\n");
    project.run("add m a").ok();
    assert_eq!(
        project.read("gpuenv.toml"),
        "dependencies = [\n  'z',\n  'b',\n  'm',\n  'a',\n]\n"
    );
}
